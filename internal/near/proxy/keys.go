package proxy

import (
	"fmt"
	"slices"
	"time"

	"tethermux/internal/shared/wire"
)

// command carries out the key that followed the prefix, and reports whether it knew it.
func (p *proxy) command(key rune) bool {
	if key == 'd' {
		p.detach("the detach key")
		return true
	}
	if !p.Viewer.Plain {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	panes := p.described()
	at := slices.IndexFunc(panes, func(pane *pane) bool { return pane.ID == p.own.surface })
	switch {
	case key == 'l':
		p.list()
		p.workers.Go(p.freshenList)
		return true
	case key == 'n':
		at++
	case key == 'p':
		at = max(at, 0) + len(panes) - 1
	case key >= '0' && key <= '9' && int(key-'0') < len(panes):
		at = int(key - '0')
	case key >= '0' && key <= '9':
		p.own.seat.Alert()
		return true
	default:
		return false
	}
	if len(panes) > 0 && p.live() {
		p.switchTo(panes[at%len(panes)])
	}
	return true
}

// keyDropped is called for a key that reached no pane.
func (p *proxy) keyDropped() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.link == nil:
		p.hurry()
	case p.listing:
		p.fillOwn()
	}
}

// prefix names the key that starts a command.
func (p *proxy) prefix() string { return "Ctrl-" + string(rune(p.Settings.Viewer.DetachKey|0x40)) }

// introducePlain tells once how to reach other panes. It needs the lock.
func (p *proxy) introducePlain() {
	if !p.introduced {
		p.introduced = true
		p.flash(briefly, fmt.Sprintf("There is more than one pane: %[1]s n shows the next, %[1]s l lists them", p.prefix()))
	}
}

// list covers the proxy's terminal with the panes, until a key is pressed. It needs the lock.
func (p *proxy) list() {
	if !p.live() {
		return
	}
	p.unwatch(p.own)
	p.listing = true
	lines := []string{fmt.Sprintf("%s: %s then a digit, n or p shows a pane, d detaches; any other key returns", p.Folder.Name, p.prefix())}
	for i, pane := range p.described() {
		mark, digit := " ", " "
		if pane.ID == p.own.surface {
			mark = "*"
		} else if pane.rang {
			mark = "!"
		}
		if i < 10 {
			digit = fmt.Sprint(i)
		}
		lines = append(lines, fmt.Sprintf("%s%s %-5s %-14s %-12s %s", digit, mark, pane.ID, activity(pane.Pane), pane.Command, pane.Title))
	}
	p.own.seat.Banner(lines...)
}

// freshenList asks the host when each pane last wrote, which it does not tell unasked.
func (p *proxy) freshenList() {
	status, ok := p.farStatus()
	p.mu.Lock()
	defer p.mu.Unlock()
	if ok && p.listing {
		p.refresh(status.Panes)
		p.list()
	}
}

func (p *proxy) farStatus() (wire.Status, bool) {
	answer, ok := p.ask(wire.Frame{Kind: wire.KindStatus})
	status, err := wire.ParseFar[wire.Status](answer, maxUpdate)
	return status, ok && err == nil
}

func activity(p wire.Pane) string {
	idle := time.Since(time.Unix(max(p.Active, p.Started), 0))
	switch {
	case p.Dead:
		return fmt.Sprintf("exited %d", p.Status)
	case idle < 3*time.Second:
		return "active"
	}
	return "idle " + idle.Round(time.Second).String()
}
