package forward

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"tethermux/internal/near/client"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Foreground runs one forward for a workspace that is not attached here, over a connection of its own.
type Foreground struct {
	Workspace client.Workspace
	// Started is called once the port listens, and Warn for each trouble after that.
	Started func()
	Warn    func(error)

	conn atomic.Pointer[link.Conn]
}

// Run outlasts lost links. It returns nil when ctx ends, and an error when the workspace has.
func (fg *Foreground) Run(ctx context.Context, f wire.Forward) error {
	joined, err := fg.Workspace.Join(ctx)
	if err != nil {
		return err
	}
	fg.conn.Store(joined.Conn)
	denied := fg.Workspace.Settings().Policy.DenyMethods
	set := NewSet(context.WithoutCancel(ctx), Options{
		Workspace: fg.Workspace.Folder.Name, Record: fg.Workspace.Record, Refused: fg.Warn,
		Conn:      func() (*link.Conn, error) { return fg.conn.Load(), nil },
		Permitted: func() bool { return !slices.Contains(denied, relay.MethodForward) },
	})
	if err := set.Start(f, "tethermux forward"); err != nil {
		joined.Leave()
		return err
	}
	fg.Started()
	err = fg.stayConnected(ctx, joined)
	return errors.Join(err, set.Stop(set.List()))
}

func (fg *Foreground) stayConnected(ctx context.Context, joined client.Joined) (err error) {
	for err == nil {
		fg.conn.Store(joined.Conn)
		select {
		case <-ctx.Done():
			joined.Leave()
			return nil
		case <-joined.Context().Done():
		}
		joined.Leave()
		fg.Warn(errors.New("the connection to the host was lost; reconnecting"))
		joined, err = fg.rejoin(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (fg *Foreground) rejoin(ctx context.Context) (client.Joined, error) {
	for backoff := (wire.Backoff{}); syncutil.Sleep(ctx, backoff.Next()); {
		joined, err := fg.Workspace.Join(ctx)
		if !errors.Is(err, wire.Unreachable) || transport.Permanent(err) {
			return joined, err
		}
	}
	return client.Joined{}, ctx.Err()
}
