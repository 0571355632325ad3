package client

import (
	"context"
	"errors"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// joiner makes one connection to a daemon by dialling its host. It starts the first
// command without waiting for the daemon's answer, which would cost a round trip.
type joiner struct {
	target wire.Target
	begin  func(*link.Conn)
	call   link.Call[link.Empty]
}

// join lets first use the connection while it still leads to the link process.
func (j *joiner) join(ctx context.Context, dialer Dialer, first func(*link.Conn)) (Joined, error) {
	conn, err := DialHost(ctx, dialer)
	if err != nil {
		return Joined{}, err
	}
	first(conn)
	j.start(ctx, conn)
	return j.joined(conn), nil
}

// joinAhead sends the first command with the login if it is short, which saves one more round trip.
func (j *joiner) joinAhead(ctx context.Context, dialer *transport.Dialer, key []byte) (Joined, error) {
	start := func(conn *link.Conn) { j.start(ctx, conn) }
	stream, err := dialer.DialAhead(ctx, func() wire.Ahead { return wire.SealAhead(j.target.Name, key, link.Rehearse(start)) })
	if err != nil {
		return Joined{}, wire.Unreachable.Because(err)
	}
	return j.joined(Connect(stream, link.Options{Begin: start})), nil
}

func (j *joiner) start(ctx context.Context, conn *link.Conn) {
	j.call = wire.Join.Open(ctx, conn, j.target)
	j.begin(conn)
}

func (j *joiner) joined(conn *link.Conn) Joined {
	refusal := func() error {
		_, err := j.call.Wait()
		if errors.Is(err, link.Lost) || errors.Is(err, link.Cancelled) { // The daemon may have had the command all the same.
			return nil
		}
		return err
	}
	return Joined{Conn: conn, Refusal: refusal, Leave: func() { conn.Close(0) }}
}
