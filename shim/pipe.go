package shim

import (
	"crypto/rand"
	"errors"
	"io"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/workspace"
)

// pipe is a pane's pipe-pane command.
type pipe struct {
	// tap is the command's input, unless it only writes.
	tap io.ReadCloser
	// key names its job, and caller and argv say who opened it, for the next daemon.
	key    string
	caller relay.SurfaceID
	argv   []string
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
	terminal.pipe = &pipe{key: rand.Text(), caller: c.script.inv.Caller, argv: c.argv()}
	job = c.connectPipe(job)
	err = c.followPipe(func(sc *script) error {
		_, err := sc.runJob(grant, job)
		return err
	})
	if err != nil {
		grant.Done(err)
	}
	return err
}

// connectPipe returns the job of the pane's pipe, with its streams.
func (c *call) connectPipe(job shimapi.Job) shimapi.Job {
	terminal := c.server.terminals.of(c.pane)
	job.Key = terminal.pipe.key
	if c.has('O') || !c.has('I') {
		terminal.pipe.tap = terminal.Tap()
		job.Stdin = terminal.pipe.tap
	}
	if c.has('I') {
		job.Stdout = &pipeInput{call: *c, pipe: terminal.pipe}
	}
	return job
}

// followPipe calls awaitJob in the background, and closes the pane's pipe when that returns.
func (c *call) followPipe(awaitJob func(*script) error) error {
	terminal := c.server.terminals.of(c.pane)
	opened := terminal.pipe
	err := c.script.inBackground(func(sc *script) (err error) {
		sc.movably(func() { err = awaitJob(sc) })
		if terminal.pipe == opened {
			terminal.closePipe()
			sc.unsaved = true
		}
		return err
	})
	if err != nil {
		terminal.closePipe()
	}
	return err
}

// reconnectPipe goes on with a pipe that the daemon before has left.
func (sc *script) reconnectPipe(pane *workspace.Pane) {
	s := sc.server
	terminal := s.terminals.of(pane)
	list, err := (&lang.Parser{Specs: s.specs}).Argv(terminal.pipe.argv[:len(terminal.pipe.argv)-1])
	if err != nil {
		terminal.closePipe()
		return
	}
	opener := s.newScript(s.ctx, shimapi.Invocation{Caller: terminal.pipe.caller})
	c := &call{script: opener, server: s, cmd: s.command("pipe-pane"), parsed: list[0][0], target: atPane(pane)}
	wait := s.host.AdoptJob(c.connectPipe(shimapi.Job{From: c.origin()}))
	_ = c.followPipe(func(sc *script) (err error) { // fails only at the limit of background scripts
		sc.wait(func() { _, err = wait(sc.ctx) })
		return err
	})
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
