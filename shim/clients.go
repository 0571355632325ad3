package shim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// client is attached to a session: the user's viewer, the terminal of an attach-session, or a control client.
type client struct {
	shimapi.Client
	pid int
	// caller is the pane that it runs in, or NoSurface.
	caller            relay.SurfaceID
	created, activity time.Time
	session, last     *workspace.Session
	flags             clientFlags
	control           *control

	// focus is the pane that has its attention unless it is unfocused, and active the model's active pane when that was set.
	focus, active *workspace.Pane
	unfocused     bool
	// prefix is the prefix key, if that was the last one pressed.
	prefix []byte

	// showing is the pane on an attach-session's terminal, or NoSurface. interrupt takes it off, or ends a control client.
	showing   relay.SurfaceID
	interrupt context.CancelFunc
	// exitMessage, once set, ends an attach-session and is what it prints.
	exitMessage string
}

func (c *client) name() string { return cmp.Or(c.TTY, fmt.Sprint("client-", c.pid)) }

func (c *client) switchTo(session *workspace.Session) {
	if c.session != session {
		c.last = c.session
		c.session = session
	}
	session.Attached = time.Now()
	c.activity = session.Attached
	session.Use(session.Attached)
}

// holds reports whether a window, which may be nil, is in the client's session.
func (c *client) holds(w *workspace.Window) bool {
	return w.Alive() && c.session.Alive() && c.session.WinlinkOf(w) != nil
}

// clientSet holds the attached clients.
type clientSet struct {
	// list has the oldest first.
	list []*client
	// viewer is the user's terminal, or nil. It is in list once there is a session.
	viewer *client
	// borrowed are the windows that have the size of a client on the host, with the size that they had for the user.
	borrowed []borrowedWindow
}

func (set *clientSet) add(c *client, session *workspace.Session) {
	set.list = append(set.list, c)
	c.switchTo(session)
}

func (set *clientSet) hasControl() bool {
	return slices.ContainsFunc(set.list, func(c *client) bool { return c.control != nil })
}

func (set *clientSet) named(name string) *client {
	name = strings.TrimSuffix(name, ":")
	for _, c := range set.list {
		if c.name() == name || c.name() == "/dev/"+name {
			return c
		}
	}
	return nil
}

// newest returns the newest client on a session, else the newest of all, or nil.
func (set *clientSet) newest(session *workspace.Session) (found *client) {
	for _, c := range set.list {
		if found == nil || found.session != session || c.session == session {
			found = c
		}
	}
	return found
}

// watching reports whether a client is looking at a window.
func (set *clientSet) watching(l *workspace.Winlink) bool {
	return slices.ContainsFunc(set.list, func(c *client) bool { return c.session.Current == l })
}

// moveOrphans switches or dismisses the clients whose session has ended.
func (s *Server) moveOrphans() {
	for _, c := range slices.Clone(s.clients.list) {
		if c.session.Alive() {
			continue
		}
		next := s.nextSession(c)
		if next == nil {
			s.clients.dismiss(c, "exited")
			continue
		}
		c.switchTo(next)
		s.notifyClient("client-session-changed", c)
	}
}

// updateClients follows up on changes to the model: a client's session may have ended, or its window or pane be another.
func (s *Server) updateClients() {
	s.moveOrphans()
	s.updatePopups()
	s.fitWindows()
	s.updateFocus()
	for _, c := range s.clients.list {
		if c.showing != relay.NoSurface && c.showing != s.front(c) {
			c.interrupt()
		}
	}
}

// nextSession returns where detach-on-destroy sends a client whose session has ended, or nil.
func (s *Server) nextSession(c *client) (next *workspace.Session) {
	rule := c.session.Options.String("detach-on-destroy")
	switch {
	case c == s.clients.viewer:
		return s.model.Latest()
	case rule == "on":
		return nil
	}
	for _, session := range s.model.Sessions() {
		inItself := c.control == nil && session.Current.Window.Active.ID == c.caller
		attached := slices.ContainsFunc(s.clients.list, func(other *client) bool { return other.session == session })
		if !inItself && (rule == "off" || !attached) && (next == nil || session.Activity.After(next.Activity)) {
			next = session
		}
	}
	return next
}

func (set *clientSet) dismiss(c *client, exitMessage string) {
	set.list = except(set.list, c)
	c.exitMessage = exitMessage
	if c.interrupt != nil {
		c.interrupt()
	}
}
