package shim

import (
	"cmp"
	"strings"
	"time"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// Changes returns the panes and windows that have changed since it was last called, or all of them.
// It leaves out closed panes, and the fields that the daemon fills.
func (s *Server) Changes(all bool) wire.Update {
	s.lock.Lock()
	defer s.lock.Unlock()
	var update wire.Update
	if !all && s.focus.Alive() {
		update.Focus = new(s.focus.ID)
	}
	s.focus = nil
	for _, server := range s.servers.all() {
		panes, windows := server.model.TakeChanges()
		if all {
			panes = server.model.Panes()
			windows = server.model.Windows()
		}
		for _, pane := range panes {
			update.Panes = append(update.Panes, server.describePane(pane))
		}
		for _, window := range windows {
			update.Windows = append(update.Windows, server.describeWindow(window))
		}
		server.addPopupChanges(&update, all)
	}
	return update
}

// Describe returns a pane as Changes would, or false if there is no such pane.
func (s *Server) Describe(id relay.SurfaceID) (wire.Pane, bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if pane := s.servers.pane(id); pane != nil {
		return s.servers.owner(id).describePane(pane), true
	}
	if owner := s.servers.owner(id); owner.popups.find(id) != nil {
		return owner.describePopup(owner.popups.find(id)), true
	}
	return wire.Pane{}, false
}

func (s *Server) describePane(p *workspace.Pane) wire.Pane {
	described := wire.Pane{
		ID: p.ID, Window: wire.WindowID(p.Window.ViewerID), Server: s.label(), Beside: p.Beside, Direction: p.Direction,
		BorderStyle:       cmp.Or(p.Borders.Plain, p.Window.Borders.Plain),
		ActiveBorderStyle: cmp.Or(p.Borders.Active, p.Window.Borders.Active),
	}
	if style := p.Options.String("window-style"); style != "default" {
		described.WindowStyle = style
	}
	return described
}

func (s *Server) describeWindow(w *workspace.Window) wire.Window {
	described := wire.Window{
		ID: wire.WindowID(w.ViewerID), Name: w.Name, Session: w.Winlinks[0].Session.Name, Layout: new(describeCell(w.Root)),
	}
	if s.private != nil {
		described.Session = s.label() + "/" + described.Session
	}
	if w.Zoomed {
		described.Zoomed = new(w.Active.ID)
	}
	if status := w.Options.String("pane-border-status"); status != "off" {
		described.BorderStatus = status
	}
	s.addPopupsTo(&described, w)
	return described
}

func describeCell(cell *workspace.Cell) wire.Layout {
	if len(cell.Children) == 0 {
		return wire.Layout{Pane: cell.Pane.ID}
	}
	layout := wire.Layout{Stacked: cell.Axis == workspace.Down, Children: make([]wire.Layout, len(cell.Children))}
	for i, child := range cell.Children {
		layout.Children[i] = describeCell(child)
		layout.Children[i].Weight = child.Cols
		if layout.Stacked {
			layout.Children[i].Weight = child.Rows
		}
	}
	return layout
}

// optionChanged follows up on an option that was set or unset in a store, which is the target's or a global one.
func (c *call) optionChanged(option string, store *options.Store) {
	c.noteInterest(option)
	onePane := c.pane != nil && c.has('p') && store != c.server.model.WindowOptions
	switch option {
	case "pane-border-status":
		for _, window := range c.windowsUnder(store) {
			window.ApplyBorderStatus()
		}
		return
	case "monitor-activity", "monitor-silence":
		for _, window := range c.windowsUnder(store) {
			window.Monitored = time.Now()
		}
		return
	case "pane-border-style", "pane-active-border-style":
		if onePane {
			setBorderStyle(&c.pane.Borders, option, store)
			break
		}
		for _, window := range c.windowsUnder(store) {
			setBorderStyle(&window.Borders, option, store)
		}
	case "window-style":
	default:
		return
	}
	if onePane {
		c.pane.MarkChanged()
		return
	}
	for _, window := range c.windowsUnder(store) {
		for _, pane := range window.Panes {
			pane.MarkChanged()
		}
	}
}

func (c *call) windowsUnder(store *options.Store) []*workspace.Window {
	if store == c.server.model.WindowOptions || c.window == nil {
		return c.server.model.Windows()
	}
	return []*workspace.Window{c.window}
}

// setBorderStyle keeps a border style. One that is a format, as tmux's default is, means nothing to a viewer.
func setBorderStyle(borders *workspace.Borders, option string, store *options.Store) {
	style := store.String(option)
	if !store.Has(option) || style == "default" || strings.Contains(style, "#{") {
		style = ""
	}
	if option == "pane-border-style" {
		borders.Plain = style
	} else {
		borders.Active = style
	}
}

// publishChanges follows up on changes to the model: terminals are resized, viewers are told, and hooks fall due.
func (sc *script) publishChanges() {
	if !sc.hasTurn {
		return
	}
	s := sc.server
	sc.publishEvents()
	s.updateClients()
	for _, pane := range s.model.TakeResized() {
		s.terminals.of(pane).Resize(pane.Cols, pane.Rows)
	}
	sc.publishEvents()
	if s.model.HasChanges() || s.focus != nil {
		s.host.Changed()
	}
}

func (sc *script) publishEvents() {
	events := sc.server.model.TakeEvents()
	for _, event := range events {
		sc.queueHook(event)
	}
	for _, c := range sc.server.clients.list {
		if c.control != nil && len(events) > 0 {
			sc.server.notifyControl(c, events)
		}
	}
}
