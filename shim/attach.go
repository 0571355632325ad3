package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// SetViewer says that the user's terminal has attached or changed, or with nil that it has gone. It does not wait for a change.
func (s *Server) SetViewer(terminal *shimapi.Client) {
	s.lock.Lock()
	defer s.lock.Unlock()
	viewer, hook := s.clients.viewer, "client-resized"
	switch {
	case terminal == nil && viewer == nil, terminal != nil && viewer != nil && *terminal == viewer.Client:
		return
	case terminal == nil:
		hook = "client-detached"
		s.clients.viewer = nil
		s.clients.dismiss(viewer, "")
	case viewer == nil:
		hook = "client-attached"
		viewer = &client{Client: *terminal, pid: os.Getpid(), created: time.Now(), caller: relay.NoSurface, showing: relay.NoSurface}
		s.clients.viewer = viewer
		if session := cmp.Or(s.model.Session(0), s.model.Latest()); session != nil {
			s.clients.add(viewer, session)
		}
	default:
		resized := viewer.Cols != terminal.Cols || viewer.Rows != terminal.Rows
		viewer.Client = *terminal
		if !resized {
			return
		}
	}
	// Hooks need a turn, which the caller must not wait for.
	_ = s.newScript(s.ctx, shimapi.Invocation{Caller: relay.Lead}).inBackground(func(sc *script) error { // fails only once closed or at the limit
		if sc.takeTurn() == nil && viewer.session.Alive() {
			if w := viewer.session.Current.Window; viewer == s.clients.viewer && len(w.Panes) == 1 {
				fitWindow(w, viewer)
			}
			s.notifyClient(hook, viewer)
		}
		return nil
	})
}

func (s *Server) notifyClient(hook string, c *client) {
	s.model.Notify(workspace.Event{Hook: hook, Session: c.session, Client: c.name()})
}

func (s *Server) detachClient(c *client) {
	if c == s.clients.viewer {
		s.host.DetachViewer()
		return
	}
	s.clients.dismiss(c, fmt.Sprintf("detached (from session %s)", c.session.Name))
	s.notifyClient("client-detached", c)
}

// fitWindow gives a window the size of a client, unless resize-window has fixed it.
func fitWindow(w *workspace.Window, c *client) {
	if c.Cols > 0 && c.Rows > 0 && w.Options.String("window-size") != "manual" {
		w.Fit(c.Cols, c.Rows)
	}
}

// bestClient returns the script's own client, else the newest, or nil.
func (sc *script) bestClient(session *workspace.Session) *client {
	return cmp.Or(sc.attached, sc.server.clients.newest(session))
}

// onTerminalOf reports whether the script's client reads the terminal of this pane.
func (sc *script) onTerminalOf(p *workspace.Pane) bool {
	tty := sc.inv.Console.Describe().TTY
	return tty != "" && sc.server.terminals.running(p) && sc.server.terminals.of(p).Info().TTY == tty
}

func (sc *script) canAttach() error {
	switch {
	case sc.control != nil:
	case sc.inv.Console == nil:
		return errors.New("open terminal failed: not a terminal")
	case environ.Get(sc.inv.Env, "TMUX") != "" && slices.ContainsFunc(sc.server.model.Panes(), sc.onTerminalOf):
		return errors.New("sessions should be nested with care, unset $TMUX to force")
	}
	return nil
}

// attachClient makes the script's terminal a client of a session. It is shown once the script has ended.
func (sc *script) attachClient(session *workspace.Session, flags clientFlags) {
	s := sc.server
	if sc.attached == nil {
		sc.attached = sc.newClient()
		s.clients.add(sc.attached, session)
		defer s.notifyClient("client-attached", sc.attached)
	}
	sc.attached.switchTo(session)
	s.setFlags(sc.attached, flags)
	s.notifyClient("client-session-changed", sc.attached)
}

func (sc *script) newClient() *client {
	c := &client{pid: sc.inv.PID, caller: sc.inv.Caller, created: time.Now(), showing: relay.NoSurface, control: sc.control}
	if sc.inv.Console != nil {
		c.Client = sc.inv.Console.Describe()
	}
	if c.control != nil {
		// It has no size until refresh-client -C.
		c.Client = shimapi.Client{TTY: c.TTY, Term: environ.Get(sc.inv.Env, "TERM")}
		c.interrupt = c.control.cancel
		sc.server.startPolling()
	}
	return c
}

// show keeps the active pane of the client's session on its terminal, until it detaches or the session ends.
func (sc *script) show() (err error) {
	c := sc.attached
	for c.exitMessage == "" && err == nil {
		if sc.mustMove() {
			return sc.move(&movedCall{client: c})
		}
		sc.movably(func() { err = sc.showFront(c) })
	}
	sc.leave()
	if !errors.Is(err, shimapi.ErrDetached) {
		sc.report(err)
	}
	sc.print("[" + cmp.Or(c.exitMessage, "server exited") + "]")
	return nil
}

// leave detaches the script's client, unless a command has done so.
func (sc *script) leave() {
	sc.ctx = sc.server.ctx // the client may have gone, and its hooks must still run
	c := sc.attached
	if c.exitMessage != "" {
		return
	}
	err := sc.takeTurn()
	if err == nil && c.exitMessage == "" { // a command may have detached it during that wait
		sc.server.detachClient(c)
	}
}

// front returns what a client's terminal should show: its popup, else its session's active pane.
func (s *Server) front(c *client) relay.SurfaceID {
	if p := s.popups.newest(func(p *popup) bool { return p.client == c }); p != nil {
		return p.id
	}
	return c.session.Current.Window.Active.ID
}

func (sc *script) showFront(c *client) (err error) {
	s := sc.server
	c.showing = s.front(c)
	if pane := s.model.Pane(c.showing); pane != nil {
		if sc.onTerminalOf(pane) {
			return errors.New("a pane cannot be shown inside itself")
		}
		// The pane went back to the viewer's size when a terminal last stopped showing it.
		if _, asks := s.clients.sizeFor(c, pane.Window); asks {
			s.terminals.of(pane).Impose(pane.Cols, pane.Rows)
		}
	}
	ctx, cancel := context.WithCancel(sc.ctx)
	defer cancel()
	c.interrupt = cancel
	if sc.inv.EndInput != nil {
		defer context.AfterFunc(s.servers.moving, cancel)()
	}
	showing := shimapi.Showing{
		Pane: c.showing, ReadOnly: c.flags.readOnly, ReportFocus: s.model.ServerOptions.On("focus-events"),
		Keys:    func(input []byte) ([]byte, bool) { return s.takeKeys(c, input) },
		Resized: func(cols, rows int) { s.clientResized(c, cols, rows) },
	}
	sc.wait(func() { err = sc.inv.Console.Show(ctx, showing) })
	switch {
	case sc.ctx.Err() != nil:
		return shimapi.ErrDetached
	case ctx.Err() != nil, err == nil && s.terminals[showing.Pane] == nil:
		return nil
	}
	return cmp.Or(err, shimapi.ErrDetached)
}
