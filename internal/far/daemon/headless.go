package daemon

import (
	"sync"
	"syscall"
	"time"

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

// headless is a lead that runs on pipes, which the link carries.
type headless struct {
	children *children
	pipes    *wire.Pipes
	child    *child
	plumbing *plumbing
	// orphaned is guarded by the daemon's lock.
	orphaned *time.Timer
	stopping sync.Once
	draining sync.Once
}

func (h *headless) start(p program) (c *child, err error) {
	h.child, h.plumbing, err = h.children.startPiped(p, relay.Lead, h.pipes[wire.Stdin], h.pipes[wire.Stdout], h.pipes[wire.Stderr])
	return h.child, err
}

func (h *headless) attach(conn *wire.Conn) {
	if h.orphaned != nil {
		h.orphaned.Stop()
	}
	h.pipes.Attach(conn)
}

func (h *headless) detach() {
	h.orphaned = time.AfterFunc(orphanGrace, func() {
		h.pipes.Break()
		h.stop()
	})
}

func (h *headless) handle(f wire.Frame) error {
	if f.Kind == wire.KindStop {
		h.stop()
		return nil
	}
	return h.pipes.Handle(f)
}

func (h *headless) stop() {
	h.stopping.Do(func() {
		h.children.signal(h.child, syscall.SIGTERM)
		go func() {
			select {
			case <-h.child.done:
			case <-time.After(termGrace):
				h.children.signal(h.child, syscall.SIGKILL)
			}
		}()
	})
}

// drain ends the output streams. After an exit it waits until the near side has read them.
func (h *headless) drain() {
	h.draining.Do(func() {
		exited := h.child.reaped()
		if exited {
			// Whatever still holds the pipes goes with the lead; an unrelated holder is given up on.
			h.children.end(h.child)
			h.plumbing.finish(lastOutput)
		}
		h.plumbing.close()
		for _, out := range h.pipes[wire.Stdout:] {
			out.Close()
		}
		for _, out := range h.pipes[wire.Stdout:] {
			if exited {
				out.Settle()
			}
		}
	})
}
