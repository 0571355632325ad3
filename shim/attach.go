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
		viewer = &client{Client: *terminal, pid: os.Getpid(), created: time.Now()}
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
	if c.Cols > 0 && c.Rows > 0 && (w.Cols != c.Cols || w.Rows != c.Rows) && w.Options.String("window-size") != "manual" {
		w.Resize(c.Cols, c.Rows)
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
	case sc.inv.Console == nil:
		return errors.New("open terminal failed: not a terminal")
	case environ.Get(sc.inv.Env, "TMUX") != "" && slices.ContainsFunc(sc.server.model.Panes(), sc.onTerminalOf):
		return errors.New("sessions should be nested with care, unset $TMUX to force")
	}
	return nil
}

// attachClient makes the script's terminal a client of a session. It is shown once the script has ended.
func (sc *script) attachClient(session *workspace.Session) {
	if sc.attached == nil {
		sc.attached = &client{Client: sc.inv.Console.Describe(), pid: sc.inv.PID, created: time.Now()}
		sc.server.clients.add(sc.attached, session)
		defer sc.server.notifyClient("client-attached", sc.attached)
	}
	sc.attached.switchTo(session)
	sc.server.notifyClient("client-session-changed", sc.attached)
}

// show keeps the active pane of the client's session on its terminal, until it detaches or the session ends.
func (sc *script) show() (err error) {
	c := sc.attached
	for c.exitMessage == "" && err == nil {
		err = sc.showActive(c)
	}
	// The client may have gone, and its hooks must still run.
	sc.ctx = sc.server.ctx
	if err != nil && sc.takeTurn() == nil && c.exitMessage == "" {
		sc.server.detachClient(c)
	}
	if !errors.Is(err, shimapi.ErrDetached) {
		sc.report(err)
	}
	sc.print("[" + cmp.Or(c.exitMessage, "server exited") + "]")
	return nil
}

func (sc *script) showActive(c *client) (err error) {
	c.showing = c.session.Current.Window.Active
	if sc.onTerminalOf(c.showing) {
		return errors.New("a pane cannot be shown inside itself")
	}
	ctx, cancel := context.WithCancel(sc.ctx)
	defer cancel()
	c.interrupt = cancel
	id := c.showing.ID
	sc.wait(func() { err = sc.inv.Console.Show(ctx, id) })
	switch {
	case sc.ctx.Err() != nil:
		return shimapi.ErrDetached
	case ctx.Err() != nil:
		return nil
	}
	return cmp.Or(err, shimapi.ErrDetached)
}
