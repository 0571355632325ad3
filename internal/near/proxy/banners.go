package proxy

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// How long a hint and a warning cover the top of the lead's terminal.
const (
	hintDuration    = 2500 * time.Millisecond
	warningDuration = 5 * time.Second
)

func (d *display) hasScreen() bool { return d.own != nil && d.own.view.Terminal().HasScreen() }

func (d *display) hasKeyboard() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.ContainsFunc(d.localPanesLocked(), func(local *localPane) bool { return local.view.Terminal().HasKeyboard() })
}

func (d *display) flashWarnings(warnings []string) {
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, wrap("tethermux: "+warning, d.own.view.Terminal().Size().Cols-2)...)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.flashLocked(warningDuration, lines...)
}

func wrap(text string, width int) (lines []string) {
	for rest := []rune(text); len(rest) > 0; {
		n := min(len(rest), max(width, 20))
		for cut := n; n < len(rest) && cut > n/2; cut-- {
			if rest[cut-1] == ' ' {
				n = cut
				break
			}
		}
		lines = append(lines, string(rest[:n]))
		rest = rest[n:]
	}
	return lines
}

// flashLocked covers the top of the lead's terminal for a while.
func (d *display) flashLocked(duration time.Duration, lines ...string) {
	if locals := d.localPanesLocked(); len(locals) > 0 {
		d.flashOnLocked(locals[0], duration, lines...)
	}
}

func (d *display) flashOnLocked(local *localPane, duration time.Duration, lines ...string) {
	if !d.liveLocked() || d.listing {
		return
	}
	local.view.Flash(duration, func() { d.repaint(local) }, lines...)
}

// showOutage covers the top of every local pane until the next link.
func (d *display) showOutage(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outage = line
	for _, local := range d.localPanesLocked() {
		local.view.Banner(line)
	}
}

// releaseForPrompt returns the lead's terminal in its normal modes, or else the process's own.
func (d *display) releaseForPrompt() (tty *os.File, restore func(), err error) {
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
