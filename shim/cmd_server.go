package shim

import (
	"slices"
	"strings"
	"time"
)

// message is a line that tmux would have put on a status line or in a pane's view mode.
type message struct {
	at   time.Time
	text string
}

// messageLog holds the latest messages, oldest first.
type messageLog []message

func (l *messageLog) add(text string, limit int) {
	const longest = 4096
	*l = append(*l, message{time.Now(), strings.Clone(text[:min(len(text), longest)])})
	*l = (*l)[max(0, len(*l)-limit):]
}

func serverCommands() []command {
	return []command{{
		name: "start-server", alias: "start", reads: true,
		run: func(*call) error { return nil }, // it is running, or nobody would have answered
	}, {
		name: "kill-server",
		note: "Closes every pane of the server, each with permission.",
		run: func(c *call) error {
			err := c.closeEach(c.server.model.Panes())
			if err == nil && c.server.private != nil {
				c.server.private.killed = true
			}
			return err
		},
	}, {
		name: "show-messages", alias: "showmsgs", flags: "JTt:", usage: "[-JT] [-t target-client]", reads: true,
		note: "Lists messages, run-shell output and errors of hooks. Commands are in the audit log. -J and -T list nothing.",
		run: func(c *call) error {
			if _, err := c.findClient('t'); err != nil || c.has('J') || c.has('T') {
				return err
			}
			for _, m := range slices.Backward(c.server.messages) {
				c.script.print(m.at.Format("15:04") + ": " + m.text)
			}
			return nil
		},
	}}
}

func (s *Server) logMessage(text string) {
	s.messages.add(text, s.model.ServerOptions.Int("message-limit"))
}
