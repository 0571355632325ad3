package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/bridge"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxUnsent is far above what credit lets wait for a host that reads.
	maxUnsent = 64 << 20
	// ackDelay gathers entries, so that one sync covers many.
	ackDelay = 200 * time.Millisecond
	// maxWarnings is more than a host has to say.
	maxWarnings = 8
)

var errSlept = errors.New("this machine was asleep")

// hostLink is one connection to the daemon. The proxy's lock guards its other fields.
type hostLink struct {
	bridge.Link
	born time.Time
	gone chan struct{}

	// caughtUp is set once the daemon has told all that happened before this link.
	caughtUp bool
	acking   bool
	// answers holds who waits for the answer on each stream.
	answers map[uint32]chan wire.Frame
}

func (p *proxy) hello(intent wire.Intent) wire.Hello {
	hello := wire.Hello{
		Version: wire.Version, Intent: intent, Name: p.Folder.Name, Proxy: p.id, Term: os.Getenv("TERM"),
		Rules:  wire.Rules{Policy: p.Settings.Policy, Redact: p.Settings.Audit.Redact, Reads: p.Settings.Audit.Reads},
		Viewer: p.own != nil && (p.Viewer.Backend != nil || p.Viewer.Plain),
	}
	if stored, err := p.Folder.Load(); err == nil {
		hello.Kills = stored.Parked
	}
	if p.own != nil {
		hello.Size = p.own.seat.Terminal().Size()
	}
	switch {
	case isClosed(p.welcomed):
		hello.Daemon = p.keeper.daemon
	case p.Launch != nil:
		hello.Launch = &wire.Launch{Workspace: p.minted, Spec: *p.Launch, Exclusive: p.Exclusive || p.Detach}
		if p.own != nil {
			view := p.own.seat.Request(&bridge.Link{}, relay.Lead)
			hello.Launch.View = &view
		}
	}
	return hello
}

// serve runs one link until it ends.
func (p *proxy) serve(stream io.ReadWriteCloser) (g greeting, welcomed bool, err error) {
	conn := wire.NewConn(stream)
	conn.LimitBacklog(maxUnsent)
	hello := p.hello(wire.IntentAttach)
	if hello.Daemon == "" {
		conn.Watch(firstAnswer)
	} else {
		conn.Watch(wire.DeadAfter)
	}
	keep := context.AfterFunc(p.ctx, func() { conn.Fail(context.Canceled) })
	welcome, g, err := p.greet(conn, hello)
	l := &hostLink{Link: bridge.Link{Conn: conn}, born: time.Now(), gone: make(chan struct{}), answers: map[uint32]chan wire.Frame{}}
	if keep(); err == nil {
		conn.Watch(wire.DeadAfter)
		p.workers.Go(func() { p.beat(l) })
		err = p.adopt(l, hello, welcome, g)
	}
	if err != nil {
		close(l.gone)
		conn.Fail(err)
		return g, false, err
	}
	for err == nil {
		var f wire.Frame
		if f, err = conn.Recv(); err == nil {
			err = p.handle(l, f)
		}
	}
	p.Debug.Debug().Err(err).Msg("link ended")
	p.dropped(l, err)
	return g, true, err
}

// beat pings until the link is gone.
func (p *proxy) beat(l *hostLink) {
	ticker := time.NewTicker(wire.Heartbeat)
	defer ticker.Stop()
	for last := time.Now(); ; {
		l.Conn.SendNumber(wire.KindPing, 0, uint64(time.Since(l.born)), nil)
		select {
		case <-l.gone:
			return
		case now := <-ticker.C:
			if slept(last, now) > wire.DeadAfter { // the daemon has given this link up
				l.Conn.Fail(errSlept)
			}
			last = now
		}
	}
}

