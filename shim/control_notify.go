package shim

import (
	"fmt"
	"slices"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// notifyControl tells a control client of events. Layouts come last, and once for each window.
func (s *Server) notifyControl(c *client, events []workspace.Event) {
	var laidOut []*workspace.Window
	for _, event := range events {
		if event.Hook == "window-layout-changed" && !slices.Contains(laidOut, event.Window) {
			laidOut = append(laidOut, event.Window)
		}
		if line := notification(c, event); line != "" {
			c.control.queue.notify(line)
		}
	}
	for _, w := range laidOut {
		if c.holds(w) {
			f := s.serverFormat(atWinlink(c.session.WinlinkOf(w)))
			c.control.queue.notify(fmt.Sprintf("%%layout-change @%d %s %s %s", w.ID, w.Layout(), w.VisibleLayout(), windowFlags(f)))
		}
	}
	s.syncStreams(c)
}

// notification returns the line for an event, or "" if it has none.
func notification(c *client, event workspace.Event) string {
	session, w := event.Session, event.Window
	prefix := "%unlinked-window-"
	if c.holds(w) {
		prefix = "%window-"
	}
	switch hook := event.Hook; {
	case hook == "session-created", hook == "session-closed":
		return "%sessions-changed"
	case !c.session.Alive():
	case hook == "window-linked":
		return fmt.Sprint(prefix, "add @", w.ID)
	case hook == "window-unlinked":
		return fmt.Sprint(prefix, "close @", w.ID)
	case hook == "window-renamed":
		return fmt.Sprintf("%srenamed @%d %s", prefix, w.ID, w.Name)
	case hook == "window-pane-changed" && w.Alive():
		return fmt.Sprintf("%%window-pane-changed @%d %s", w.ID, w.Active.Number)
	case hook == "session-renamed":
		return fmt.Sprintf("%%session-renamed $%d %s", session.ID, session.Name)
	case hook == "session-window-changed" && session.Alive():
		return fmt.Sprintf("%%session-window-changed $%d @%d", session.ID, session.Current.Window.ID)
	case hook == "client-session-changed" && event.Client == c.name():
		return fmt.Sprintf("%%session-changed $%d %s", session.ID, session.Name)
	case hook == "client-session-changed":
		return fmt.Sprintf("%%client-session-changed %s $%d %s", event.Client, session.ID, session.Name)
	case hook == "client-detached":
		return "%client-detached " + event.Client
	}
	return ""
}

// streamOf returns the stream of a pane to a control client, which need not be receiving it.
func (s *Server) streamOf(c *control, pane *workspace.Pane) *controlStream {
	t := s.terminals.of(pane)
	if c.streams[t] == nil {
		c.streams[t] = &controlStream{queue: c.queue, pane: pane.Number}
	}
	return c.streams[t]
}

// syncStreams gives a control client the output of those panes of its session that the policy lets it read.
func (s *Server) syncStreams(c *client) {
	for t, stream := range c.control.streams {
		if pane := s.model.Pane(t.observer.id); pane == nil || c.flags.noOutput || !c.holds(pane.Window) {
			t.observer.setStream(stream, false)
		}
		if s.terminals[t.observer.id] != t {
			delete(c.control.streams, t)
		}
	}
	if c.flags.noOutput || !c.session.Alive() {
		return
	}
	for _, pane := range panesOf(c.session.Winlinks) {
		stream := s.streamOf(c.control, pane)
		allowed := s.host.Allows(c.control.from, pane.ID, relay.ReadText{})
		if !allowed && !stream.denied {
			denial := &relay.Error{Code: relay.CodeSurfaceDenied, Message: "denied by policy: a control client gets no output of " + pane.ID.String()}
			s.host.Record(c.control.from, wire.Entry{What: wire.Decided, Method: relay.MethodReadText, Denial: denial})
		}
		stream.denied = !allowed
		s.terminals.of(pane).observer.setStream(stream, allowed)
	}
}

func (c *control) dropStreams() {
	for t, stream := range c.streams {
		t.observer.setStream(stream, false)
	}
	clear(c.streams)
}
