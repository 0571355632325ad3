package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/bridge"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxUnsent is far above what credit lets wait for a host that reads.
	maxUnsent = 64 << 20
	// headlessTimeout is longer than a host keeps a headless process for its proxy.
	headlessTimeout = time.Minute
)

// connect keeps a link up until the proxy ends.
func (p *Proxy) connect() {
	stream, err := p.connector.dialer.Dial(p.ctx)
	for err == nil {
		greeted, cause := p.serve(stream)
		if p.ctx.Err() != nil {
			return
		}
		if end, final := p.endingFor(greeted, cause); final {
			p.finish(end)
			return
		}
		if refusedAs(cause, wire.ReasonUnreachable) {
			p.notifier.dialFailed(cause)
		}
		stream, err = p.redial()
	}
	if syncutil.IsClosed(p.welcomed) && p.ctx.Err() == nil {
		p.notifier.warn(p.lead.farewell())
	}
	p.finish(ending{status: statusUnreachable, err: err, reason: "cannot reconnect"})
}

func (p *Proxy) redial() (io.ReadWriteCloser, error) {
	if p.Launch == nil || !p.Launch.Headless {
		return p.connector.redial(p.ctx)
	}
	ctx, cancel := context.WithTimeout(p.ctx, headlessTimeout)
	defer cancel()
	stream, err := p.connector.redial(ctx)
	if err != nil && ctx.Err() != nil {
		err = p.outcomeUnknown(wire.ErrSilent, "the host stops a headless claude that is left alone")
	}
	return stream, err
}

func (p *Proxy) hello(intent wire.Intent) wire.Hello {
	own := p.display.own
	hello := wire.Hello{
		Version: wire.Version, Intent: intent, Name: p.Folder.Name, Proxy: p.id, Daemon: p.daemon, Term: os.Getenv("TERM"),
		Rules:  p.rules(),
		Viewer: own != nil && (p.Viewer.Backend != nil || p.Viewer.Plain),
		Paced:  true,
		Debug:  p.Debug.GetLevel() != zerolog.Disabled,
	}
	if stored, err := p.Folder.Load(); err == nil {
		hello.Kills = stored.Parked
	}
	if own != nil {
		hello.Size = own.view.Terminal().Size()
	}
	if p.daemon == "" && p.Launch != nil {
		hello.Launch = &wire.Launch{Workspace: relay.NewWorkspaceID(), Spec: *p.Launch, Exclusive: p.Exclusive || p.Detach, Names: p.Names, Restart: p.Restart}
		if own != nil {
			hello.Launch.View = new(own.view.Request(&bridge.Link{}, relay.Lead))
		}
	}
	return hello
}

// serve runs one link until it or the proxy ends. In the second case the link stays open for shutDown.
func (p *Proxy) serve(stream io.ReadWriteCloser) (greeting, error) {
	conn := wire.NewConn(stream)
	conn.LimitBacklog(maxUnsent)
	hello := p.hello(wire.IntentAttach)
	g, err := p.greet(conn, hello)
	if err != nil {
		conn.Fail(err)
		return g, err
	}
	conn.Watch(wire.DeadAfter)
	l := newLink(conn, g.welcome.Features)
	l.helloPolicy = hello.Rules.Policy
	l.rules = hello.Rules
	p.workers.Go(l.heartbeat)
	if err := p.attachLink(l, hello, g); err != nil {
		close(l.gone)
		conn.Fail(err)
		return g, err
	}
	var cause error
	p.workers.Go(func() {
		defer close(l.gone)
		cause = p.readFrames(l)
	})
	select {
	case <-l.gone:
	case <-p.ctx.Done():
	}
	if p.ctx.Err() != nil {
		return g, p.ctx.Err()
	}
	p.dropLink(l, cause)
	return g, cause
}

// attachLink makes a welcomed link the current one.
func (p *Proxy) attachLink(l *link, hello wire.Hello, g greeting) error {
	welcome := g.welcome
	first := hello.Daemon == ""
	switch {
	case !first && (welcome.Daemon != hello.Daemon || welcome.Workspace != p.workspace || welcome.Created),
		welcome.Created && (hello.Launch == nil || welcome.Workspace != hello.Launch.Workspace),
		!welcome.Created && !g.restarted && hello.Launch != nil && hello.Launch.Exclusive:
		return fmt.Errorf("%w: another workspace answered than was asked for", wire.ErrProtocol)
	case first:
		if err := p.begin(g); err != nil {
			return err
		}
	}
	p.Debug.Debug().Str("daemon", welcome.Daemon).Bool("created", welcome.Created).Msg("welcomed")
	l.feed = p.gate.Attach(l.Conn, welcome)
	p.connector.link.Store(l)
	p.notifier.connected()
	var firstView *wire.Open
	if welcome.Created {
		firstView = hello.Launch.View
	}
	l.startFlow(g.took)
	p.display.attach(l, firstView)
	p.lead.attach(l)
	p.applyRoute(first)
	if first {
		close(p.welcomed)
		p.control.serve()
	}
	if first && p.WatchConfig {
		p.workers.Go(p.watchConfig)
	}
	p.workers.Go(func() { p.sendRules(l) }) // the config may have been saved since the hello
	return nil
}

// begin takes the workspace's name on this machine, at the first welcome.
func (p *Proxy) begin(g greeting) error {
	if err := p.control.listen(); err != nil {
		return err
	}
	welcome := g.welcome
	p.daemon = welcome.Daemon
	p.workspace = welcome.Workspace
	p.gate.Begin(welcome)
	var replaced bool
	p.store.update(func(w *state.Workspace) {
		if welcome.Created || g.restarted {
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
		w.ID = welcome.Workspace
		w.Seen = time.Now()
	})
	p.noteLead(g)
	switch name := p.Folder.Name; {
	case g.ended != nil:
		p.notifier.warn("the last " + endedWhileDetached(name, *g.ended))
	case g.loss != "":
		p.notifier.warn("the last " + name + " " + g.loss + "; this is a new one")
	case replaced && welcome.Created && len(g.answers) == 0:
		p.notifier.warn("the last " + name + " is gone: its daemon no longer ran, as after a reboot; this is a new one")
	case !welcome.Created && !g.restarted && p.Unused != "":
		p.notifier.warn(p.Unused)
	}
	for _, warning := range welcome.Warnings {
		p.notifier.warnFromHost(warning)
	}
	return nil
}

func (p *Proxy) dropLink(l *link, cause error) {
	p.Debug.Debug().Err(cause).Msg("link ended")
	l.Conn.Fail(cause)
	l.Lose()
	p.connector.link.Store(nil)
	p.display.dropLink()
	if !errors.Is(cause, wire.ErrProtocol) {
		p.connector.backoff = firstBackoff
	}
	if _, final := errors.AsType[refusal](cause); !final {
		p.gate.Note(audit.Drop, relay.NoSurface, describeDrop(cause))
		p.store.savePanesSoon(p.status)
		p.notifier.disconnected(describeDrop(cause))
	}
}

// applyRoute acts on what the dial of a new link has learned.
func (p *Proxy) applyRoute(first bool) {
	route := p.route()
	if first {
		for _, warning := range route.Warnings {
			p.notifier.warnError(warning)
		}
	}
	p.workers.Go(func() {
		if stored, _ := p.Folder.Load(); stored.Target.Attended != route.Attended {
			p.store.update(func(w *state.Workspace) { w.Target.Attended = route.Attended })
		}
		if first && !p.Detach {
			p.startForwards(route.Forwards)
		}
	})
}
