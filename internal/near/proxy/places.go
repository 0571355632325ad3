package proxy

import (
	"fmt"
	"sync"
	"syscall"

	"tethermux/authz"
	"tethermux/internal/near/bridge"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// place is a local terminal that shows a surface: the proxy's own, or that of a guest, which is a bridge.
type place struct {
	seat *bridge.View
	// The proxy's lock guards surface and stream.
	surface relay.SurfaceID
	stream  uint32
	// dismissed has a guest's exit status, once it is to leave.
	dismissed chan int

	// turn orders the taking and leaving of the terminal, and guards vacated.
	turn    sync.Mutex
	vacated bool
}

func (pl *place) dismiss(status int) {
	select {
	case pl.dismissed <- status:
	default:
	}
}

// leave gives the terminal back until sit.
func (pl *place) leave() {
	pl.turn.Lock()
	defer pl.turn.Unlock()
	if !pl.vacated {
		pl.seat.Release(false)
	}
}

func (pl *place) sit() {
	pl.turn.Lock()
	defer pl.turn.Unlock()
	if !pl.vacated {
		pl.seat.Acquire()
	}
}

// vacate gives the terminal back for good.
func (pl *place) vacate(patient bool) {
	pl.turn.Lock()
	defer pl.turn.Unlock()
	pl.vacated = true
	pl.seat.Release(patient)
	pl.seat.Terminal().Close()
}

func (p *proxy) newPlace(in, out int, id relay.SurfaceID, options bridge.Options) (*place, error) {
	terminal, err := bridge.OpenTerminal(in, out)
	if err != nil {
		return nil, fmt.Errorf("open the terminal: %w", err)
	}
	options.Clipboard, options.Prefix = p.Settings.Policy.Clipboard == authz.ClipboardWrite, p.Settings.Viewer.DetachKey
	options.Command, options.Dropped, options.Traits = p.command, p.keyDropped, p.learn
	return &place{seat: bridge.NewView(terminal, options), surface: id, dismissed: make(chan int, 1)}, nil
}

// furnish sets up the proxy's own terminal and the viewer. Neither is touched before the host has answered.
func (p *proxy) furnish() (err error) {
	lost := func() { p.finish(ending{status: 128 + int(syscall.SIGHUP), reason: "the terminal closed"}) }
	if p.own, err = p.newPlace(int(p.Stdin.Fd()), int(p.Stdout.Fd()), relay.Lead, bridge.Options{Lead: true, Lost: lost}); err == nil {
		p.driver = viewer.Start(p.Viewer.Backend, p.warn)
	}
	return err
}

// learn passes on what the terminal has said of itself.
func (p *proxy) learn(traits screen.Traits) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.traits = &traits; p.link != nil {
		p.link.Conn.Send(wire.Message(wire.KindTraits, 0, traits))
	}
}

// places returns the terminals that show panes, the lead's first. It needs the lock.
func (p *proxy) places() []*place {
	var places []*place
	if p.own != nil && !p.enclosed {
		places = append(places, p.own)
	}
	for _, pane := range p.described() {
		if pane.guest != nil {
			places = append(places, pane.guest)
		}
	}
	return places
}

// watch opens a fresh view on a place, which repaints it. It needs the lock.
func (p *proxy) watch(pl *place) {
	if !p.live() || pl == p.own && p.enclosed {
		return
	}
	if p.unwatch(pl); pl == p.own {
		p.listing = false
	}
	pl.stream = p.nextStream()
	p.views[pl.stream] = pl
	request := pl.seat.Request(&p.link.Link, pl.surface)
	p.link.Conn.Send(wire.Message(wire.KindOpen, pl.stream, request))
	pl.seat.Watch(&p.link.Link, pl.stream, request)
}

// unwatch needs the lock.
func (p *proxy) unwatch(pl *place) {
	delete(p.views, pl.stream)
	pl.seat.Unwatch()
}

// enclose hands the proxy's terminal to a private multiplexer, if the viewer is one. It needs the lock.
func (p *proxy) enclose() {
	enclosure, ok := p.Viewer.Backend.(viewer.Enclosure)
	if !ok || p.wasEnclosed {
		return
	}
	lead, err := p.keeper.ledger.Bridge(p.own.surface)
	if err != nil {
		return // the lead has closed, and its successor comes here again
	}
	p.enclosed, p.wasEnclosed = true, true
	p.unwatch(p.own)
	p.workers.Go(func() {
		p.own.seat.Blank()
		p.own.leave()
		err := enclosure.Enter(p.ctx, lead.Argv())
		p.mu.Lock()
		left := err == nil && p.firstLive() != nil
		p.mu.Unlock()
		if left || p.ctx.Err() != nil {
			p.detach("the private tmux was left")
			return
		}
		p.own.sit()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.enclosed = false
		if p.fillOwn(); err != nil {
			p.queueWarning(explain(err))
		}
	})
}

// clearStage sends the guests away, closes the viewer and restores the proxy's terminal.
func (p *proxy) clearStage(end ending) {
	p.mu.Lock()
	for _, pane := range p.panes {
		if pane.guest != nil {
			pane.guest.dismiss(0)
		}
	}
	p.mu.Unlock()
	p.driver.Close()
	if p.own == nil {
		return
	}
	vacated := make(chan struct{})
	go func() {
		defer close(vacated)
		p.own.vacate(end.over)
	}()
	// A pipe's reader may take any time over the lead's last words, but a signal still ends the wait.
	for {
		select {
		case <-vacated:
			return
		case sig := <-p.Signals:
			if sig != syscall.SIGWINCH {
				p.own.seat.Terminal().Release()
				return
			}
		}
	}
}
