package audit

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"time"
)

// maxOpenBytes bounds the calls that are remembered until their outcome. Beyond it, an outcome is shown without its input.
const maxOpenBytes = 4 << 20

// openCalls joins the outcome of a tool call to its input. It decodes a call only if its outcome is wanted.
type openCalls struct {
	lines map[string][]byte
	bytes int
}

// take reads every line of a log, in order. For an outcome it returns the line of its call, if that is known.
func (c *openCalls) take(line []byte) (call []byte) {
	if !hasEvent(line, Tool) {
		return nil
	}
	key := string(field(line, "surface_id")) + string(field(line, "request_id"))
	call = c.lines[key]
	c.bytes -= len(call)
	delete(c.lines, key)
	if string(field(line, "what")) != Called {
		return call
	}
	if c.lines == nil || c.bytes > maxOpenBytes {
		*c = openCalls{lines: map[string][]byte{}}
	}
	c.lines[key] = bytes.Clone(line)
	c.bytes += len(line)
	return nil
}

// join gives an outcome the input of its call.
func (r *Record) join(call []byte) {
	var called struct{ Input string }
	if call != nil && json.Unmarshal(call, &called) == nil {
		r.Input = called.Input
	}
}

// hasEvent tells a record's event by the start of its line.
func hasEvent(line []byte, event Event) bool {
	_, rest, _ := bytes.Cut(line[:min(len(line), startLength+len(`"event":"lifecycle"`))], []byte(`","event":"`))
	return len(rest) > len(event) && string(rest[:len(event)]) == string(event) && rest[len(event)] == '"'
}

// field returns a short string member as it is written, for a record that has no nested object before it.
func field(line []byte, key string) []byte {
	_, rest, _ := bytes.Cut(line, []byte(`,"`+key+`":"`))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return value
}

// datedRecord is a record, with its log and the time at which it happened.
type datedRecord struct {
	Record
	dir      string
	happened time.Time
}

func (d *datedRecord) name() string { return filepath.Base(d.dir) }
