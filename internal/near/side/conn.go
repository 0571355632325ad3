// Package side carries the user's own commands to a workspace's daemon: send, read, wait, tmux and
// shell. It fences nobody and shows nothing, and the policy does not apply to it.
package side

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// greetingTimeout leaves the host time to find its daemon.
	greetingTimeout = 10 * time.Second
	// maxStatus is far above what the largest workspace needs.
	maxStatus = 4 << 20
	// maxRefusal is a few lines of a terminal.
	maxRefusal = 600
)

// ErrUnreachable means that the daemon was not reached, or was lost before it had answered.
var ErrUnreachable = errors.New("unreachable")

// ErrUntyped means that a send was cut off, before or while its text was typed.
var ErrUntyped = errors.New("the text may not have been typed")

var errOlder = errors.New("was started by an older release of tethermux")

type unreachableError struct{ error }

func (e unreachableError) Unwrap() []error { return []error{e.error, ErrUnreachable} }

// EndedError means that no workspace of the name runs.
type EndedError struct{ error }

func (e EndedError) Unwrap() error { return e.error }

// Workspace is where commands go.
type Workspace struct {
	Name string
	// Daemon is the one that is meant. Another that has taken the name gets no command.
	Daemon string
	// Dial returns a stream on which the daemon speaks first.
	Dial func(context.Context) (io.ReadWriteCloser, error)
	// Record puts a change on record before it is made, and returns the receipt for that.
	Record func(Change) (receipt string, err error)
}

// Change is a request that a command of the user's leads to.
type Change struct {
	Request relay.Request
	Argv    []string
	// Next is the id that a new pane gets.
	Next relay.SurfaceID
}

// conn is one side connection, which carries one command.
type conn struct {
	stream  io.ReadWriteCloser
	status  wire.Status
	release func() bool
	writing sync.Mutex
}

func (w Workspace) connect(ctx context.Context) (*conn, error) {
	stream, err := w.Dial(ctx)
	if err != nil {
		return nil, unreachableError{err}
	}
	c := &conn{stream: stream, release: context.AfterFunc(ctx, func() { stream.Close() })}
	c.status, err = w.greeting(c)
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (w Workspace) greeting(c *conn) (wire.Status, error) {
	f, err := c.receive(greetingTimeout)
	if err != nil {
		return wire.Status{}, err
	}
	if f.Kind != wire.KindStatus {
		return wire.Status{}, fmt.Errorf("%w: frame %d came, not a status", wire.ErrProtocol, f.Kind)
	}
	status, err := wire.ParseFar[wire.Status](f, maxStatus)
	status.Name = w.Name
	switch {
	case err != nil:
		return status, err
	case status.Daemon != w.Daemon:
		return status, fault.New("`tethermux attach "+w.Name+"` shows the one that runs now",
			"the %s that was known here has ended, and another of that name runs now; it was left alone", w.Name)
	case !status.Features.Has(wire.FeatureAgents):
		return status, fault.New("attach to it instead, or start it anew once its work is done",
			"%s %w, which lacks this command", w.Name, errOlder)
	}
	return status, nil
}

func (c *conn) close() {
	c.release()
	c.stream.Close()
}

// send ignores a failure, which the next receive finds.
func (c *conn) send(f wire.Frame) bool {
	c.writing.Lock()
	defer c.writing.Unlock()
	return wire.WriteFrame(c.stream, f) == nil
}

// receive returns the next frame, and a refusal as an error. It gives up when no byte comes for a while.
func (c *conn) receive(silence time.Duration) (wire.Frame, error) {
	f, err := wire.ReadFrame(wire.Watched(c.stream, silence), nil)
	switch {
	case errors.Is(err, wire.ErrProtocol):
		return f, err
	case err != nil:
		return f, unreachableError{fmt.Errorf("the connection to the host was lost: %w", err)}
	case f.Kind != wire.KindRefusal:
		return f, nil
	}
	refusal, err := wire.ParseFar[wire.Refusal](f, maxStatus)
	if err != nil {
		return f, err
	}
	err = fault.New(fault.Short(refusal.Hint), "%s", fault.Text(fault.Cut(refusal.Message, maxRefusal)))
	switch refusal.Reason {
	case wire.ReasonUnreachable:
		err = unreachableError{err}
	case wire.ReasonGone:
		err = EndedError{err}
	}
	return f, err
}
