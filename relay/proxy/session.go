package proxy

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// gateGrace is how long the user waits for a gate whose log is slow, before they are shown what is known so far.
const gateGrace = wire.Heartbeat / 4

// session is one link to the daemon. It is safe for concurrent use.
type session struct {
	proxy *Proxy
	conn  *link.Conn
	// attach is the call that lasts as long as the session.
	attach link.Call[wire.Exit]
	// welcomed is closed once feed and skew are set. skew is how many seconds this machine's clock is ahead of the host's.
	welcomed chan struct{}
	feed     *gate.Feed
	skew     int64
	// followed is closed once follow has returned, and so has ended the proxy if the workspace has ended.
	followed chan struct{}

	// release is the daemon's, once it has been described.
	release atomic.Pointer[wire.Release]

	// rules are those that the daemon has now.
	sendingRules sync.Mutex
	rules        wire.Rules
}

// handlers has all that a host can ask of this machine.
func (s *session) handlers() []link.Handler {
	p := s.proxy
	return []link.Handler{
		afterWelcome(s, wire.Journal, func(stream *link.Stream, _ wire.JournalRequest) (link.Empty, error) {
			return link.Empty{}, s.feed.Serve(stream)
		}),
		afterWelcome(s, wire.OpenURL, func(stream *link.Stream, e wire.Entry) (wire.DeskReply, error) {
			denial, err := s.feed.Desk(stream.Context(), e, p.desk.OpenURL)
			return wire.DeskReply{Error: denial}, err
		}),
		afterWelcome(s, wire.AskVisibility, func(stream *link.Stream, _ link.Empty) (wire.Visibility, error) {
			return p.display.attention.visibility(stream.Context()), nil
		}),
		afterWelcome(s, wire.GiveAlert, func(stream *link.Stream, a wire.Alert) (link.Empty, error) {
			return link.Empty{}, p.alerts.give(stream.Context(), a)
		}),
		afterWelcome(s, wire.Warn, func(_ *link.Stream, text string) (link.Empty, error) {
			p.notifier.warnFromHost(text)
			return link.Empty{}, p.ctx.Err()
		}),
		afterWelcome(s, wire.Copy, func(_ *link.Stream, c wire.Clipboard) (link.Empty, error) {
			p.display.attention.copy(max(c.From, relay.NoSurface), c.Text)
			return link.Empty{}, nil
		}),
	}
}

// afterWelcome holds a call back until the daemon's welcome has been accepted.
func afterWelcome[Request, Reply any](s *session, method link.Method[Request, Reply], serve func(*link.Stream, Request) (Reply, error)) link.Handler {
	return method.Handle(func(stream *link.Stream, request Request) (reply Reply, err error) {
		select {
		case <-s.welcomed:
			return serve(stream, request)
		case <-stream.Context().Done():
			return reply, context.Cause(stream.Context())
		}
	})
}

// follow applies the daemon's updates. It returns nil once the workspace has ended, and otherwise why the session has.
func (s *session) follow() error {
	defer close(s.followed)
	p := s.proxy
	show := sync.OnceFunc(func() {
		p.display.openViews(s)
		p.notifier.showWarnings()
	})
	late := time.AfterFunc(gateGrace, show)
	defer late.Stop()
	caughtUp := sync.OnceFunc(func() {
		show()
		p.caughtUp()
	})
	for {
		update, err := link.Receive[wire.Update](s.attach.Stream)
		if err != nil {
			return s.takeExit()
		}
		known := s.awaitGate(update)
		if known {
			s.apply(update)
			caughtUp()
		}
	}
}

// awaitGate reports whether the gate knows the panes of an update, which it does unless the link ends first.
func (s *session) awaitGate(update wire.Update) bool {
	if update.Preview == nil {
		return s.feed.Await(s.conn.Context(), update.Last)
	}
	s.feed.Preview(update.Preview)
	return true
}

func (s *session) apply(update wire.Update) {
	p := s.proxy
	if !p.permits(relay.MethodFocus) {
		update.Focus = nil
	}
	for i := range update.Panes {
		update.Panes[i].Shift(s.skew)
	}
	p.display.update(update)
	for _, id := range update.Bells {
		p.display.attention.bell(id)
	}
	// Leaving would stop a lead on pipes.
	if update.Detach && p.lead == (terminalLead{p}) && p.permits(relay.MethodDetach) {
		p.detach("detach-client")
	}
}

func (s *session) takeExit() error {
	exit, err := s.attach.Wait()
	if err != nil {
		return err
	}
	s.awaitEntry(exit.Last, wire.AnswerTimeout)
	end := s.proxy.leadEnded(gate.ExitStatus(&exit.Status), "")
	end.screens, end.death = exit.Screens, exit.Death
	s.proxy.finish(end)
	return nil
}

// awaitEntry waits at most so long for the gate to take the entries up to one that a reply has named.
func (s *session) awaitEntry(last uint64, limit time.Duration) {
	ctx, cancel := context.WithTimeout(s.proxy.ctx, limit)
	defer cancel()
	s.feed.Await(ctx, last)
}

// describe asks the daemon for the workspace's status, and returns it once the gate knows its panes.
func (s *session) describe(ctx context.Context) (wire.Status, error) {
	status, err := wire.Describe.Call(ctx, s.conn, link.Empty{})
	if err == nil {
		status.Localize()
		s.release.Store(new(status.Release))
		s.awaitEntry(status.Last, gateGrace)
	}
	return status, err
}

// sendRules brings the daemon's rules up to date. It does nothing on a nil session, since the next hello has them.
func (s *session) sendRules() {
	if s == nil {
		return
	}
	p := s.proxy
	s.sendingRules.Lock()
	defer s.sendingRules.Unlock()
	rules := p.rules()
	if reflect.DeepEqual(rules, s.rules) {
		return
	}
	ctx, cancel := context.WithTimeout(p.ctx, wire.DeadAfter)
	defer cancel()
	position, err := wire.SetRules.Call(ctx, s.conn, rules)
	if err != nil {
		if p.ctx.Err() == nil {
			s.conn.Fail(err)
		}
		return
	}
	s.tookRules(rules)
	p.workers.Go(func() { s.feed.Confirm(p.ctx, rules.Policy, position.Last) })
}

// tookRules notes the rules that the daemon follows, also for the connections that come after this proxy.
func (s *session) tookRules(rules wire.Rules) {
	s.rules = rules
	s.proxy.store.update(func(w *state.Workspace) { w.RulesSum = client.RulesSum(rules) })
}

// findLostPanes asks the host for its panes, after the gate has missed entries that may have opened or closed some.
func (s *session) findLostPanes() {
	p := s.proxy
	status, err := s.describe(p.ctx)
	if err != nil || !s.feed.Await(p.ctx, status.Last) {
		return
	}
	s.feed.Reconcile(status, func() {
		p.display.update(wire.Update{Panes: status.Panes})
		p.store.savePanesSoon(p.status)
	})
}

// answering reports whether the link works, as far as can be told without asking. It is false for a nil session.
func (s *session) answering() bool { return s != nil && s.conn.Silence() < wire.SilentAfter }
