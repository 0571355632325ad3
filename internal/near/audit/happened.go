package audit

import (
	"bytes"
	"time"
)

const (
	timeKey = `,"time":"`
	// A line has its time within startLength of its start, and the members from "daemon" on within endLength of its end.
	startLength = 80
	endLength   = maxLabel + 128 + prevLength + sumLength
)

// clock works out when each record of a log happened, from the lines in order and without decoding them.
type clock struct {
	written time.Time
	// daemon made the last numbered entry, at earliest.
	daemon   []byte
	earliest time.Time
}

// read returns when a line's event happened, and whether it was collected later than that.
// A host's clock may be wrong or lie, so its entry stays between the one before it and the time of collection.
func (c *clock) read(line []byte) (happened time.Time, collected bool) {
	end := line[max(0, len(line)-endLength):]
	var written time.Time
	if written.UnmarshalText(member(line[:min(len(line), startLength)], timeKey)) == nil {
		c.written = written
	}
	collected = happened.UnmarshalText(member(end, `,"host_time":"`)) == nil
	daemon := member(end, `,"daemon":"`)
	if collected && bytes.Equal(daemon, c.daemon) && happened.Before(c.earliest) {
		happened = c.earliest
	}
	if !collected || happened.After(c.written) {
		happened = c.written
	}
	if bytes.Contains(end, []byte(`,"number":`)) {
		c.daemon = append(c.daemon[:0], daemon...)
		c.earliest = happened
	}
	return happened, collected
}

// member returns the string after the last key in text, unless that key is one of a nested object.
func member(text []byte, key string) []byte {
	i := bytes.LastIndex(text, []byte(key))
	if i < 0 || bytes.Contains(text[i:], []byte("},")) {
		return nil
	}
	value, _, _ := bytes.Cut(text[i+len(key):], []byte(`"`))
	return value
}
