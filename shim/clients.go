package shim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tethermux/internal/far/shimapi"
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

func (c *client) switchTo(session *workspace.Session) {
	if c.session != session {
		c.last = c.session
		c.session = session
	}
	session.Attached = time.Now()
	session.Use(session.Attached)
}

// clientSet holds the attached clients.
type clientSet struct {
	// list has the oldest first.
	list []*client
	// viewer is the user's terminal, or nil. It is in list once there is a session.
	viewer *client
}

func (set *clientSet) add(c *client, session *workspace.Session) {
	set.list = append(set.list, c)
	c.switchTo(session)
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
	for _, c := range set.list {
		if c.session.Current == l {
			return true
		}
	}
	return false
}

// update deals with clients whose session has ended or whose pane is no longer the active one.
func (set *clientSet) update(model *workspace.Model) {
	for _, c := range slices.Clone(set.list) {
		if !c.session.Alive() {
			next := model.Latest()
			if next == nil || c != set.viewer && c.session.Options.On("detach-on-destroy") {
				set.dismiss(c, "exited")
				continue
			}
			c.switchTo(next)
		}
		if c.interrupt != nil && c.showing != c.session.Current.Window.Active {
			c.interrupt()
		}
	}
}

func (set *clientSet) dismiss(c *client, exitMessage string) {
	set.list = except(set.list, c)
	c.exitMessage = exitMessage
	if c.interrupt != nil {
		c.interrupt()
	}
}
