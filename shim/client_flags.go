package shim

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// clientFlags are those of attach-session -f. The last four are for control clients.
type clientFlags struct {
	readOnly, ignoreSize       bool
	noOutput, waitExit, pauses bool
	pauseSeconds               uint64
}

// clientFlags returns the flags of a client, which may be nil, with a list of changes applied.
func (c *call) clientFlags(of *client, list string) (flags clientFlags, err error) {
	if of != nil {
		flags = of.flags
	}
	before := flags
	for word := range strings.SplitSeq(list, ",") {
		word, off := strings.CutPrefix(word, "!")
		name, seconds, _ := strings.Cut(word, "=")
		switch name {
		case "":
		case "read-only":
			flags.readOnly = !off
		case "ignore-size":
			flags.ignoreSize = !off
		case "no-output":
			flags.noOutput = !off
		case "wait-exit":
			flags.waitExit = !off
		case "pause-after":
			flags.pauses = !off
			flags.pauseSeconds, _ = strconv.ParseUint(seconds, 10, 32) // none is 0
		case "active-pane":
			if !off {
				return flags, c.refuse("active-pane: all clients share a window's active pane")
			}
		default:
			// tmux takes any word, so a tool may pass a newer version's.
			c.server.logMessage("unknown client flag: " + word)
		}
	}
	if of != nil && of == c.server.clients.viewer && flags != before {
		return flags, c.refuse("the user's own terminal takes no flags from the host")
	}
	return flags, nil
}

// attachFlags reads -f and -r.
func (c *call) attachFlags() (clientFlags, error) {
	list := c.value('f')
	if c.has('r') {
		list += ",read-only,ignore-size"
	}
	return c.clientFlags(c.script.attached, list)
}

func (s *Server) setFlags(c *client, flags clientFlags) {
	c.flags = flags
	if c.control != nil {
		c.control.queue.setPauseAfter(flags.pauses, max(time.Duration(flags.pauseSeconds)*time.Second, pollEvery))
		s.syncStreams(c)
	}
}

// describeFlags is client_flags.
func (c *client) describeFlags() string {
	controls := c.control != nil
	words := []string{"attached"}
	add := func(on bool, word string) {
		if on {
			words = append(words, word)
		}
	}
	add(!c.unfocused, "focused")
	add(controls, "control-mode")
	add(c.flags.ignoreSize, "ignore-size")
	add(controls && c.flags.noOutput, "no-output")
	add(controls && c.flags.waitExit, "wait-exit")
	add(controls && c.flags.pauses, fmt.Sprint("pause-after=", c.flags.pauseSeconds))
	add(c.flags.readOnly, "read-only")
	add(true, "UTF-8")
	return strings.Join(words, ",")
}
