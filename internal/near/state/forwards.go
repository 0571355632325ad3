package state

import (
	"net"
	"slices"

	"tethermux/internal/shared/wire"
)

// AddForwards stores forwards for later attaches. Each replaces one from the same port.
func (w *Workspace) AddForwards(forwards ...wire.Forward) {
	for _, f := range forwards {
		w.RemoveForwards(f)
		w.Forwards = append(w.Forwards, f)
	}
}

// RemoveForwards forgets the forwards from these ports.
func (w *Workspace) RemoveForwards(forwards ...wire.Forward) {
	for _, f := range forwards {
		w.Forwards = slices.DeleteFunc(w.Forwards, func(stored wire.Forward) bool { return stored.Near.Port == f.Near.Port })
	}
}

// ReturningForwards returns the stored forwards as the next attach starts them. All are on the
// loopback, since this machine may be on another network by then.
func (w *Workspace) ReturningForwards() []wire.Forward {
	forwards := slices.Clone(w.Forwards)
	for i, f := range forwards {
		if !net.ParseIP(f.Near.Host).IsLoopback() {
			forwards[i].Near.Host = wire.Loopback
		}
	}
	return forwards
}
