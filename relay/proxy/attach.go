package proxy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/client"
	"tethermux/internal/near/state"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// connect keeps a link up until the proxy ends.
func (p *Proxy) connect() {
	conn, err := p.connector.first(p.ctx)
	for err == nil {
		h, cause := p.serve(conn)
		if p.ctx.Err() != nil {
			return
		}
		if end, final := p.endingFor(conn, h, cause); final {
			p.finish(end)
			return
		}
		if errors.Is(cause, wire.Unreachable) {
			p.notifier.dialFailed(cause)
		}
		conn, err = p.redial()
	}
	if syncutil.IsClosed(p.welcomed) && p.ctx.Err() == nil {
		p.notifier.warn(p.lead.farewell())
	}
	p.finish(ending{status: StatusUnreachable, err: err, reason: "cannot reconnect"})
}

func (p *Proxy) redial() (*link.Conn, error) {
	if p.Launch == nil || !p.Launch.Headless {
		return p.connector.redial(p.ctx)
	}
	ctx, cancel := context.WithTimeout(p.ctx, wire.ResumeTimeout) // A host keeps a headless lead no longer.
	defer cancel()
	conn, err := p.connector.redial(ctx)
	if err != nil && ctx.Err() != nil {
		err = client.OutcomeUnknown(p.Target, link.ErrSilent, "the host stops a headless claude that is left alone")
	}
	return conn, err
}

// serve runs one link until it or the proxy ends. In the second case the link stays open for shutDown.
func (p *Proxy) serve(conn *link.Conn) (handshake, error) {
	s := &session{proxy: p, conn: conn, welcomed: make(chan struct{}), followed: make(chan struct{})}
	h, err := p.handshaker.run(s)
	if err == nil {
		err = p.startSession(s, h)
	}
	if err != nil {
		if !errors.Is(err, wire.Misnamed) { // That connection serves the next name.
			conn.Fail(err)
		}
		return h, err
	}
	ended := make(chan error, 1)
	p.workers.Go(func() { ended <- s.follow() })
	select {
	case err = <-ended:
	case <-p.ctx.Done():
	}
	if p.ctx.Err() != nil {
		return h, p.ctx.Err()
	}
	p.dropSession(s, err)
	return h, err
}

// startSession makes a welcomed link the current one.
func (p *Proxy) startSession(s *session, h handshake) error {
	hello, welcome := h.hello, h.welcome
	first := hello.Daemon == ""
	switch {
	case !first && (welcome.Daemon != hello.Daemon || welcome.Workspace != p.workspace || welcome.Created),
		welcome.Created && (hello.Launch == nil || welcome.Workspace != hello.Launch.Workspace),
		!welcome.Created && !welcome.Restarted && hello.Launch != nil && hello.Launch.Exclusive:
		return fmt.Errorf("%w: another workspace answered than was asked for", link.ErrProtocol)
	case first:
		if err := p.begin(h); err != nil {
			return err
		}
	}
	p.Debug.Debug().Str("daemon", welcome.Daemon).Bool("created", welcome.Created).Msg("welcomed")
	s.conn.LimitSilence(wire.DeadAfter)
	s.conn.Ping()
	s.tookRules(hello.Rules)
	s.skew = wire.Skew(welcome.Now)
	s.feed = p.gate.Attach(s.conn, welcome, hello.Rules.Policy, func() { go s.findLostPanes() })
	p.connector.session.Store(s)
	p.notifier.connected()
	if !welcome.Created { // The host opens the first view only for a workspace that it has just started.
		h.firstView = view.Request{}
	}
	p.display.attach(s, h.firstView)
	p.lead.attach(s.conn)
	close(s.welcomed)
	if welcome.Restarted {
		p.gate.Record(audit.Record{Event: audit.Decision, Decision: audit.Allow, Caller: audit.User, Method: audit.MethodResume})
	}
	p.applyRoute(first)
	if first {
		close(p.welcomed)
		p.control.serve()
	}
	if first && p.WatchConfig {
		p.workers.Go(p.watchConfig)
	}
	p.workers.Go(s.sendRules) // The config may have been saved since the hello.
	return nil
}

