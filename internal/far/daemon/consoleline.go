package daemon

import (
	"bytes"
	"time"

	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

// Keys typed through a console go on record a line at a time, since redaction cannot find a secret in single keys.
// A line that has no end goes after a pause, or once it is long.
const (
	linePause = 3 * time.Second
	maxLine   = 4 << 10
)

// typedLine is what has been typed through a console, and is not on record yet.
type typedLine struct {
	keys []byte
	// hidden is set if the pane's terminal hid any of it.
	hidden bool
	// paused fires once no key has come for a while. It is nil while there are no keys.
	paused <-chan time.Time
}

// noteKeys comes before the pane gets the keys, so that a line is on record, and may be denied, before it is entered.
func (v *consoleView) noteKeys(keys []byte) error {
	v.line.keys = append(v.line.keys, keys...)
	v.line.hidden = v.line.hidden || v.terminal.HidesTyping()
	v.line.paused = time.After(linePause)
	if bytes.ContainsAny(keys, "\r\n") || len(v.line.keys) >= maxLine {
		return v.recordLine()
	}
	return nil
}

func (v *consoleView) recordLine() error {
	line := v.line
	v.line = typedLine{}
	switch {
	case len(line.keys) == 0:
		return nil
	case line.hidden:
		return v.ask(relay.SendText{Text: redact.Length(string(line.keys))})
	}
	return v.ask(relay.SendText{Text: string(bytes.ToValidUTF8(line.keys, []byte("\uFFFD")))})
}
