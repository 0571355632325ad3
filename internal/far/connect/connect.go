// Package connect is the short-lived process that sshd, or another transport, starts for each connection.
// It answers what concerns the host as a whole, and hands the connection to a workspace's daemon for the rest.
package connect

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// process serves one connection on its stdin and stdout.
type process struct {
	near *link.Conn
	// aheadErr is why no daemon took the connection by its wire.Ahead.
	aheadErr error
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

// Serve returns when near has left, or the daemon that took the connection is done with it.
// The input starts with so many bytes of the script that has started this process. ahead may be empty.
func Serve(unread int64, ahead wire.Ahead) error {
	runtime.GOMAXPROCS(1) // This process waits for as long as the link lasts, and each processor that it has used keeps memory.
	if _, err := os.Stdout.WriteString(wire.ReadyLine); err != nil {
		return err
	}
	// Reads are not buffered, since whatever follows Attach or Join is the daemon's to read.
	p := &process{near: link.New(stdio{os.Stdin, os.Stdout}, link.Options{Accepted: true, Unbuffered: true})}
	if ahead != "" {
		p.aheadErr = p.joinAhead(ahead, unread)
		if p.aheadErr == nil {
			return nil
		}
	}
	if _, err := io.CopyN(io.Discard, os.Stdin, unread); err != nil {
		return nil //nolint:nilerr // Near has left.
	}
	p.near.Handle(
		wire.Attach.Handle(p.attach).Inline(),
		wire.Join.Handle(p.join).Inline(),
		wire.Collect.Handle(collect),
		wire.KillPanes.Handle(kill),
		wire.DeliverRules.Handle(deliverRules),
		wire.Watch.Handle(watch),
		wire.List.Handle(func(*link.Stream, link.Empty) ([]wire.Status, error) { return listWorkspaces() }),
		wire.TryAlert.Handle(tryAlert),
		wire.Probe.Handle(func(s *link.Stream, r wire.ProbeRequest) ([]wire.Check, error) {
			return login.Checks(s.Context(), places.BinDir(), r.Term, r.Claude), nil
		}),
	)
	if err := p.near.Serve(); errors.Is(err, link.ErrProtocol) {
		return err
	}
	return nil
}

// kill has the daemon carry out a kill. If that empties the workspace, it returns once the daemon has written its journal.
func kill(_ *link.Stream, order wire.KillRequest) (wire.KillResult, error) {
	conn, err := findDaemon(wire.Target{Name: order.Name}, true)
	switch {
	case errors.Is(err, wire.Gone):
		for _, note := range places.StateFiles(order.Name, places.NoteSuffix) {
			os.Remove(note)
		}
		return wire.KillResult{Void: true}, nil
	case errors.Is(err, wire.Older):
		return killOlder(order)
	case err != nil:
		return wire.KillResult{}, err
	}
	var before wire.Status
	if order.Surface == relay.NoSurface {
		before = describeBriefly(order.Name)
	}
	result, err := ask(conn, order.Name, wire.KillTimeout, wire.KillPanes, order)
	if !result.Void {
		result.Ended = before.Panes
	}
	switch {
	case errors.Is(err, wire.Gone):
		return result, nil
	case errors.Is(err, wire.Unreachable):
		return result, fmt.Errorf("%w; it carries out the kill if it comes back", err)
	}
	return result, err
}

func deliverRules(_ *link.Stream, delivery wire.Delivery) (changed bool, err error) {
	conn, err := findDaemon(wire.Target{Name: delivery.Target.Name}, false)
	if err != nil {
		return false, err
	}
	return ask(conn, delivery.Target.Name, wire.SilentAfter, wire.DeliverRules, delivery)
}

// describeBriefly returns no panes if the daemon is slow to answer, since a kill must not wait for that.
func describeBriefly(name string) (status wire.Status) {
	if conn, err := dialDaemon(name); err == nil {
		status, _ = ask(conn, name, wire.Heartbeat, wire.Describe, link.Empty{})
	}
	return status
}

// watch passes on the news of a daemon and of those that follow it, and returns why there are no more.
func watch(s *link.Stream, target wire.Target) (link.Empty, error) {
	for {
		conn, err := findDaemon(wire.Target{Name: target.Name}, false)
		if errors.Is(err, wire.Gone) {
			if death, _ := places.FindDeath(target.Name); death != nil {
				link.Post(s, wire.News{Status: wire.Status{Name: target.Name, Daemon: death.Daemon, Death: death}})
			}
		}
		if err == nil {
			err = passNews(s, conn, target)
		}
		if !errors.Is(err, link.Lost) || s.Context().Err() != nil {
			return link.Empty{}, err
		}
		if err := afterLoss(target.Name); err != nil && !errors.Is(err, wire.Gone) {
			return link.Empty{}, err
		}
	}
}

func passNews(s *link.Stream, conn *net.UnixConn, target wire.Target) error {
	daemon := link.Dial(conn, link.Options{})
	defer daemon.Close(0)
	daemon.KeepAlive(wire.Heartbeat)
	daemon.LimitSilence(wire.SilentAfter)
	for call := wire.Watch.Open(s.Context(), daemon, target); ; {
		news, err := link.Receive[wire.News](call.Stream)
		if errors.Is(err, link.ErrSilent) {
			return notAnswering(target.Name)
		}
		if err == nil {
			err = link.Send(s, news)
		}
		if err != nil {
			return err
		}
	}
}
