// Package format expands tmux 3.3a's formats. As in tmux, an unknown variable expands to nothing and a
// malformed #{...} ends the output there. The only errors are the limits.
//
// #(command) expands to nothing, as it does in tmux until a status line has run it, and is never run.
package format

import (
	"fmt"
	"strings"
	"time"
)

// Scope is the session, window and pane that a format is about.
type Scope interface {
	// Lookup returns an option, a variable or an environment variable. A time is in seconds since 1970.
	Lookup(name string) (string, bool)
	// Loop returns the server's sessions, the session's windows or the window's panes, or false if the
	// scope has no session or window to ask.
	Loop(over Over) ([]Item, bool)
	// Lines returns the pane's visible rows, or nil if there is no pane.
	Lines() []string
}

// Over is what a loop runs over.
type Over byte

// The loops, by their modifiers.
const (
	Sessions Over = 'S'
	Windows  Over = 'W'
	Panes    Over = 'P'
)

// Item is one turn of a loop.
type Item struct {
	Scope   Scope
	Current bool // the current window or the active pane
}

// Limits on one expansion. Formats can refer to themselves and loops multiply, while the daemon waits.
const (
	// MaxDepth is how deep expansions may nest. It is tmux's limit.
	MaxDepth = 100
	// maxWork bounds the bytes read and written.
	maxWork = 64 << 20
	// stepCost and regexpCost are what an expansion and a compilation count as, whatever their size.
	stepCost, regexpCost = 128, 4096
)

// Expand expands a format.
func Expand(text string, scope Scope) (string, error) {
	return expander{scope: scope}.run(text)
}

// ExpandTime also expands strftime's specifiers, as display-message and pipe-pane do.
func ExpandTime(text string, scope Scope, now time.Time) (string, error) {
	return expander{scope: scope, withTime: true, now: now}.run(text)
}

// True reports whether an expansion counts as true: it is neither empty nor "0".
func True(value string) bool { return value != "" && value != "0" }

// expander is passed by value, so what a nested expansion changes ends with it.
type expander struct {
	*budget
	scope    Scope
	depth    int
	withTime bool
	now      time.Time
}

type budget struct {
	spent int
	err   error
}

// spend reports whether the expansion may go on.
func (b *budget) spend(work int) bool {
	if b.err == nil && work > maxWork-b.spent {
		b.err = fmt.Errorf("format too large (the limit is %d MiB of work)", maxWork>>20)
	}
	b.spent += min(work, maxWork)
	return b.err == nil
}

func (e expander) run(text string) (string, error) {
	e.budget = &budget{}
	if e.now.IsZero() {
		e.now = time.Now()
	}
	out := e.expand(text)
	if e.err != nil {
		return "", e.err
	}
	return out, nil
}

func (e expander) expand(text string) string {
	e.depth++
	if e.depth > MaxDepth && e.err == nil {
		e.err = fmt.Errorf("format nested too deeply (the limit is %d)", MaxDepth)
	}
	if !e.spend(stepCost + len(text)) {
		return ""
	}
	if e.withTime && strings.Contains(text, "%") {
		text = e.strftime(text, e.now)
	}
	var out strings.Builder
	for {
		i := strings.IndexByte(text, '#')
		if i < 0 || i == len(text)-1 {
			if out.Len() == 0 {
				return text
			}
			return out.String() + text
		}
		out.WriteString(text[:i])
		value, size := e.hash(text[i:])
		if size == 0 || !e.spend(len(value)) {
			return out.String()
		}
		out.WriteString(value)
		text = text[i+size:]
	}
}

// hash expands the construct at the start of text and returns its size, which is 0 if it is malformed.
func (e expander) hash(text string) (value string, size int) {
	switch text[1] {
	case '{':
		if end := skip(text, "}"); end >= 0 {
			if value, ok := e.replace(text[2:end]); ok {
				return value, end + 1
			}
		}
		return "", 0
	case '(':
		return "", commandSize(text)
	case '#':
		// Hashes before a style are left for whatever draws it.
		run := len(text) - len(strings.TrimLeft(text, "#"))
		if strings.HasPrefix(text[run:], "[") {
			return text[:run+1], run + 1
		}
		return text[:run/2], run / 2 * 2
	case ',', '}':
		return text[1:2], 2
	}
	if name := shortForm(text[1]); name != "" {
		value, _ := e.scope.Lookup(name)
		return value, 2
	}
	return text[:2], 2
}

func shortForm(letter byte) string {
	names := [...]string{
		"pane_id", "window_flags", "host", "window_index", "pane_index", "session_name", "pane_title", "window_name", "host_short",
	}
	if i := strings.IndexByte("DFHIPSTWh", letter); i >= 0 {
		return names[i]
	}
	return ""
}

func commandSize(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			open++
		case ')':
			open--
			if open == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// escapable are the characters that lose their meaning after a #.
const escapable = ",#{}:"

// skip finds the first of stops that is neither escaped nor inside a #{...}, or returns -1.
func skip(text, stops string) int {
	open := 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '#' && i+1 < len(text) && strings.IndexByte(escapable, text[i+1]) >= 0:
			i++
			if text[i] == '{' {
				open++
			}
			continue
		case b == '}':
			open--
		}
		if open == 0 && strings.IndexByte(stops, text[i]) >= 0 {
			return i
		}
	}
	return -1
}

// cutComma splits text at its first comma that counts.
func cutComma(text string) (before, after string, found bool) {
	if i := skip(text, ","); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, "", false
}
