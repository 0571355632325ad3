// Package client is the one way in which a command on this machine reaches a workspace: through the
// proxy that is attached to it, or by dialling its host.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Dialer opens a stream to a host's link process.
type Dialer interface {
	Dial(ctx context.Context) (io.ReadWriteCloser, error)
}

// maxHeld leaves room for a journal and ten other calls of the largest kind, which is more than a host has under way at once.
const maxHeld = 160 << 20

// Connect starts the protocol on a stream from a Dialer. The connection ends if the host goes silent.
func Connect(stream io.ReadWriteCloser, o link.Options) *link.Conn {
	o.MaxHeld = maxHeld
	conn := link.Dial(stream, o)
	conn.KeepAlive(wire.Heartbeat)
	conn.LimitSilence(wire.DeadAfter)
	return conn
}

// DialHost connects to a host's link process. Its error is wire.Unreachable.
func DialHost(ctx context.Context, dialer Dialer) (*link.Conn, error) {
	stream, err := dialer.Dial(ctx)
	if err != nil {
		return nil, wire.Unreachable.Because(err)
	}
	return Connect(stream, link.Options{}), nil
}

// List asks a host for the workspaces that run on it. All of the answer is the host's own words.
func List(ctx context.Context, dialer Dialer) ([]wire.Status, error) {
	conn, err := DialHost(ctx, dialer)
	if err != nil {
		return nil, err
	}
	defer conn.Close(0)
	ctx, cancel := context.WithTimeout(ctx, wire.StartTimeout)
	defer cancel()
	listing, err := wire.List.Call(ctx, conn, link.Empty{})
	if err != nil {
		return nil, fault.New("`tethermux doctor` checks a host", "the host did not list its workspaces: %w", err)
	}
	for i := range listing {
		listing[i].Localize()
		deliverIfKnown(ctx, conn, listing[i])
	}
	return listing, nil
}

// deliverIfKnown goes by the daemon's id, so that no host gets another's configuration by naming its workspace.
func deliverIfKnown(ctx context.Context, conn *link.Conn, status wire.Status) {
	folder, err := state.For(status.Name)
	if err != nil {
		return
	}
	if stored := folder.LoadOrEmpty(); stored.Daemon == status.Daemon && !status.Attached && !status.NotAnswering {
		_ = DeliverConfig(ctx, conn, folder) // The next connection tries again.
	}
}

// Watch calls changed with a workspace's status now and after each change, and returns why there are no more.
// The connection is to a proxy, or to a host's link process.
func Watch(ctx context.Context, conn *link.Conn, target wire.Target, changed func(wire.Status)) error {
	call := wire.Watch.Open(ctx, conn, target)
	defer call.Close()
	var known wire.Status
	for {
		news, err := link.Receive[wire.News](call.Stream)
		if errors.Is(err, io.EOF) {
			return link.Lost
		}
		if err != nil {
			return err
		}
		news.Localize()
		known = known.After(news)
		changed(known)
	}
}

// WithHost names the host in an error that came from it.
func WithHost(target transport.Target, err error) error {
	if errors.Is(err, link.ErrProtocol) {
		return fault.New("the host binary is damaged, or the host is not to be trusted; `tethermux doctor` checks it", "%s: %w", target.Host(), err)
	}
	return fmt.Errorf("%s: %w", target.Host(), err)
}

// OutcomeUnknown reports a connection that broke while an answer was due.
func OutcomeUnknown(target transport.Target, cause error, maybe string) error {
	check := fault.Command(append([]string{"ls"}, target.Words()...)...)
	return fault.New("run "+check+" before trying again", "%s: %s; outcome unknown: %s", target.Host(), fault.Text(cause.Error()), maybe)
}
