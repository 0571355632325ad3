package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"tethermux/internal/near/collect"
	"tethermux/internal/near/self"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxCollections bounds how often daemons may end just as they are attached to.
const maxCollections = 4

var errNoAnswer = errors.New("no answer within " + wire.StartTimeout.String())

// handshake is what a connection has brought up to a daemon's welcome.
type handshake struct {
	hello   wire.Hello
	welcome wire.Welcome
	// firstView is the view that was asked for with a launch. Its Stream is nil if none was.
	firstView view.Request
	// ended is the lead's status in the last journal that tells of an end, if that is the daemon asked for.
	ended *int
	// loss is the host's account of how the last daemon was lost, such as by a crash.
	loss string
	// killed is set if a parked kill has ended the last workspace.
	killed bool
}

// handshaker takes each new connection as far as a daemon's welcome. It belongs to the goroutine that connects.
type handshaker struct {
	proxy *Proxy
	// id tells the daemon that a new link comes from the proxy that it had.
	id string
	// daemonEnded is set once the daemon's journal came as that of an ended one.
	daemonEnded bool
}

func (hs *handshaker) hello() wire.Hello {
	p := hs.proxy
	own := p.display.own
	hello := wire.Hello{
		Name: p.Folder.Name, Proxy: hs.id, Daemon: p.daemon, Term: os.Getenv("TERM"),
		Rules: p.rules(), Release: self.Release(),
		Viewer: own != nil && (p.Viewer.Backend != nil || p.Viewer.Plain),
		Debug:  p.Debug.GetLevel() != zerolog.Disabled,
	}
	if own != nil {
		hello.Size = own.view.Terminal().Size()
	}
	if p.daemon == "" && p.Launch != nil {
		hello.Launch = &wire.Launch{
			Workspace: relay.NewWorkspaceID(), Spec: *p.Launch, Exclusive: p.Exclusive || p.Detach, Names: p.Names, Restart: p.Restart, Viewed: own != nil,
		}
	}
	return hello
}

// run delivers the parked kills, collects what ended daemons have left, and reads up to a daemon's welcome.
func (hs *handshaker) run(s *session) (h handshake, err error) {
	p := hs.proxy
	defer context.AfterFunc(p.ctx, func() { s.conn.Fail(context.Canceled) })()
	if p.daemon == "" {
		s.conn.LimitSilence(wire.StartTimeout) // The link process answers no ping while a profile runs.
	}
	collector := collect.Collector{Folder: p.store.current(), Gate: p.gate, Notice: p.notifier.Notice}
	h.killed, err = collector.DeliverParked(p.ctx, s.conn)
	h.hello = hs.hello()
	if err == nil {
		err = hs.askToAttach(s, &h)
	}
	for range maxCollections {
		if !errors.Is(err, wire.Uncollected) {
			break
		}
		if err = hs.collectLeftovers(collector, s.conn, &h); err == nil {
			err = hs.askToAttach(s, &h)
		}
	}
	switch {
	case errors.Is(err, wire.Gone) && p.daemon != "":
		p.gate.Vanished(p.daemon, p.workspace, h.loss)
	case errors.Is(err, wire.Gone), err == nil && p.daemon == "":
		collector.NoteVanished(h.welcome.Daemon, h.loss)
	}
	return h, err
}

func (hs *handshaker) askToAttach(s *session, h *handshake) (err error) {
	p := hs.proxy
	deadline := time.AfterFunc(wire.StartTimeout, func() { s.conn.Fail(errNoAnswer) })
	defer deadline.Stop()
	s.conn.Handle(s.handlers()...)
	s.attach = wire.Attach.Open(context.Background(), s.conn, h.hello)
	if launch := h.hello.Launch; launch != nil && launch.Viewed {
		h.firstView = p.display.own.view.Request(s.conn, relay.Lead, true)
	}
	h.welcome, err = link.Receive[wire.Welcome](s.attach.Stream)
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: an end without a welcome", link.ErrProtocol)
	case err != nil:
		return err
	case hs.daemonEnded:
		return fault.New("attach again", "a daemon answered after its end")
	}
	return collect.CheckWelcome(h.welcome)
}

func (hs *handshaker) collectLeftovers(collector collect.Collector, conn *link.Conn, h *handshake) error {
	p := hs.proxy
	found, err := collector.Fetch(p.ctx, conn, wire.Collection{Name: p.Folder.Name, Forget: h.hello.Launch != nil || h.killed})
	if err != nil {
		return err
	}
	h.hello.Collected = true
	h.ended = cmp.Or(found.Ended(p.daemon), h.ended)
	h.loss = cmp.Or(found.Loss, h.loss)
	hs.daemonEnded = hs.daemonEnded || slices.ContainsFunc(found.Journals, func(j collect.Journal) bool { return j.Daemon == p.daemon })
	if !h.killed {
		p.saveScreens(found.Screens, false)
	}
	return nil
}

// saveScreens stores the last screens of a workspace that has ended, unless the user has killed it.
func (p *Proxy) saveScreens(screens []wire.LastScreen, onlyFailed bool) {
	if p.killed.Load() || p.SharedLog != "" { // A temporary workspace's folder goes with it.
		return
	}
	if err := collect.SaveScreens(p.store.current(), screens, onlyFailed); err != nil {
		p.notifier.warnError(err)
	}
}

func (p *Proxy) showScreens() {
	if err := collect.ShowScreens(p.Stderr, p.Folder); err != nil {
		p.notifier.warnError(err)
	}
}
