package headless

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxEvent bounds what the far side can make us hold. A longer line is passed on as text, in pieces.
const maxEvent = 256 << 20

type inputKind int

const (
	turn    inputKind = iota // a result follows
	control                  // may answer a question that the running turn waits on
	other
)

type input struct {
	line []byte
	kind inputKind
	// uuid is a turn's own id, and answers the request that a control line answers. Either may be empty.
	uuid, answers string
}

// header is what the conversation needs of an event or an input.
type header struct {
	Type      string `json:"type"`
	UUID      string `json:"uuid"`
	RequestID string `json:"request_id"`
	Response  struct {
		RequestID string `json:"request_id"`
	} `json:"response"`
}

func readInputs(r io.Reader, inputs chan<- input, done <-chan struct{}) error {
	lines := bufio.NewReader(r)
	for {
		line, err := lines.ReadBytes('\n')
		if len(bytes.TrimSpace(line)) > 0 {
			select {
			case inputs <- parseInput(trimNewline(line)):
			case <-done:
				return nil
			}
		}
		if err != nil {
			return unlessEOF(err)
		}
	}
}

func parseInput(line []byte) input {
	h, ok := parseHeader(line)
	if !ok {
		return textTurn(line)
	}
	in := input{line: append(line, '\n'), kind: other}
	switch {
	case h.Type == "user":
		in.kind = turn
		in.uuid = h.UUID
	case strings.HasPrefix(h.Type, "control_"):
		in.kind = control
		in.answers = h.Response.RequestID
	}
	return in
}

func textTurn(text []byte) input {
	return input{line: fmt.Appendf(nil, `{"type":"user","message":{"role":"user","content":%s}}`+"\n", quote(text)), kind: turn}
}

func refusalLine(requestID string) []byte {
	const format = `{"type":"control_response","response":{"subtype":"error","request_id":%s,"error":"stdin has ended, so nobody can answer"}}`
	return fmt.Appendf(nil, format+"\n", quote([]byte(requestID)))
}

func interruptLine(n int) []byte {
	return fmt.Appendf(nil, `{"type":"control_request","request_id":"tethermux-%d","request":{"subtype":"interrupt"}}`+"\n", n)
}

// copyEvents writes one JSON object for each line, and calls seen after each.
func copyEvents(w io.Writer, r io.Reader, seen func(header)) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	for {
		line, err := readLine(lines, maxEvent)
		if len(line) > 0 {
			event, h := parseEvent(trimNewline(line))
			if _, err := w.Write(append(event, '\n')); err != nil {
				return err
			}
			seen(h)
		}
		if err != nil {
			return unlessEOF(err)
		}
	}
}

func readLine(r *bufio.Reader, limit int) (line []byte, err error) {
	for len(line) < limit {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return line, nil
}

func parseEvent(line []byte) ([]byte, header) {
	h, ok := parseHeader(line)
	if !ok {
		line = fmt.Appendf(nil, `{"type":"raw","text":%s}`, quote(line))
	}
	return escapeControls(line), h
}

// escapeControls escapes the bytes that JSON allows and a terminal could act on.
func escapeControls(event []byte) []byte {
	out := make([]byte, 0, len(event)+1)
	for _, r := range string(event) { // invalid UTF-8 becomes U+FFFD
		switch {
		case r == '\r':
			out = append(out, ' ') // valid JSON has one only between tokens
		case r >= 0x7f && r <= 0x9f:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// parseHeader reports whether a line is one JSON object. Keys of an unexpected type stay empty.
func parseHeader(line []byte) (h header, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
		return h, false
	}
	err := json.Unmarshal(line, &h)
	_, broken := errors.AsType[*json.SyntaxError](err)
	return h, !broken
}

// copyText passes on the far stderr without the control characters that would drive a terminal.
// It reads to the end even if it cannot write, so that the process is never held up.
func copyText(w io.Writer, r io.Reader) {
	in := bufio.NewReader(r)
	var text []byte
	for {
		c, _, err := in.ReadRune()
		if err == nil {
			if unicode.IsControl(c) && c != '\n' && c != '\t' && c != '\r' {
				c = unicode.ReplacementChar
			}
			text = utf8.AppendRune(text, c)
		}
		if len(text) > 0 && (in.Buffered() == 0 || len(text) >= in.Size()) {
			_, _ = w.Write(text)
			text = text[:0]
		}
		if err != nil {
			return
		}
	}
}

func quote(text []byte) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(text)) // a string always encodes
	return trimNewline(out.Bytes())
}

func trimNewline(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
