package pane

import (
	"sync"

	"tethermux/internal/far/saved"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// inputCount is how much of one near terminal's input a pane has had.
type inputCount struct {
	terminal uint64

	mu   sync.Mutex
	seen link.Position
}

func (c *inputCount) archive(a *archive.Archive) {
	archive.Int(a, &c.terminal, (*uint64)(&c.seen))
}

// Keyboard passes one view's input to a pane, less what an earlier view has brought.
// It is not safe for concurrent use.
type Keyboard struct {
	terminal *Terminal
	count    *inputCount
	offset   uint64
}

// Keyboard starts a view's input. It reports whether input that near has given up never arrived.
func (t *Terminal) Keyboard(start wire.InputStart) (k *Keyboard, lost bool) {
	t.mu.Lock()
	if t.inputCount == nil || t.inputCount.terminal != start.Terminal || start.Terminal == 0 {
		t.inputCount = &inputCount{terminal: start.Terminal}
	}
	count := t.inputCount
	t.mu.Unlock()

	count.mu.Lock()
	defer count.mu.Unlock()
	lost = start.Skipped && count.seen < link.Position(start.Offset)
	count.seen = max(count.seen, link.Position(start.Offset))
	return &Keyboard{terminal: t, count: count, offset: start.Offset}, lost
}

// Press is Terminal.Press for the next bytes of the view.
func (k *Keyboard) Press(keys []byte, taken func(n int)) {
	k.count.mu.Lock()
	defer k.count.mu.Unlock()
	fresh := k.count.seen.Fresh(&k.offset, keys)
	taken(len(keys) - len(fresh))
	if len(fresh) > 0 {
		k.terminal.saver.store.Write(saved.Archived(keysKey, k.count.archive)) // The next daemon must not type any of them again.
		k.terminal.Press(fresh, taken)
	}
}
