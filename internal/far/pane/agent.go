package pane

import (
	"bytes"
	"errors"

	"tethermux/internal/shared/keys"
	"tethermux/internal/shared/screen"
)

// maxHeld is the most input that waits for a held keyboard, and is more than anyone types meanwhile.
const maxHeld = 1 << 20

var errHeld = errors.New("the user is answering a prompt in that pane, so nothing was typed")

// Control works a terminal on the user's behalf. It implements agents.Terminal, which has the contract.
type Control struct{ t *Terminal }

// heldKeyboard keeps input from the program while a Control types.
type heldKeyboard struct {
	drops   bool
	waiting []queuedInput
	size    int
}

// inputLocked passes input on to the program, or keeps it while the keyboard is held.
func (t *Terminal) inputLocked(data []byte, from source, taken func(n int)) error {
	t.watchControlKeysLocked(data, from)
	if t.run == nil || t.run.pty == nil {
		return errNoInput
	}
	// A click can choose an option, too.
	isKey := keys.FindAct(data) != keys.NoAct
	if held := t.held; held != nil {
		if held.drops && isKey || held.size+len(data) > maxHeld {
			return errHeld
		}
		held.size += len(data)
		held.waiting = append(held.waiting, queuedInput{bytes.Clone(data), from, taken})
		return nil
	}
	if len(data) > 0 {
		t.agent.Typed(data, from == pressed, isKey)
	}
	if bytes.ContainsAny(data, "\r\n") {
		t.events.Launching(t.id)
		t.folder.note(t.run)
	}
	return t.run.pty.input.write(data, from, taken)
}

// HoldKeyboard implements agents.Terminal.
func (c Control) HoldKeyboard(drop bool) (release func()) {
	t, held := c.t, &heldKeyboard{drops: drop}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held = held
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.held = nil
		for _, in := range held.waiting {
			if err := t.inputLocked(in.data, in.from, in.taken); err != nil && in.taken != nil {
				in.taken(len(in.data))
			}
		}
	}
}

// TypeIf implements agents.Terminal.
func (c Control) TypeIf(keys string, check func(*screen.Screen) error) error {
	t := c.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.run == nil || t.run.pty == nil {
		return errNoInput
	}
	if err := check(t.screen); err != nil {
		return err
	}
	t.watchControlKeysLocked([]byte(keys), typed)
	return t.run.pty.input.write([]byte(keys), typed, nil)
}

// HasUnread implements agents.Terminal.
func (c Control) HasUnread() bool { return c.t.discipline().unread > 0 }

// GivesLines implements agents.Terminal.
func (c Control) GivesLines() bool { return c.t.discipline().canonical }

// Groups implements agents.Terminal.
func (c Control) Groups() (own, foreground int) {
	r := c.t.current()
	if r == nil || r.pty == nil {
		return 0, 0
	}
	return r.child.PID, r.foreground()
}

// Inspect implements agents.Terminal.
func (c Control) Inspect(f func(*screen.Screen)) { c.t.Inspect(f) }

// size is a terminal's columns and rows.
type size struct{ cols, rows int }

// Enlarge implements agents.Terminal.
func (c Control) Enlarge(cols, rows int) (restore func()) {
	t := c.t
	t.mu.Lock()
	defer t.recoverAndUnlock()
	if t.ownSize == nil {
		t.ownSize = &size{}
		t.ownSize.cols, t.ownSize.rows = t.screen.Size()
	}
	cols, rows = max(cols, t.ownSize.cols), max(rows, t.ownSize.rows)
	t.screen.Resize(cols, rows)
	if t.run != nil {
		t.run.resize(cols, rows)
	}
	return c.restoreSize
}

func (c Control) restoreSize() {
	t := c.t
	t.mu.Lock()
	defer t.recoverAndUnlock()
	own := t.ownSize
	t.ownSize = nil
	t.resizeLocked(own.cols, own.rows)
	t.views.repaint(t.screen)
}

// Viewed reports whether any terminal or pipe shows the pane.
func (t *Terminal) Viewed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.views) > 0
}
