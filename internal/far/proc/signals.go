package proc

import (
	"context"
	"syscall"
)

// withSignals passes signals on to a child until the returned context ends. That also ends at a signal
// which comes after the child's exit, when only what it left behind still holds its output open.
func (cs *Children) withSignals(ctx context.Context, c *Child, signals <-chan syscall.Signal) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if signals == nil {
		return ctx, cancel
	}
	go func() {
		defer cancel()
		for {
			select {
			case <-ctx.Done():
				return
			case sig := <-signals:
				if c.Exited() {
					return
				}
				cs.Signal(c, sig)
			}
		}
	}()
	return ctx, cancel
}
