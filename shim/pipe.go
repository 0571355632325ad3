package shim

import (
	"errors"
	"io"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

// pipe is a pane's pipe-pane command.
type pipe struct {
	// tap is the command's input, unless it only writes.
	tap io.ReadCloser
}

// closePipe ends the command's input and stops taking its output. As in tmux, it is left to end by itself.
func (s *surface) closePipe() {
	if s.pipe != nil && s.pipe.tap != nil {
		s.pipe.tap.Close()
	}
	s.pipe = nil
}

func pipePane(c *call) error {
	surface := c.surfaces[c.pane.ID]
	if !c.running(c.pane) {
		return errors.New("target pane has exited")
	}
	if c.arg(0) == "" || c.has('o') && surface.pipe != nil {
		surface.closePipe()
		return nil
	}
	text := c.formatFor(c.target).expandTime(c.args[0])
	grant, err := c.admit(c.pane, relay.RunShell{Command: []string{text}})
	if err != nil {
		return err
	}
	surface.closePipe()
	opened, job := &pipe{}, c.job(text)
	if c.has('O') || !c.has('I') {
		opened.tap = surface.terminal.Tap()
		job.Stdin = opened.tap
	}
	if c.has('I') {
		job.Stdout = &pipeInput{call: *c, pipe: opened}
	}
	surface.pipe = opened
	err = c.detach(func(sc *script) {
		_, err := sc.runJob(grant, job)
		sc.report(err)
		if surface.pipe == opened {
			surface.closePipe()
		}
	})
	if err != nil {
		surface.closePipe()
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
	err := c.ungated(c.inv.Caller, func(sc *script) error {
		if surface := sc.surfaces[c.pane.ID]; surface == nil || surface.pipe != t.pipe {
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

// job describes shell text that runs outside any pane. As in tmux, it runs under sh.
func (c *call) job(text string) shimapi.Job {
	process := c.process(relay.Launch{Command: []string{text}}, c.session)
	process.Shell = "/bin/sh"
	return shimapi.Job{Process: process, From: c.origin()}
}

// runJob waits for an allowed job; see wait.
func (sc *script) runJob(grant shimapi.Grant, job shimapi.Job) (exit shimapi.Exit, err error) {
	sc.wait(func() { exit, err = sc.host.RunJob(sc.ctx, job) })
	grant.Done(err)
	if sc.ctx.Err() != nil {
		err = errGone
	}
	return exit, err
}
