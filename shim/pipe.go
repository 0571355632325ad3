package shim

import (
	"errors"
	"io"

	"tethermux/relay"
)

// pipe is a pane's pipe-pane command.
type pipe struct {
	// tap is the command's input, unless it only writes.
	tap io.ReadCloser
}

func pipePane(c *call) error {
	terminal := c.server.terminals.of(c.pane)
	if !c.server.terminals.running(c.pane) {
		return errors.New("target pane has exited")
	}
	if c.arg(0) == "" || c.has('o') && terminal.pipe != nil {
		if terminal.pipe == nil {
			return nil
		}
		// As in tmux, the empty command is the one that stops a pipe.
		return c.change(c.pane, relay.RunShell{Command: []string{""}}, terminal.closePipe)
	}
	text := c.formatFor(c.target).expandTime(c.args[0])
	grant, job, err := c.admitJob(c.pane, text)
	if err != nil {
		return err
	}
	terminal.closePipe()
	opened := &pipe{}
	if c.has('O') || !c.has('I') {
		opened.tap = terminal.Tap()
		job.Stdin = opened.tap
	}
	if c.has('I') {
		job.Stdout = &pipeInput{call: *c, pipe: opened}
	}
	terminal.pipe = opened
	err = c.script.inBackground(func(sc *script) error {
		_, err := sc.runJob(grant, job)
		if terminal.pipe == opened {
			terminal.closePipe()
		}
		return err
	})
	if err != nil {
		terminal.closePipe()
		grant.Done(err)
	}
	return err
}

// pipeInput types what a pipe-pane -I command prints into its pane.
type pipeInput struct {
	call call
	pipe *pipe
}

func (t *pipeInput) Write(text []byte) (int, error) {
	c := t.call
	err := c.server.ungated(c.script.inv.Caller, func(sc *script) error {
		if terminal := sc.server.terminals.of(c.pane); terminal == nil || terminal.pipe != t.pipe {
			return io.ErrClosedPipe
		}
		c.script = sc
		return c.typeText(c.pane, string(text))
	})
	if err != nil {
		return 0, err
	}
	return len(text), nil
}
