package state

import (
	"slices"

	"tethermux/internal/shared/wire"
)

// AddForwards stores forwards for later attaches. Each replaces one from the same address.
func (w *Workspace) AddForwards(forwards ...wire.Forward) {
	for _, f := range forwards {
		w.RemoveForwards(f)
		w.Forwards = append(w.Forwards, f)
	}
}

// RemoveForwards forgets the forwards from these addresses.
func (w *Workspace) RemoveForwards(forwards ...wire.Forward) {
	for _, f := range forwards {
		w.Forwards = slices.DeleteFunc(w.Forwards, func(stored wire.Forward) bool { return stored.Near == f.Near })
	}
}