// begin takes the workspace's name on this machine, at the first welcome.
func (p *Proxy) begin(h handshake) error {
	if err := p.control.listen(); err != nil {
		return err
	}
	welcome := h.welcome
	p.daemon = welcome.Daemon
	p.workspace = welcome.Workspace
	p.gate.Begin(welcome)
	var replaced bool
	var firstSight bool
	p.store.update(func(w *state.Workspace) {
		if welcome.Created || welcome.Restarted {
			w.Lead = p.Lead
		} else if w.Daemon != welcome.Daemon {
			w.Lead = nil
		}
		replaced = w.Daemon != "" && w.Daemon != welcome.Daemon
		if replaced {
			w.End()
		}
		w.SetTarget(p.Target)
		w.Config = p.ConfigFile
		w.Account = fault.Short(welcome.Account)
		w.Daemon = welcome.Daemon
		w.AheadKey = welcome.AheadKey[:min(len(welcome.AheadKey), wire.AheadKeySize)]
		w.ID = welcome.Workspace
		w.Seen = time.Now()
		firstSight = !w.Shown && p.display.banners.hasScreen()
		w.Shown = w.Shown || firstSight
	})
	if firstSight {
		hintAtDetach(p.display)
	}
	p.noteLead(h)
	switch name := p.Folder.Name; {
	case h.ended != nil:
		p.notifier.warn("the last " + endedWhileDetached(name, *h.ended))
	case h.loss != "":
		p.notifier.warn("the last " + name + " " + h.loss)
	case replaced && welcome.Created && !h.killed:
		p.notifier.warn("the last " + name + " is gone: its daemon no longer ran, as after a reboot")
	case !welcome.Created && !welcome.Restarted && p.Unused != "":
		p.notifier.warn(p.Unused)
	}
	for _, warning := range welcome.Warnings {
		p.notifier.warnFromHost(warning)
	}
	return nil
}

func (p *Proxy) dropSession(s *session, cause error) {
	p.Debug.Debug().Err(cause).Msg("link ended")
	s.conn.Fail(cause)
	p.connector.session.Store(nil)
	p.display.dropSession()
	p.trimmer.Note(footprint.SetupWork)
	if !errors.Is(cause, link.ErrProtocol) {
		p.connector.backoff = wire.Backoff{}
	}
	if errors.Is(cause, link.Lost) {
		p.gate.Note(audit.Drop, relay.NoSurface, fault.Text(cause.Error()))
		p.store.savePanesSoon(p.status)
		p.notifier.disconnected(fault.Text(cause.Error()))
	}
}

// caughtUp follows the first update of each link, once the panes are shown.
func (p *Proxy) caughtUp() {
	if p.Detach {
		p.finish(ending{reason: "--detach", message: p.Folder.Name + " is running; `tethermux attach " + p.Folder.Name + "` shows it"})
		return
	}
	p.focusOnce.Do(func() {
		if p.Focus == nil {
			return
		}
		if err := p.goTo(*p.Focus); err != nil {
			p.notifier.warnError(err)
		}
	})
	p.store.savePanesSoon(p.status)
}

// applyRoute acts on what the dial of a new link has learned.
func (p *Proxy) applyRoute(first bool) {
	route := p.connector.dialer.Route()
	if first {
		for _, warning := range route.Warnings {
			p.notifier.warnError(warning)
		}
	}
	p.workers.Go(func() {
		if stored := p.Folder.LoadOrEmpty(); stored.Target.Attended != route.Attended {
			p.store.update(func(w *state.Workspace) { w.Target.Attended = route.Attended })
		}
		if first && !p.Detach {
			ports{p}.start(route.Forwards)
		}
	})
}
