package shim

import "tethermux/internal/shared/syncutil"

// hold keeps other calls' keys, respawns and the news of an exit away from the panes that one call has started
// or typed into, while that call has given up its turn for a verdict. It lasts until the call ends or waits for
// anything else, so two calls never wait for each other.
type hold struct{ released chan struct{} }

// holdPane adds a pane to the script's hold, unless another script has it.
func (sc *script) holdPane(t *terminal) {
	if sc.heldByOther(t) {
		return
	}
	if sc.hold == nil {
		sc.hold = &hold{released: make(chan struct{})}
	}
	t.hold = sc.hold
}

func (sc *script) heldByOther(t *terminal) bool {
	return t != nil && t.hold != nil && t.hold != sc.hold && !syncutil.IsClosed(t.hold.released)
}

func (sc *script) releasePanes() {
	if sc.hold != nil {
		close(sc.hold.released)
		sc.hold = nil
	}
}

// takeTurnFor returns with the turn, once no other script holds the terminal that find returns, which may be nil.
// It calls find again after each wait, since a target may then mean another pane.
func (sc *script) takeTurnFor(find func() *terminal) error {
	for {
		if err := sc.takeTurn(); err != nil {
			return err
		}
		t := find()
		if !sc.heldByOther(t) {
			return nil
		}
		if err := sc.await(t.hold.released); err != nil {
			return err
		}
	}
}
