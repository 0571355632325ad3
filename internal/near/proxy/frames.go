package proxy

import (
	"time"

	"tethermux/internal/near/gate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// gateGrace is how long the views of a new link wait for the gate to check its journal.
const gateGrace = 500 * time.Millisecond

// frameHandler takes a frame whose payload is valid only during the call. An error ends the link.
// It runs on the link's reader, so every pane's output waits for it.
type frameHandler func(l *link, f wire.Frame) error

// frameHandlers has what a daemon may send, besides the mux's frames. Other kinds are a later release's, and are skipped.
func (p *Proxy) frameHandlers() map[wire.Kind]frameHandler {
	return map[wire.Kind]frameHandler{
		wire.KindOutput:      (*link).handleView,
		wire.KindRestart:     (*link).handleView,
		wire.KindCredit:      (*link).handleView,
		wire.KindInputLost:   (*link).handleView,
		wire.KindReceipt:     (*link).returnReceipt,
		wire.KindSight:       always(func(l *link, _ wire.Frame) { p.display.tellSight(l) }),
		wire.KindPong:        (*link).handlePong,
		wire.KindDone:        (*link).handleAnswer,
		wire.KindStatus:      (*link).handleAnswer,
		wire.KindRefusal:     func(_ *link, f wire.Frame) error { return parseRefusal(f) },
		wire.KindEntry:       always(func(l *link, f wire.Frame) { l.feed.Entry(f) }),
		wire.KindHeld:        always(func(l *link, f wire.Frame) { l.feed.Held(f) }),
		wire.KindUpdate:      afterEntries(p.handleUpdate),
		wire.KindBell:        afterEntries(always(func(_ *link, f wire.Frame) { p.display.bell(f.Surface()) })),
		wire.KindCaughtUp:    always(p.handleCaughtUp),
		wire.KindClipboard:   always(func(_ *link, f wire.Frame) { p.display.copy(max(f.Surface()-1, relay.NoSurface), f.Payload) }),
		wire.KindWarning:     always(func(_ *link, f wire.Frame) { p.notifier.warnFromHost(string(f.Payload)) }),
		wire.KindDetach:      always(p.handleDetach),
		wire.KindDeskRequest: always(p.handleDeskRequest),
		wire.KindLastScreen:  p.lastScreens.handle,
		wire.KindExit:        p.handleExit,
		wire.KindPipeData:    p.handlePipe,
		wire.KindPipeAck:     p.handlePipe,
	}
}

// always makes a handler of a function that cannot fail.
func always(handle func(*link, wire.Frame)) frameHandler {
	return func(l *link, f wire.Frame) error {
		handle(l, f)
		return nil
	}
}

// afterEntries moves a handler to the gate's goroutine, where it sees the panes that earlier entries granted.
func afterEntries(handle frameHandler) frameHandler {
	return always(func(l *link, f wire.Frame) {
		l.feed.InOrder(f, func(f wire.Frame) error { return handle(l, f) })
	})
}

func (p *Proxy) readFrames(l *link) error {
	handlers := p.frameHandlers()
	defer l.mux.Close()
	var inflater wire.Inflater
	for {
		f, err := l.Conn.Recv()
		p.trimmer.Note(len(f.Payload))
		if err == nil {
			f, err = inflater.Open(f)
		}
		if handle := handlers[f.Kind]; err == nil && handle != nil {
			err = handle(l, f)
		} else if f.Kind.IsStream() && err == nil {
			err = l.mux.Handle(f)
		}
		if err != nil {
			return err
		}
	}
}

func (p *Proxy) handleUpdate(_ *link, f wire.Frame) error {
	update, err := wire.ParseFar[wire.Update](f, maxUpdate)
	if err != nil {
		return err
	}
	if !p.permits(relay.MethodFocus) {
		update.Focus = nil
	}
	p.alerter.Observe(update.Panes, update.Closed, p.informed.Load())
	p.display.update(update)
	return nil
}

func (p *Proxy) handleCaughtUp(l *link, f wire.Frame) {
	if l.caughtUp.Swap(true) {
		return
	}
	if p.Detach {
		p.finish(ending{reason: "--detach", message: p.Folder.Name + " is running; `tethermux attach " + p.Folder.Name + "` shows it"})
		return
	}
	show := func() {
		p.display.openViews(l)
		p.notifier.showWarnings()
	}
	late := time.AfterFunc(gateGrace, show)
	l.feed.InOrder(f, func(wire.Frame) error {
		late.Stop()
		l.feed.CaughtUp(l.helloPolicy)
		show()
		informed := p.informed.Swap(true)
		if !informed && p.Focus != nil {
			if err := p.display.goTo(*p.Focus); err != nil {
				p.notifier.warnError(p.explainMissing(*p.Focus, err))
			}
		}
		p.store.savePanesSoon(p.status)
		return nil
	})
}

func (p *Proxy) handlePipe(_ *link, f wire.Frame) error { return p.lead.handle(f) }

// handleDetach ignores the request if the lead is on pipes, since leaving would stop it.
func (p *Proxy) handleDetach(*link, wire.Frame) {
	if p.lead == (terminalLead{p}) && p.permits(relay.MethodDetach) {
		p.detach("detach-client")
	}
}

func (p *Proxy) handleExit(_ *link, f wire.Frame) error {
	exit, err := wire.ParseFar[wire.Exit](f, maxUpdate)
	if err == nil {
		p.finish(p.leadEnded(gate.ExitStatus(&exit.Status), ""))
	}
	return err
}
