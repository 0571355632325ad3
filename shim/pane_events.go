package shim

import (
	"encoding/base64"
	"slices"
	"time"

	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// paneActed carries out what options and hooks make of a pane's events. The script's caller is that pane.
func (sc *script) paneActed(id relay.SurfaceID, events paneEvents) {
	s := sc.server
	if p := s.popups.find(id); p != nil && events.dismissed && p.dismissable(s.terminals[id]) {
		s.closePopup(p)
	}
	pane := s.model.Pane(id)
	if pane == nil {
		return
	}
	if events.output {
		s.announce(pane.Window, activityAlert)
	}
	if events.Bell {
		s.announce(pane.Window, bellAlert)
	}
	if events.Title {
		s.model.Notify(workspace.Event{Hook: "pane-title-changed", Pane: pane})
	}
	if events.typed != "" {
		sc.repeatKeys(pane, events.typed)
	}
	if events.entered || events.left {
		s.clients.userTurned(pane, events.entered)
	}
	if events.Copied != "" && s.model.ServerOptions.On("set-clipboard") {
		sc.keepCopy(pane, events.Copied)
	}
	if events.Name != nil && pane.Options.On("allow-rename") {
		if err := sc.renameFromPane(pane, *events.Name); err != nil {
			s.logMessage(err.Error())
		}
	}
}

// repeatKeys gives what was typed on a terminal to the synchronized panes that this pane may type into.
// They are a terminal's keys, and so stay off the record.
func (sc *script) repeatKeys(from *workspace.Pane, keys string) {
	s := sc.server
	for _, pane := range synchronizedWith(from) {
		if !s.host.Allows(sc.origin(nil), pane.ID, relay.SendText{}) {
			continue
		}
		if err := s.terminals.deliver(pane, keys); err != nil {
			s.logMessage(err.Error())
		}
	}
}

func (sc *script) keepCopy(pane *workspace.Pane, encoded string) {
	text, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return // a query, or what no terminal would take
	}
	model := sc.server.model
	buffer := &workspace.Buffer{Data: workspace.TextOf(string(text)), Created: time.Now(), SetBy: pane.ID}
	model.Buffers.Add(buffer, model.ServerOptions.Int("buffer-limit"), sc.ownsBuffer)
	model.Notify(workspace.Event{Hook: "pane-set-clipboard", Pane: pane})
}

// renameFromPane asks the gate as rename-window would. An empty name gives the window back to automatic-rename.
func (sc *script) renameFromPane(pane *workspace.Pane, name string) error {
	s, w := sc.server, pane.Window
	if options.Escape(name) == w.Name && !w.Options.On("automatic-rename") {
		return nil // a prompt repeats it for every command
	}
	if err := sc.mayRename(relay.OfWindow, atPane(pane)); err != nil {
		return err
	}
	request := relay.NewRequest("", s.config.Workspace, pane.ID, relay.Rename{Title: name, Of: relay.OfWindow})
	grant, err := s.ask(sc.origin(nil), request)
	if err != nil {
		return err
	}
	return sc.carryOut(grant, func() error {
		if name == "" {
			w.Options.Put("automatic-rename", "on")
		} else {
			renameWindow(w, name)
		}
		return nil
	})
}

// alertNames has each alert's hook, and the option that says for which windows it fires.
func alertNames(kind alert) (hook, action string) {
	return [...]string{"alert-activity", "alert-bell", "alert-silence"}[kind],
		[...]string{"activity-action", "bell-action", "silence-action"}[kind]
}

// announce sets off an alert's hook. Only a bell does so again before the window has been looked at.
func (s *Server) announce(w *workspace.Window, kind alert) {
	if kind == activityAlert && !w.Options.On("monitor-activity") || kind == bellAlert && !w.Options.On("monitor-bell") {
		return
	}
	hook, option := alertNames(kind)
	for _, l := range w.Winlinks {
		if kind != bellAlert && !s.clients.watching(l) && l.Announced[kind].After(l.Seen) {
			continue
		}
		l.Announced[kind] = time.Now()
		action := l.Session.Options.String(option)
		if current := l == l.Session.Current; action == "any" || action == "current" && current || action == "other" && !current {
			s.model.Notify(workspace.Event{Hook: hook, Session: l.Session, Window: w})
		}
	}
}

func (s *Server) checkSilence(w *workspace.Window) {
	limit := time.Duration(w.Options.Int("monitor-silence")) * time.Second
	since, _ := s.terminals.lastActivity(w)
	since = later(since, w.Monitored)
	for _, l := range w.Winlinks {
		since = later(since, later(l.Seen, l.Announced[silenceAlert]))
	}
	if limit > 0 && time.Since(since) >= limit {
		s.announce(w, silenceAlert)
	}
}

// userTurned notes that the user's keys or focus have come to a pane, or left it. The model's active pane stays.
func (set *clientSet) userTurned(pane *workspace.Pane, towards bool) {
	viewer := set.viewer
	if viewer == nil || slices.ContainsFunc(set.list, func(c *client) bool { return c.showing == pane.ID }) {
		return
	}
	if towards || viewer.focus == pane {
		viewer.focus = pane
		viewer.unfocused = !towards
	}
}

// updateFocus sets off the hooks of the panes that have gained or lost the focus of every client.
func (s *Server) updateFocus() {
	var focused []*workspace.Pane
	for _, c := range s.clients.list {
		if active := c.session.Current.Window.Active; active != c.active || !c.focus.Alive() {
			c.active = active
			c.focus = active
		}
		if !c.unfocused && !slices.Contains(focused, c.focus) {
			focused = append(focused, c.focus)
		}
	}
	before := s.focused
	s.focused = focused
	if s.interests.get()&inFocus == 0 || !s.model.ServerOptions.On("focus-events") {
		return
	}
	notify := func(hook string, panes, others []*workspace.Pane) {
		for _, pane := range panes {
			if pane.Alive() && !slices.Contains(others, pane) {
				s.model.Notify(workspace.Event{Hook: hook, Pane: pane})
			}
		}
	}
	notify("pane-focus-out", before, focused)
	notify("pane-focus-in", focused, before)
}
