package pane

import (
	"context"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/far/proc"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// orphanGrace is how long a headless lead waits for its proxy to come back.
	orphanGrace = 30 * time.Second
	// termGrace is how long it has between SIGTERM and SIGKILL.
	termGrace = 5 * time.Second
	// lastOutput is how long its pipes may stay open after its exit, held by what it left running.
	lastOutput = 200 * time.Millisecond
)

// Headless is a lead that runs on pipes, which the link carries.
type Headless struct {
	children *proc.Children
	streams  *wire.Pipes
	child    *proc.Child
	pipes    *proc.Pipes
	// orphaned belongs to whoever calls Attach and Detach.
	orphaned *time.Timer
	stopping sync.Once
	draining sync.Once
}

// NewHeadless returns a lead that has not started.
func NewHeadless(children *proc.Children) *Headless {
	return &Headless{children: children, streams: wire.NewPipes(true)}
}

func (h *Headless) start(ctx context.Context, p proc.Program) (c *proc.Child, err error) {
	h.child, h.pipes, err = h.children.StartPiped(ctx, p, relay.Lead, h.streams[wire.Stdin], h.streams[wire.Stdout], h.streams[wire.Stderr])
	return h.child, err
}

// Attach moves the streams to a new link. Calls of it and of Detach must not overlap.
func (h *Headless) Attach(conn *wire.Conn) {
	if h.orphaned != nil {
		h.orphaned.Stop()
	}
	h.streams.Attach(conn)
}

// Detach stops the lead unless a link is attached soon.
func (h *Headless) Detach() {
	h.orphaned = time.AfterFunc(orphanGrace, func() {
		h.streams.Break()
		h.stop()
	})
}

// Handle takes a KindPipeData, KindPipeAck or KindStop frame.
func (h *Headless) Handle(f wire.Frame) error {
	if f.Kind == wire.KindStop {
		h.stop()
		return nil
	}
	return h.streams.Handle(f)
}

func (h *Headless) stop() {
	h.stopping.Do(func() {
		h.children.Signal(h.child, syscall.SIGTERM)
		go func() {
			select {
			case <-h.child.Done:
			case <-time.After(termGrace):
				h.children.Signal(h.child, syscall.SIGKILL)
			}
		}()
	})
}

// drain ends the output streams. After an exit it waits until the near side has read them.
func (h *Headless) drain() {
	h.draining.Do(func() {
		exited := h.child.Exited()
		if exited {
			// Whatever still holds the pipes goes with the lead; an unrelated holder is given up on.
			h.children.End(h.child)
			h.pipes.WaitIdle(lastOutput)
		}
		h.pipes.Close()
		for _, out := range h.streams[wire.Stdout:] {
			out.Close()
		}
		for _, out := range h.streams[wire.Stdout:] {
			if exited {
				out.AwaitRead()
			}
		}
	})
}
