package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// client is a terminal that shows a session: the user's viewer, or that of an attach-session.
type client struct {
	shimapi.Client
	pid           int
	created       time.Time
	session, last *workspace.Session

	// showing is the pane on an attach-session's terminal, and interrupt takes it off.
	showing   *workspace.Pane
	interrupt context.CancelFunc
	// exitMessage, once set, ends an attach-session and is what it prints.
	exitMessage string
}

func (c *client) name() string { return cmp.Or(c.TTY, fmt.Sprint("client-", c.pid)) }

func (s *Server) clientNamed(name string) *client {
	name = strings.TrimSuffix(name, ":")
	for _, c := range s.clients {
		if c.name() == name || c.name() == "/dev/"+name {
			return c
		}
	}
	return nil
}

// bestClient returns the script's own client, else the newest on a session, else the newest of all, or nil.
func (sc *script) bestClient(session *workspace.Session) *client {
	if sc.attached != nil || len(sc.clients) == 0 {
		return sc.attached
	}
	for _, c := range slices.Backward(sc.clients) {
		if c.session == session {
			return c
		}
	}
	return sc.clients[len(sc.clients)-1]
}

// SetViewer says that the user's terminal has attached or changed, or with nil that it has gone. It does not block.
func (s *Server) SetViewer(terminal *shimapi.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	viewer, hook := s.viewer, "client-resized"
	switch {
	case terminal == nil && viewer == nil, terminal != nil && viewer != nil && *terminal == viewer.Client:
		return
	case terminal == nil:
		hook, s.viewer, s.clients = "client-detached", nil, except(s.clients, viewer)
	case viewer == nil:
		hook, s.viewer = "client-attached", &client{Client: *terminal, pid: os.Getpid(), created: time.Now()}
		viewer = s.viewer
		if session := cmp.Or(s.model.Session(0), s.model.Latest()); session != nil {
			s.admitClient(viewer, session)
		}
	default:
		viewer.Client = *terminal
	}
	// Hooks need a turn, which the caller must not wait for.
	_ = s.newScript(s.life, shimapi.Invocation{Caller: relay.Lead}).detach(func(sc *script) { // fails only once closed or swamped
		if sc.takeTurn() == nil && viewer.session.Alive() {
			if w := viewer.session.Current.Window; viewer == s.viewer && len(w.Panes) == 1 {
				fitWindow(w, viewer)
			}
			s.notifyClient(hook, viewer)
		}
	})
}

func (s *Server) admitClient(c *client, session *workspace.Session) {
	s.clients = append(s.clients, c)
	c.switchTo(session)
}

func (c *client) switchTo(session *workspace.Session) {
	if c.session != session {
		c.session, c.last = session, c.session
	}
	session.Attached = time.Now()
	session.Use(session.Attached)
}

// fitWindow gives a window the size of a client, unless resize-window has fixed it.
func fitWindow(w *workspace.Window, c *client) {
	if c.Cols > 0 && c.Rows > 0 && (w.Cols != c.Cols || w.Rows != c.Rows) && w.Options.String("window-size") != "manual" {
		w.Resize(c.Cols, c.Rows)
	}
}

func (s *Server) notifyClient(hook string, c *client) {
	s.model.Notify(workspace.Event{Hook: hook, Session: c.session, Client: c.name()})
}

// updateClients deals with clients whose session has ended or whose pane is no longer the active one.
func (s *Server) updateClients() {
	if len(s.clients) == 0 {
		return
	}
	for _, c := range slices.Clone(s.clients) {
		if !c.session.Alive() {
			next := s.model.Latest()
			if next == nil || c != s.viewer && c.session.Options.On("detach-on-destroy") {
				s.dismiss(c, "exited")
				continue
			}
			c.switchTo(next)
		}
		if c.interrupt != nil && c.showing != c.session.Current.Window.Active {
			c.interrupt()
		}
	}
}

func (s *Server) dismiss(c *client, exitMessage string) {
	s.clients, c.exitMessage = except(s.clients, c), exitMessage
	if c.interrupt != nil {
		c.interrupt()
	}
}

func (s *Server) detachClient(c *client) {
	if c == s.viewer {
		s.host.DetachViewer()
		return
	}
	s.dismiss(c, fmt.Sprintf("detached (from session %s)", c.session.Name))
	s.notifyClient("client-detached", c)
}

// onTerminalOf reports whether the script's client reads the terminal of this pane.
func (sc *script) onTerminalOf(p *workspace.Pane) bool {
	tty := sc.inv.Console.Describe().TTY
	return tty != "" && sc.running(p) && sc.terminal(p).Info().TTY == tty
}

func (sc *script) canAttach() error {
	switch {
	case sc.inv.Console == nil:
		return errors.New("open terminal failed: not a terminal")
	case getenv(sc.inv.Env, "TMUX") != "" && slices.ContainsFunc(sc.model.Panes(), sc.onTerminalOf):
		return errors.New("sessions should be nested with care, unset $TMUX to force")
	}
	return nil
}

// attachClient makes the script's terminal a client of a session. It is shown once the script has ended.
func (sc *script) attachClient(session *workspace.Session) {
	if sc.attached == nil {
		sc.attached = &client{Client: sc.inv.Console.Describe(), pid: sc.inv.PID, created: time.Now()}
		sc.admitClient(sc.attached, session)
		defer sc.notifyClient("client-attached", sc.attached)
	}
	sc.attached.switchTo(session)
	sc.notifyClient("client-session-changed", sc.attached)
}

// show keeps the active pane of the client's session on its terminal, until it detaches or the session ends.
func (sc *script) show() {
	c := sc.attached
	sc.runLocked(func() {
		for c.exitMessage == "" {
			if err := sc.showActive(c); err != nil {
				// The client may have gone, and its hooks must still run.
				sc.ctx = sc.life
				if sc.takeTurn() == nil && c.exitMessage == "" {
					sc.detachClient(c)
				}
				if !errors.Is(err, shimapi.ErrDetached) {
					sc.report(err)
				}
				break
			}
		}
		sc.print("[" + cmp.Or(c.exitMessage, "server exited") + "]")
	})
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
