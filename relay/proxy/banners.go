package proxy

import (
	"fmt"
	"os"
	"slices"
	"time"

	"tethermux/internal/near/cells"
	"tethermux/internal/near/view"
)

// How long a hint and a warning cover the top of the lead's terminal.
const (
	hintDuration    = 2500 * time.Millisecond
	warningDuration = 5 * time.Second
)

// banners draws the proxy's own words over the local panes. The display's lock guards it.
type banners struct {
	d *display
	// outage is the banner while there is no link.
	outage string
}

func (b *banners) hasScreen() bool { return b.d.own != nil && b.d.own.view.Terminal().HasScreen() }

func (b *banners) hasKeyboard() bool {
	d := b.d
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.ContainsFunc(d.localPanesLocked(), func(local *localPane) bool { return local.view.Terminal().HasKeyboard() })
}

func (b *banners) flashWarnings(warnings []string) {
	d := b.d
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, cells.Wrap("tethermux: "+warning, max(d.own.view.Terminal().Size().Cols-2, 20))...)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	b.flashLocked(warningDuration, lines...)
}

// flashLocked covers the top of the lead's terminal for a while.
func (b *banners) flashLocked(duration time.Duration, lines ...string) {
	if locals := b.d.localPanesLocked(); len(locals) > 0 {
		b.flashOnLocked(locals[0], duration, lines...)
	}
}

func (b *banners) flashOnLocked(local *localPane, duration time.Duration, lines ...string) {
	d := b.d
	if !d.liveLocked() || d.plain.listing {
		return
	}
	local.view.Flash(view.Flash{Lines: lines, Duration: duration, Ended: func() { d.repaint(local) }})
}

// showOutage covers the top of every local pane until the next link.
func (b *banners) showOutage(line string) {
	d := b.d
	d.mu.Lock()
	defer d.mu.Unlock()
	b.outage = line
	for _, local := range d.localPanesLocked() {
		local.view.Banner(line)
	}
}

// releaseForPrompt returns the lead's terminal in its normal modes, or else the process's own.
func (b *banners) releaseForPrompt() (tty *os.File, restore func(), err error) {
	d := b.d
	d.mu.Lock()
	locals := d.localPanesLocked()
	inUse := d.attached && len(locals) > 0 && locals[0].view.Terminal().HasKeyboard()
	d.mu.Unlock()
	if !inUse {
		tty, err = os.OpenFile("/dev/tty", os.O_RDWR, 0)
		if err != nil {
			err = fmt.Errorf("there is no terminal to ask on: %w", err)
		}
		return tty, func() {}, err
	}
	local := locals[0]
	local.release()
	tty, err = local.view.Terminal().Prompt()
	if err == nil {
		fmt.Fprintln(tty)
	}
	return tty, func() {
		local.acquire()
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.panes[local.pane] != nil {
			d.watchLocked(local)
		}
	}, err
}

func (b *banners) live() bool { return b.d.live() }
