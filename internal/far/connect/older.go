package connect

import (
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// A workspace that an older release started speaks another protocol. It is listed, keeps its name, and can be killed.

func startedByOlder(name string) error {
	return wire.Older.Because(fault.New("finish its work with that release, or end it with `tethermux kill "+name+"`",
		"%s was started by an older release of tethermux, and is left running", name))
}

// olderDaemon returns the process of such a workspace, or 0.
func olderDaemon(name string) int {
	socket, err := places.Socket(name)
	if err != nil {
		return 0
	}
	for _, m := range places.ReadMarkers(login.StateDirs(), places.Key(name)) {
		if m.Locked && m.Socket == places.OlderSocket(m.Socket) {
			return m.PID
		}
	}
	return listenerOf(places.OlderSocket(socket)) // The first release wrote no marker.
}

func listenerOf(socket string) (pid int) {
	if conn, err := sock.Dial(socket); err == nil {
		defer conn.Close()
		pid, _ = sock.Peer(conn)
	}
	return pid
}

// killOlder ends such a workspace in order, as SIGTERM does, and waits until it has written its journal.
func killOlder(order wire.KillRequest) (wire.KillResult, error) {
	for _, m := range places.ReadMarkers(login.StateDirs(), places.Key(order.Name)) {
		if m.Locked && order.Daemon != "" && m.Daemon != order.Daemon {
			return wire.KillResult{Void: true}, nil
		}
	}
	if order.Surface != relay.NoSurface {
		return wire.KillResult{}, startedByOlder(order.Name)
	}
	if pid := olderDaemon(order.Name); pid > 0 {
		_ = syscall.Kill(pid, syscall.SIGTERM) // It may have ended just now.
	}
	for deadline := time.Now().Add(wire.KillTimeout); olderDaemon(order.Name) > 0; time.Sleep(redialInterval) {
		if time.Now().After(deadline) {
			return wire.KillResult{}, notAnswering(order.Name)
		}
	}
	return wire.KillResult{}, nil
}
