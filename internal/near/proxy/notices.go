package proxy

import (
	"fmt"
	"os"
	"slices"
	"time"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
)

const (
	// How long a hint and a warning cover the top of the lead's terminal.
	briefly   = 2500 * time.Millisecond
	warningly = 5 * time.Second
	// maxKept bounds the warnings of one run.
	maxKept = 32
	// maxWarning is a few lines of a terminal.
	maxWarning = 600
	// progressing is how long a dial's notice shows that it is getting on.
	progressing = 3 * time.Second
)

// notices is what the proxy has to tell the user. The proxy's lock guards it.
type notices struct {
	// warnings up to shown have been on screen; those in covered went away with a repainting.
	warnings, covered []string
	shown             int
	// trouble says why there is no link.
	trouble string
	repaint *time.Timer
	// introduced is set once the keys of the plain viewer have been told.
	introduced bool
	// lent is set while a dial has the terminal, and noticed is when one last showed progress.
	lent    bool
	noticed time.Time
}

func explain(err error) string {
	if hint := fault.Hint(err); hint != "" {
		return err.Error() + "; " + hint
	}
	return err.Error()
}

func (p *proxy) print(line string) { fmt.Fprintln(p.Stderr, "tethermux:", fault.Text(line)) }

// warn tells the user of something that does not stop the workspace.
func (p *proxy) warn(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queueWarning(explain(err))
}

// queueWarning needs the lock, as do the methods below.
func (p *proxy) queueWarning(text string) {
	text = viewer.Cut(text, maxWarning)
	if len(p.warnings) < maxKept && !slices.Contains(p.warnings, text) {
		p.Debug.Warn().Msg(text)
		p.warnings = append(p.warnings, text)
		p.showWarnings()
	}
}

func (p *proxy) warnUnrecorded(err error) {
	p.queueWarning("the audit log cannot be written, so the team can start no pane: " + err.Error())
}

func (p *proxy) showWarnings() {
	fresh := p.warnings[p.shown:]
	if len(fresh) == 0 || !p.live() {
		return
	}
	p.shown = len(p.warnings)
	if p.own == nil || !p.own.seat.Terminal().HasScreen() {
		for _, warning := range fresh {
			p.print(warning)
		}
		return
	}
	p.covered = append(p.covered, fresh...)
	var lines []string
	for _, warning := range fresh {
		lines = append(lines, wrap("tethermux: "+warning, p.own.seat.Terminal().Size().Cols-2)...)
	}
	// The painting of a view that was just opened would wipe it.
	time.AfterFunc(takeoverDelay+2*p.link.RTT(), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.flash(warningly, lines...)
	})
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
		lines, rest = append(lines, string(rest[:n])), rest[n:]
	}
	return lines
}

// flash covers the top of the lead's terminal for a while.
func (p *proxy) flash(lasting time.Duration, lines ...string) {
	places := p.places()
	if len(places) == 0 || !p.live() || p.listing {
		return
	}
	place := places[0]
	place.seat.Banner(lines...)
	if p.repaint != nil {
		p.repaint.Stop()
	}
	p.repaint = time.AfterFunc(lasting, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.views[place.stream] == place {
			p.watch(place)
		}
	})
}

// outage says in every pane that the link is down.
func (p *proxy) outage(reason string) {
	first := p.trouble == ""
	p.trouble = reason
	if p.lent || p.end != nil {
		return
	}
	if first && (p.own == nil || !p.own.seat.Terminal().HasScreen()) {
		p.print(fmt.Sprintf("disconnected from %s (%s); reconnecting", p.Target.Host(), reason))
	}
	for _, place := range p.places() {
		place.seat.Banner(p.outageLine())
	}
}

func (p *proxy) outageLine() string {
	return fmt.Sprintf("disconnected, reconnecting to %s; a key retries, %s d detaches (%s)", p.Target.Host(), p.prefix(), p.trouble)
}

// repeatWarnings leaves on the restored terminal what was only flashed, or not shown at all.
func (p *proxy) repeatWarnings() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, warning := range slices.Concat(p.covered, p.warnings[p.shown:]) {
		p.print(warning)
	}
}

func (p *proxy) dialIsBusy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lent || time.Since(p.noticed) < progressing
}

// console is the lead's terminal, as a dial sees it.
type console struct{ *proxy }

// Notice implements link.Console.
func (c console) Notice(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noticed = time.Now()
	switch {
	case c.link != nil || c.end != nil:
	case c.own != nil && isClosed(c.welcomed):
		c.outage(fault.Text(line))
	default:
		c.print(line)
	}
}

// Borrow implements link.Console.
func (c console) Borrow() (*os.File, func(), error) {
	c.mu.Lock()
	places := c.places()
	seated := isClosed(c.welcomed) && len(places) > 0 && places[0].seat.Terminal().HasKeyboard()
	c.lent = true
	c.mu.Unlock()
	if !seated {
		tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
		if err != nil {
			c.takeBack(nil)
			return nil, nil, fmt.Errorf("there is no terminal to ask on: %w", err)
		}
		return tty, func() { tty.Close(); c.takeBack(nil) }, nil
	}
	place := places[0]
	place.leave()
	tty, err := place.seat.Terminal().Prompt()
	if err != nil {
		c.takeBack(place)
		return nil, nil, err
	}
	fmt.Fprintln(tty)
	return tty, func() { tty.Close(); c.takeBack(place) }, nil
}

func (c console) takeBack(place *place) {
	if place != nil {
		place.sit()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lent = false
	if place != nil && c.panes[place.surface] != nil {
		c.watch(place)
	}
}
