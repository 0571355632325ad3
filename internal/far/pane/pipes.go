package pane

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"tethermux/internal/far/proc"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// termGrace is how long a lead has between SIGTERM and SIGKILL.
	termGrace = 5 * time.Second
	// lastOutput is how long a headless lead's pipes may stay open after its exit, held by what it left running.
	lastOutput = 200 * time.Millisecond
)

// Pipes are the standard streams of a lead that has no terminal. The link carries them, and they belong to
// the command that started the workspace. For a lead on a terminal they are closed from the start.
type Pipes struct {
	// Headless is set if the lead must not outlive that command, nor the workspace its lead.
	Headless bool

	children *proc.Children
	stdin    *link.Inbox
	// outputs are stdout and stderr.
	outputs [2]link.Outbox
	open    atomic.Bool
	child   *proc.Child
	ends    *proc.Pipes
	// orphaned belongs to whoever calls Attach and Detach.
	orphaned *time.Timer
	stopping sync.Once
}

// NewPipes returns the pipes of a lead that has not started.
func NewPipes(children *proc.Children, spec launch.Spec) *Pipes {
	p := &Pipes{Headless: spec.Headless, children: children, stdin: link.NewInbox()}
	p.open.Store(spec.Pipes)
	return p
}

// Open reports whether the command that started the lead may still get output from it.
func (p *Pipes) Open() bool { return p != nil && p.open.Load() }

// Ran reports whether a run of the lead had these pipes. A respawned lead has a terminal.
func (p *Pipes) Ran(number relay.Run) bool { return number == 1 && p.child != nil }

func (p *Pipes) start(ctx context.Context, program proc.Program) (c *proc.Child, err error) {
	p.child, p.ends, err = p.children.StartPiped(ctx, program, relay.Lead, p.stdin, &p.outputs[0], &p.outputs[1])
	return p.child, err
}

// Attach says that there is a link. Calls of it and of Detach must not overlap.
func (p *Pipes) Attach() {
	if p.orphaned != nil {
		p.orphaned.Stop()
	}
}

// Serve serves wire.Pipe, until its link ends.
func (p *Pipes) Serve(s *link.Stream, request wire.PipeRequest) (none link.Empty, err error) {
	switch {
	case !p.Open():
		err = errors.New("the lead's streams are closed")
	case request.Stream == wire.Stdin:
		err = p.stdin.Attach(s, request.Offset)
	case request.Stream == wire.Stdout || request.Stream == wire.Stderr:
		err = p.outputs[request.Stream-wire.Stdout].Attach(s, request.Offset)
	default:
		err = errors.New("no such stream")
	}
	if err == nil {
		<-s.Context().Done()
	}
	return none, err
}

// Detach stops a headless lead unless a link is attached soon. Any other lead waits for the next link.
func (p *Pipes) Detach() {
	if p.Headless {
		p.orphaned = time.AfterFunc(wire.StartTimeout, func() {
			p.Close()
			p.stop()
		})
	}
}

// Stop ends the lead, as near has asked.
func (p *Pipes) Stop() {
	if !p.Open() {
		return
	}
	p.stop()
	if !p.Headless { // A headless lead's last events are still read.
		p.Close()
	}
}

func (p *Pipes) stop() {
	p.stopping.Do(func() {
		p.children.Signal(p.child, syscall.SIGTERM)
		time.AfterFunc(termGrace, func() { p.children.Signal(p.child, syscall.SIGKILL) })
	})
}

// drain follows the lead's exit. It waits until the near side has read all of the output, or Close is called.
func (p *Pipes) drain() {
	idle := time.Duration(math.MaxInt64) // as with ssh, the output ends when no process holds it
	if p.Headless {
		// Whatever still holds the pipes goes with the lead; an unrelated holder is given up on.
		p.children.End(p.child)
		idle = lastOutput
	}
	p.ends.WaitIdle(idle)
	for i := range p.outputs {
		p.outputs[i].Close()
	}
	for i := range p.outputs {
		p.outputs[i].AwaitTaken()
	}
}

// Close gives the streams up. The lead's input ends, and its writes fail.
func (p *Pipes) Close() {
	wasOpen := p.open.Swap(false)
	if wasOpen {
		// These come first, so that near never takes this for the end of the output.
		p.stdin.GiveUp()
		p.outputs[0].GiveUp()
		p.outputs[1].GiveUp()
		p.ends.Close()
	}
}
