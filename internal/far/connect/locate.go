package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// redialInterval paces the wait for a running daemon to put its socket back.
const redialInterval = 25 * time.Millisecond

func notAnswering(name string) error {
	return wire.Unreachable.Because(fault.New("it may be stopped, or waiting for a disk; its panes are still there, so try again later",
		"the daemon of %s is not answering", name))
}

func notRunning(name string) error {
	return wire.Gone.Because(fault.New("`tethermux attach "+name+"` says how it ended", "%s is no longer running", name))
}

// findDaemon connects to a workspace's daemon. It fails with wire.Gone only if that runs on no node.
// With takesName, a daemon on another node that has long been silent counts as gone.
func findDaemon(target wire.Target, takesName bool) (*net.UnixConn, error) {
	conn, err := dialDaemon(target.Name)
	if errors.Is(err, wire.Gone) {
		err = cmp.Or(onOtherNode(target, takesName), err)
	}
	return conn, err
}

// dialDaemon connects to a workspace's daemon on this node. It fails with wire.Gone only if none
// runs, and waits a while for one whose socket is missing.
func dialDaemon(name string) (*net.UnixConn, error) {
	socket, _, err := places.FindSocket(name)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(wire.AnswerTimeout); time.Now().Before(deadline); time.Sleep(redialInterval) {
		conn, err := sock.Dial(socket)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, syscall.EAGAIN): // its queue of connections is full
			continue
		case !sock.Absent(err):
			return nil, err
		}
		if olderDaemon(name) > 0 {
			return nil, startedByOlder(name)
		}
		markers := places.Markers(name)
		running := slices.IndexFunc(markers, func(s places.FoundMarker) bool { return s.Locked })
		if running < 0 {
			return nil, notRunning(name)
		}
		socket = markers[running].Socket
		sock.AskToRestore(markers[running].PID, "tethermux-host")
	}
	return nil, notAnswering(name)
}

// onOtherNode returns an error if the workspace may run on another node that shares
// this home. One that has long been silent gives way to a new workspace and to a kill, but is never called gone.
func onOtherNode(target wire.Target, takesName bool) error {
	node, _ := os.Hostname()
	for _, s := range places.ReadMarkers(login.OtherNodesStateDirs(), places.Key(target.Name)) {
		hint := fmt.Sprintf("connect to that node, as with `tethermux ssh %s --name %s`", s.Node, s.Name)
		switch {
		case target.Daemon != "" && target.Daemon != s.Daemon:
		case s.Fresh():
			return wire.Unreachable.Because(fault.New(hint+", or choose another --name", "%s runs on %s, and this connection reached %s", s.Name, s.Node, node))
		case !takesName:
			return wire.Unreachable.Because(fault.New(hint+"; if that is gone for good, `tethermux kill "+s.Name+"` forgets it",
				"%s ran on %s, which has given no sign for %s, and this connection reached %s", s.Name, s.Node, time.Since(s.Touched).Round(time.Minute), node))
		}
	}
	return nil
}

// takeDeath says how the last daemon of a name has died, if it has. That is told until forget is set.
func takeDeath(name string, forget bool) *wire.Death {
	places.RemoveLostUploads(name)
	death, files := places.FindDeath(name)
	if forget {
		for _, path := range files {
			os.Remove(path)
		}
	}
	return death
}

// ask makes one call to a daemon, and closes the connection. If the daemon is replaced meanwhile, it asks the next.
func ask[Request, Reply any](conn *net.UnixConn, name string, timeout time.Duration, method link.Method[Request, Reply], request Request) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for err == nil {
		daemon := link.Dial(conn, link.Options{})
		reply, err = method.Call(ctx, daemon, request)
		daemon.Close(0)
		switch {
		case errors.Is(err, link.Cancelled):
			return reply, notAnswering(name)
		case !errors.Is(err, link.Lost):
			return reply, err
		}
		if err = afterLoss(name); err == nil {
			conn, err = dialDaemon(name)
		}
	}
	return reply, err
}

// describe asks the daemon of a name on this node for its status.
func describe(name string) (wire.Status, error) {
	conn, err := dialDaemon(name)
	if err != nil {
		return wire.Status{}, err
	}
	return ask(conn, name, wire.SilentAfter, wire.Describe, link.Empty{})
}
