package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxWelcome is far above what the largest workspace needs.
	maxWelcome = 1 << 20
	// greetTimeout leaves a login profile time to run before a new workspace starts.
	greetTimeout = 30 * time.Second
)

var errNoAnswer = errors.New("no answer within " + greetTimeout.String())

// refusal is the host's reason for ending a link.
type refusal struct{ wire.Refusal }

func (r refusal) Error() string { return cmp.Or(fault.Text(r.Message), "the host refused the link") }

func parseRefusal(f wire.Frame) error {
	reason, err := wire.ParseFar[wire.Refusal](f, maxWelcome)
	if err != nil {
		return err
	}
	reason.Message = fault.Cut(reason.Message, maxWarning)
	reason.Hint = fault.Cut(reason.Hint, maxWarning)
	return refusal{reason}
}

func refusedAs(err error, reason wire.Reason) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.Reason == reason
}

func parseWelcome(f wire.Frame) (wire.Welcome, error) {
	welcome, err := wire.ParseFar[wire.Welcome](f, maxWelcome)
	switch {
	case err != nil:
		return welcome, err
	case !welcome.Workspace.Valid() || !relay.WorkspaceID(welcome.Daemon).Valid():
		return welcome, fmt.Errorf("%w: a malformed id", wire.ErrProtocol)
	case welcome.Version < 1 || welcome.Version > wire.Version:
		return welcome, refusal{wire.Refusal{
			Reason: wire.ReasonFailed, Hint: "upgrade tethermux",
			Message: fmt.Sprintf("the workspace speaks protocol %d, and this release knows up to %d", welcome.Version, wire.Version),
		}}
	}
	return welcome, nil
}

// greeting is the part of a link up to a daemon's welcome: kills, and the journals of ended daemons.
type greeting struct {
	welcome wire.Welcome
	// answers has one text for each of Hello.Kills that was answered.
	answers []string
	// ended is the lead's status in the last journal that tells of an end, if that is the daemon asked for.
	ended *int
	// loss is the host's account of how the last daemon was lost, such as by a crash.
	loss string
	// restarted is set if the launch took the place of a failed lead.
	restarted bool
	// took is the time from the hello to the welcome.
	took time.Duration
}

func (g greeting) lastKillVoid() bool {
	return len(g.answers) > 0 && g.answers[len(g.answers)-1] == wire.KillVoid
}

// greet says hello, and reads up to the daemon's welcome. A refusal is returned as an error.
func (p *Proxy) greet(conn *wire.Conn, hello wire.Hello) (g greeting, err error) {
	defer context.AfterFunc(p.ctx, func() { conn.Fail(context.Canceled) })()
	defer p.saveScreens(false)
	// Frames that answer nothing count against silence, but not against this.
	deadline := time.AfterFunc(greetTimeout, func() { conn.Fail(errNoAnswer) })
	defer deadline.Stop()
	if hello.Daemon == "" {
		conn.Watch(greetTimeout)
	} else {
		conn.Watch(wire.DeadAfter)
	}
	asked := time.Now()
	conn.Send(wire.Message(wire.KindHello, 0, hello))
	for err == nil {
		var f wire.Frame
		f, err = conn.Recv()
		switch {
		case err != nil:
		case f.Kind == wire.KindWelcome && p.daemonEnded:
			err = fault.New("attach again", "%w: a daemon answered after its end", wire.ErrProtocol) // a hint makes it final
		case f.Kind == wire.KindWelcome:
			g.took = time.Since(asked)
			p.lastScreens.unwanted.Store(false) // a parked kill was for an earlier daemon
			g.welcome, err = parseWelcome(f)
			if err == nil && p.daemon == "" {
				p.noteVanished(g.welcome.Daemon, g.loss)
			}
			return g, err
		case f.Kind == wire.KindRefusal:
			err = parseRefusal(f)
			if refusedAs(err, wire.ReasonGone) || hello.Intent == wire.IntentCollect && g.lastKillVoid() {
				p.noteVanished("", g.loss)
			}
		case f.Kind == wire.KindDone && len(g.answers) < len(hello.Kills):
			done := hello.Kills[len(g.answers)]
			g.answers = append(g.answers, farText(string(f.Payload)))
			if done.Surface == relay.NoSurface {
				p.lastScreens.unwanted.Store(true)
			}
			p.store.update(func(w *state.Workspace) {
				w.Parked = slices.DeleteFunc(w.Parked, func(k wire.Kill) bool { return k == done })
			})
			deadline.Reset(greetTimeout)
		case f.Kind == wire.KindLastScreen:
			err = p.lastScreens.handle(nil, f)
		case f.Kind == wire.KindRestartLead:
			g.restarted = hello.Launch != nil && hello.Launch.Restart
		case f.Kind == wire.KindLoss:
			g.loss = farText(string(f.Payload))
		case f.Kind == wire.KindRemains:
			deadline.Stop() // a long journal may take any time, as long as it keeps coming
			err = p.collect(conn, f, &g)
			deadline.Reset(greetTimeout)
		}
	}
	return g, err
}

// collect records the journal that follows a KindRemains frame.
func (p *Proxy) collect(conn *wire.Conn, header wire.Frame, g *greeting) error {
	welcome, err := parseWelcome(header)
	if err != nil {
		return err
	}
	notice := time.AfterFunc(2*time.Second, func() { p.notifier.Notice("fetching the journal of a workspace that has ended") })
	defer notice.Stop()
	ended, err := p.gate.Collect(p.ctx, conn, welcome)
	if err == nil && (p.daemon == "" || p.daemon == welcome.Daemon) {
		g.ended = cmp.Or(ended, g.ended)
	}
	if welcome.Daemon == p.daemon {
		p.daemonEnded = true
	}
	return err
}

// noteVanished records the end of the daemon that had the name here, unless it is the one that runs.
func (p *Proxy) noteVanished(running, why string) {
	if p.daemon != "" {
		p.gate.Vanished(p.daemon, p.workspace, why)
	} else if stored, err := p.Folder.Load(); err == nil && stored.Daemon != "" && stored.Daemon != running {
		p.gate.Vanished(stored.Daemon, stored.ID, why)
	}
}