// adopt makes a welcomed link the current one.
func (p *proxy) adopt(l *hostLink, hello wire.Hello, welcome wire.Welcome, g greeting) error {
	first := hello.Daemon == ""
	switch {
	case !first && (welcome.Daemon != hello.Daemon || welcome.Workspace != p.keeper.workspace || welcome.Created),
		welcome.Created && (hello.Launch == nil || welcome.Workspace != p.minted),
		!welcome.Created && hello.Launch != nil && hello.Launch.Exclusive:
		return fmt.Errorf("%w: another workspace answered than was asked for", wire.ErrProtocol)
	case first:
		if err := p.begin(welcome, g); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.end != nil {
		return context.Canceled
	}
	p.Debug.Debug().Str("daemon", welcome.Daemon).Bool("created", welcome.Created).Msg("welcomed")
	p.link, p.trouble = l, ""
	detail := ""
	if welcome.Created {
		detail = audit.Created
	}
	p.keeper.note(audit.Connect, relay.NoSurface, detail)
	for _, id := range p.keeper.quarantine() {
		l.Conn.Send(wire.Frame{Kind: wire.KindQuarantine, Stream: uint32(id)})
	}
	if p.traits != nil {
		l.Conn.Send(wire.Message(wire.KindTraits, 0, *p.traits))
	}
	if p.pipes != nil {
		if p.pipes.Attach(l.Conn); p.stopped {
			l.Conn.Send(wire.Frame{Kind: wire.KindStop})
		}
	}
	if welcome.Created && p.own != nil {
		p.own.stream, p.views[wire.FirstView] = wire.FirstView, p.own
		p.own.seat.Watch(&l.Link, wire.FirstView, *hello.Launch.View)
	}
	if first {
		if p.own != nil {
			p.own.seat.Acquire()
			p.own.seat.Probe()
		}
		close(p.welcomed)
	}
	return nil
}

// begin takes the workspace's name on this machine, at the first welcome.
func (p *proxy) begin(welcome wire.Welcome, g greeting) error {
	listener, err := p.takeSocket()
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.end != nil {
		return errors.Join(context.Canceled, listener.Close())
	}
	p.listener = listener
	p.workers.Go(func() { p.accept(listener) })
	if welcome.Created {
		welcome.Held = []wire.Holding{{Surface: relay.Lead, Maker: relay.NoSurface, Run: 1}}
	}
	p.keeper = newKeeper(p.records, p.Settings.Policy, welcome, p.near())
	if welcome.Created {
		err = p.records.open()
	} else {
		err = p.keeper.resume()
	}
	for _, h := range welcome.Held {
		if p.keeper.ledger.Holds(h.Surface) {
			p.pane(h.Surface).due = true
		}
	}
	var vanished bool
	p.save(func(w *state.Workspace) {
		if vanished = w.Daemon != "" && w.Daemon != welcome.Daemon; vanished {
			w.End()
		}
		w.SetTarget(p.Target)
		w.Config, w.Daemon, w.ID, w.Seen = p.ConfigFile, welcome.Daemon, welcome.Workspace, time.Now()
	})
	name := p.Folder.Name
	switch {
	case err != nil:
		p.warnUnrecorded(err)
	case p.records.log.Torn():
		p.queueWarning("the audit log ended in a torn line, as after a crash; it was removed, and the log says so")
	}
	switch {
	case g.ended != nil:
		p.queueWarning("the last " + endedAway(name, *g.ended))
	case vanished && welcome.Created && len(g.answers) == 0:
		p.queueWarning("the last " + name + " is gone: its daemon no longer ran, as after a reboot; this is a new one")
	case !welcome.Created && p.Unused != "":
		p.queueWarning(p.Unused)
	}
	for _, warning := range welcome.Warnings[:min(len(welcome.Warnings), maxWarnings)] {
		p.queueWarning(p.Target.Host() + ": " + fault.Text(warning))
	}
	return nil
}

// handle takes one frame from the daemon. An error ends the link.
func (p *proxy) handle(l *hostLink, f wire.Frame) error {
	switch f.Kind {
	case wire.KindOutput, wire.KindRestart, wire.KindCredit:
		p.mu.Lock()
		place := p.views[f.Stream]
		p.mu.Unlock()
		if place == nil {
			return nil
		}
		return place.seat.Handle(f)
	case wire.KindPong:
		sent, _, err := f.Number()
		l.Measured(time.Since(l.born) - time.Duration(sent))
		return err
	case wire.KindPipeData, wire.KindPipeAck:
		if p.pipes == nil {
			return nil
		}
		return p.pipes.Handle(f)
	case wire.KindRefusal:
		return refused(f)
	default:
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.end != nil {
			return nil
		}
		return p.handleLocked(l, f)
	}
}

func (p *proxy) handleLocked(l *hostLink, f wire.Frame) error {
	switch f.Kind {
	case wire.KindEntry:
		return p.enter(l, f)
	case wire.KindUpdate:
		update, err := wire.ParseFar[wire.Update](f, maxUpdate)
		if err == nil {
			p.update(update)
		}
		return err
	case wire.KindCaughtUp:
		p.catchUp(l)
	case wire.KindBell:
		p.bell(f.Surface())
	case wire.KindClipboard:
		p.copy(f.Payload)
	case wire.KindDetach:
		if p.pipes == nil && p.permits(relay.MethodDetach) {
			p.finishLocked(ending{reason: "detach-client", words: p.leftRunning()})
		}
	case wire.KindDone, wire.KindStatus:
		if answer := l.answers[f.Stream]; answer != nil && len(f.Payload) <= maxUpdate {
			delete(l.answers, f.Stream)
			answer <- wire.Frame{Kind: f.Kind, Payload: append([]byte(nil), f.Payload...)}
		}
	case wire.KindExit:
		exit, err := wire.ParseFar[wire.Exit](f, maxUpdate)
		if err == nil {
			p.finishLocked(ending{status: exitStatus(&exit.Status), over: true})
		}
		return err
	default: // a later release's
	}
	return nil
}

// enter puts an entry through the gate, and has the viewer follow.
func (p *proxy) enter(l *hostLink, f wire.Frame) error {
	e, err := wire.ParseEntry(f)
	if err != nil {
		return err
	}
	result, err := p.keeper.take(e)
	if result.verdict != nil {
		l.Conn.Send(wire.Message(wire.KindVerdict, 0, *result.verdict))
	}
	if result.barred != relay.NoSurface {
		l.Conn.Send(wire.Frame{Kind: wire.KindQuarantine, Stream: uint32(result.barred)})
		p.remove(result.barred, 0)
		p.queueWarning(fmt.Sprintf("a pane that the host started against the policy is quarantined; see `tethermux ls` and `tethermux audit %s --denied`", p.Folder.Name))
	}
	if result.fresh {
		p.follow(e)
	}
	if !l.acking {
		l.acking = true
		time.AfterFunc(ackDelay, func() { p.acknowledge(l) })
	}
	return err
}

// acknowledge lets the daemon forget what is on disk here. The sync does not hold up the gate.
func (p *proxy) acknowledge(l *hostLink) {
	p.mu.Lock()
	number, err := p.keeper.applied, p.records.flush()
	log := p.records.log
	if l.acking = err != nil && p.link == l && p.end == nil; l.acking {
		time.AfterFunc(wire.Heartbeat, func() { p.acknowledge(l) })
		p.warnUnrecorded(err)
	}
	p.mu.Unlock()
	if err == nil && log.Sync() == nil {
		l.Conn.SendNumber(wire.KindAck, 0, number, nil)
	}
}

// ask sends the daemon a frame and waits for its answer. It reports false if there is no link to get one on.
func (p *proxy) ask(question wire.Frame) (wire.Frame, bool) {
	answer := make(chan wire.Frame, 1)
	p.mu.Lock()
	l := p.link
	if l != nil {
		question.Stream = p.nextStream()
		l.answers[question.Stream] = answer
		l.Conn.Send(question)
	}
	p.mu.Unlock()
	if l == nil {
		return wire.Frame{}, false
	}
	select {
	case f := <-answer:
		return f, true
	case <-l.gone:
	case <-p.ctx.Done():
	}
	return wire.Frame{}, false
}
