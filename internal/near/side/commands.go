package side

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// A wait that loses its connection dials again after a pause that doubles.
	firstPause, lastPause = 250 * time.Millisecond, 15 * time.Second
	// maxChanges and maxOpened bound what a host can pass off as the doing of one tmux command.
	maxChanges = 10000
	maxOpened  = 64
)

// open connects, and finds the pane that a word means.
func (w Workspace) open(ctx context.Context, word string) (*conn, wire.Pane, error) {
	c, err := w.connect(ctx)
	if err != nil {
		return nil, wire.Pane{}, err
	}
	pane, err := c.status.Find(word)
	if err != nil {
		c.close()
		return nil, wire.Pane{}, err
	}
	return c, pane, nil
}

// Find returns the id of the pane that a word means.
func (w Workspace) Find(ctx context.Context, word string) (relay.SurfaceID, error) {
	c, pane, err := w.open(ctx, word)
	if errors.Is(err, errOlder) && word == wire.LeadName {
		return relay.Lead, nil
	}
	if err != nil {
		return relay.NoSurface, err
	}
	c.close()
	return pane.ID, nil
}

// Send types the order's text, at most once. If the order waits, Send returns the state that met it.
func (w Workspace) Send(ctx context.Context, word string, order wire.Order) (agentstate.State, error) {
	c, pane, err := w.open(ctx, word)
	if err != nil && ctx.Err() != nil {
		return "", ErrUntyped
	}
	if err != nil {
		return "", err
	}
	defer c.close()
	order.Op = wire.OpSend
	order.Pane = pane.ID
	var approved bool
	var last *wire.Progress
	e := exchange{record: w.Record, progress: func(p wire.Progress) { last = &p }}
	e.expect = func(r relay.Request) bool {
		first := !approved
		approved = true
		// At a password prompt, the host gives only the text's length.
		same := r.Params == relay.SendText{Text: order.Typed()} || r.Params == relay.SendText{Text: redact.Length(order.Typed())}
		return first && r.Surface == pane.ID && same
	}
	_, err = e.run(c, wire.Message(wire.KindOrder, 0, order))
	switch {
	case last == nil && errors.Is(err, ErrUnreachable):
		return "", fault.New("look with `tethermux read` before you send it again", "%w; %w", err, ErrUntyped)
	case last == nil && err == nil:
		return "", fmt.Errorf("%w: the host did not say that it typed the text", wire.ErrProtocol)
	case last == nil:
		return "", err
	case len(order.Until) == 0:
		return "", nil
	case last.Met:
		return last.Agent.State.Known(), nil
	case errors.Is(err, ErrUnreachable):
		return w.await(ctx, nil, wire.Order{Op: wire.OpWait, Pane: pane.ID, Until: order.Until, From: last.Agent.Change + 1})
	}
	return "", unmet(err)
}

func unmet(err error) error {
	if err == nil {
		return fmt.Errorf("%w: the host ended a wait that was not met", wire.ErrProtocol)
	}
	return err
}

// Wait returns the pane's state once the order is met. After the first connection it outlasts lost ones.
func (w Workspace) Wait(ctx context.Context, word string, order wire.Order) (agentstate.State, error) {
	c, pane, err := w.open(ctx, word)
	if err != nil {
		return "", err
	}
	order.Op = wire.OpWait
	order.Pane = pane.ID
	return w.await(ctx, c, order)
}

func (w Workspace) await(ctx context.Context, c *conn, order wire.Order) (agentstate.State, error) {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		var last wire.Progress
		var err error
		if c == nil {
			c, err = w.connect(ctx)
		}
		if err == nil {
			e := exchange{progress: func(p wire.Progress) { last = p }}
			_, err = e.run(c, wire.Message(wire.KindOrder, 0, order))
			c.close()
			c = nil
		}
		if last.Met {
			return last.Agent.State.Known(), nil
		}
		if !errors.Is(err, ErrUnreachable) || transport.Permanent(err) {
			return "", unmet(err)
		}
		if !syncutil.Sleep(ctx, pause) {
			return "", err
		}
	}
}

// Read writes a pane's screen, or its last lines, as text. With ansi, that has its colours.
func (w Workspace) Read(ctx context.Context, word string, lines int, ansi bool, out io.Writer) error {
	c, pane, err := w.open(ctx, word)
	if err != nil {
		return err
	}
	defer c.close()
	text := &TextWriter{Out: out, Colours: ansi}
	e := exchange{stdout: text}
	_, err = e.run(c, wire.Message(wire.KindOrder, 0, wire.Order{Op: wire.OpRead, Pane: pane.ID, Lines: lines, ANSI: ansi}))
	return errors.Join(err, text.Close())
}

// Tmux runs a tmux command line in the workspace, and returns its status. Its output is passed on as it is.
func (w Workspace) Tmux(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	c, err := w.connect(ctx)
	if err != nil {
		return 1, err
	}
	defer c.close()
	var changes, opened int
	e := exchange{stdin: stdin, stdout: stdout, stderr: stderr}
	e.record = func(change Change) (string, error) {
		change.Argv = argv // what the user typed, and not the host's word for it
		return w.Record(change)
	}
	e.expect = func(r relay.Request) bool {
		changes++
		if ledger.Opens(r.Method) {
			opened++
		}
		return changes <= maxChanges && opened <= maxOpened && !strings.HasPrefix(string(r.Method), "desk.")
	}
	return e.run(c, wire.Invocation{Argv: argv}.Frame())
}

// Shell opens a login shell beside a pane, or beside the lead for NoSurface. It returns the new pane.
func (w Workspace) Shell(ctx context.Context, beside relay.SurfaceID) (relay.SurfaceID, error) {
	c, err := w.connect(ctx)
	if err != nil {
		return relay.NoSurface, err
	}
	defer c.close()
	opened := relay.NoSurface
	tries := 0
	e := exchange{record: w.Record, progress: func(p wire.Progress) { opened = p.Pane }}
	e.expect = func(r relay.Request) bool {
		tries++ // a split, and a window of its own if there is no room for that
		return tries <= 2 && ledger.Opens(r.Method)
	}
	_, err = e.run(c, wire.Message(wire.KindOrder, 0, wire.Order{Op: wire.OpShell, Pane: beside}))
	if err == nil && opened == relay.NoSurface {
		err = fmt.Errorf("%w: the host did not name the new pane", wire.ErrProtocol)
	}
	return opened, err
}
