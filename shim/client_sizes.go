package shim

import (
	"slices"

	"tethermux/shim/internal/workspace"
)

type borrowedWindow struct {
	window *workspace.Window
	size   extents
}

// sizeFor returns the size that a client on the host asks of a window, if it asks for one.
func (set *clientSet) sizeFor(c *client, w *workspace.Window) (size extents, asks bool) {
	if c == set.viewer || c.flags.ignoreSize && slices.ContainsFunc(set.list, func(other *client) bool { return !other.flags.ignoreSize }) {
		return size, false
	}
	if c.control != nil {
		if own, ok := c.control.windowSizes[w.ID]; ok {
			return own, true
		}
	}
	return extents{c.Cols, c.Rows}, c.Cols > 0 && c.Rows > 0
}

// chosenSize returns the size that window-size makes of what the clients ask of a window, if any does.
func (set *clientSet) chosenSize(w *workspace.Window) (chosen extents, found bool) {
	rule := w.Options.String("window-size")
	if rule == "manual" {
		return chosen, false
	}
	onlyCurrent := rule == "latest" || w.Options.On("aggressive-resize")
	var latest *client
	for _, c := range set.list {
		size, asks := set.sizeFor(c, w)
		switch {
		case !asks, !c.holds(w), onlyCurrent && c.session.Current.Window != w:
			continue
		case latest == nil, rule == "latest" && !c.activity.Before(latest.activity):
			chosen = size
			latest = c
		case rule == "largest":
			chosen = extents{max(chosen[0], size[0]), max(chosen[1], size[1])}
		case rule == "smallest":
			chosen = extents{min(chosen[0], size[0]), min(chosen[1], size[1])}
		}
	}
	return chosen, latest != nil
}

// borrowWindow notes the size that a window has for the user, before a client on the host changes it.
func (set *clientSet) borrowWindow(w *workspace.Window) {
	if set.viewer != nil && !slices.ContainsFunc(set.borrowed, func(b borrowedWindow) bool { return b.window == w }) {
		set.borrowed = append(set.borrowed, borrowedWindow{w, extents{w.Cols, w.Rows}})
	}
}

// returnWindows gives the user's size back to the windows that no client on the host sizes any more.
func (set *clientSet) returnWindows() {
	set.borrowed = slices.DeleteFunc(set.borrowed, func(b borrowedWindow) bool {
		if !b.window.Alive() || b.window.Options.String("window-size") == "manual" {
			return true
		}
		_, stillAsked := set.chosenSize(b.window)
		if !stillAsked {
			b.window.Fit(b.size[0], b.size[1])
		}
		return !stillAsked
	})
}

// fitWindows sizes the windows that clients on the host are looking at.
func (s *Server) fitWindows() {
	s.clients.returnWindows()
	for _, c := range s.clients.list {
		w := c.session.Current.Window
		if _, asks := s.clients.sizeFor(c, w); !asks {
			continue
		}
		if size, found := s.clients.chosenSize(w); found {
			s.clients.borrowWindow(w)
			w.Fit(size[0], size[1])
		}
		// A size that a viewer once gave yields to the client that shows the pane, and to any once the user has gone.
		for _, pane := range w.Panes {
			t := s.terminals.of(pane)
			shown := c.control == nil && pane == w.Active
			if size := (extents{pane.Cols, pane.Rows}); t.imposed != size && (shown || s.servers.main.clients.viewer == nil) {
				t.imposed = size
				t.Impose(pane.Cols, pane.Rows)
			}
		}
	}
}
