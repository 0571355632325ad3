package shim

import (
	"bytes"
	"slices"
	"time"

	"tethermux/internal/shared/screen"
	"tethermux/shim/internal/keys"
)

// What a terminal sends when it gains and loses the focus.
const (
	focusIn  = "\x1b[I"
	focusOut = "\x1b[O"
)

// takeKeys returns what the pane gets of the input of an attach-session, and whether the client detaches. It takes the lock.
func (s *Server) takeKeys(c *client, input []byte) (passed []byte, detach bool) {
	s.lock.Lock()
	unfocused := c.unfocused
	if in, out := bytes.LastIndex(input, []byte(focusIn)), bytes.LastIndex(input, []byte(focusOut)); in != out {
		unfocused = out > in
		if t := s.terminals[c.showing]; t == nil || !inspect(t, (*screen.Screen).Modes).Focus {
			input = bytes.ReplaceAll(bytes.ReplaceAll(input, []byte(focusIn), nil), []byte(focusOut), nil)
		}
	}
	refocused := unfocused != c.unfocused
	c.unfocused = unfocused
	activated := len(input) > 0 && s.clients.activate(c)
	passed, detach = c.scanPrefix(input)
	if c.flags.readOnly {
		passed = nil
	}
	s.lock.Unlock()

	switch {
	case refocused && unfocused:
		s.clientEvent("client-focus-out", c)
	case refocused:
		s.clientEvent("client-focus-in", c)
	}
	if activated {
		s.clientEvent("client-active", c)
	}
	return passed, detach
}

// activate notes that a client is in use, and reports whether another on the host was its session's latest.
func (set *clientSet) activate(c *client) bool {
	overtakes := slices.ContainsFunc(set.list, func(other *client) bool {
		return other != set.viewer && other.session == c.session && other.activity.After(c.activity)
	})
	c.activity = time.Now()
	if c.session.Alive() {
		c.session.Use(c.activity)
	}
	return overtakes
}

// scanPrefix finds the session's prefix and then d. Pressed twice the prefix is sent once, and before any other key it is sent too.
func (c *client) scanPrefix(input []byte) (passed []byte, detach bool) {
	var prefixes [][]byte
	for _, option := range []string{"prefix", "prefix2"} {
		if name := c.session.Options.String(option); name != "None" {
			prefixes = append(prefixes, []byte(keys.Keyboard{}.Encode(name)))
		}
	}
	for len(input) > 0 {
		key := input[:1]
		i := slices.IndexFunc(prefixes, func(prefix []byte) bool { return len(prefix) > 0 && bytes.HasPrefix(input, prefix) })
		if i >= 0 {
			key = prefixes[i]
		}
		input = input[len(key):]
		held := c.prefix
		c.prefix = nil
		switch {
		case held == nil && i >= 0:
			c.prefix = key
		case held != nil && string(key) == "d":
			return passed, true
		case i >= 0:
			passed = append(passed, key...)
		default:
			passed = append(append(passed, held...), key...)
		}
	}
	return passed, false
}

// clientResized takes the new size of an attach-session's terminal. It takes the lock.
func (s *Server) clientResized(c *client, cols, rows int) {
	s.lock.Lock()
	c.Cols = cols
	c.Rows = rows
	c.activity = time.Now()
	s.lock.Unlock()
	s.clientEvent("client-resized", c)
}

// clientEvent sets off a client's hook, and what follows from its new state. It takes the lock, and does not wait for a turn.
func (s *Server) clientEvent(hook string, c *client) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.changeLater(func(*script) {
		if c.exitMessage == "" {
			s.notifyClient(hook, c)
		}
	})
}
