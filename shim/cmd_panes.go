package shim

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

func paneCommands() []command {
	return []command{{
		name: "kill-pane", alias: "killp", flags: "at:", usage: "[-a] [-t target-pane]", target: paneTarget,
		yields: true, keepsTurnWith: "a",
		run: func(c *call) error {
			if c.has('a') {
				return c.closeEach(except(c.window.Panes, c.pane))
			}
			return c.closeEach([]*workspace.Pane{c.pane})
		},
	}, {
		name: "select-pane", alias: "selectp", flags: "DdegLlMmP:RT:t:UZ", target: paneTarget, ownHook: true,
		usage: "[-DdeLlMmRUZ] [-T title] [-t target-pane]",
		run:   selectPane,
	}, {
		name: "last-pane", alias: "lastp", flags: "det:Z", usage: "[-deZ] [-t target-window]", target: windowTarget,
		run: lastPane,
	}}
}

// except returns a copy of list without item.
func except[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}

// closeEach closes panes, each through the gate, and stops at a denial. The caller's own pane
// goes last, since the gate may ask who is calling.
func (c *call) closeEach(panes []*workspace.Pane) error {
	caller := c.server.model.Pane(c.script.inv.Caller)
	ordered := except(panes, caller)
	if len(ordered) < len(panes) {
		ordered = append(ordered, caller)
	}
	for _, pane := range ordered {
		if !pane.Alive() {
			continue
		}
		if err := c.change(pane, relay.Close{}, func() { c.server.closePane(pane) }); err != nil {
			return err
		}
	}
	return nil
}

// moveTo makes a target the default for the rest of the script, and has the viewer follow if it is on that window.
func (sc *script) moveTo(at target) {
	sc.current = at
	if at.winlink == at.session.Current {
		sc.noteFocus(at.session)
	}
	sc.server.focusViewer(at.window)
}

func (s *Server) focusViewer(w *workspace.Window) {
	if s.clients.viewer != nil && s.clients.viewer.session.Alive() && s.clients.viewer.session.Current.Window == w {
		s.focus = w.Active
	}
}

// unzoomed calls change with the window's whole layout in force, and zooms again if it was zoomed and keep is set.
func unzoomed(w *workspace.Window, keep bool, change func()) {
	keep = keep && w.Zoomed
	w.Zoom(false)
	change()
	if keep && w.Alive() {
		w.Zoom(true)
	}
}

func (c *call) activate(pane *workspace.Pane) error {
	return c.change(pane, relay.Focus{}, func() {
		if pane != c.window.Active {
			unzoomed(c.window, c.has('Z'), pane.Select)
		}
		c.script.moveTo(c.with(pane))
	})
}

// switchInput answers -d and -e.
func (c *call) switchInput(pane *workspace.Pane) error {
	return c.change(pane, relay.Focus{}, func() { pane.InputOff = !c.has('e') })
}

func (c *call) mark() {
	if c.has('M') || c.server.model.Marked == c.pane {
		c.server.model.Marked = nil
	} else if !c.window.Zoomed || c.pane == c.window.Active {
		c.server.model.Marked = c.pane
	}
}

func lastPane(c *call) error {
	last := c.window.Last
	if last == nil && len(c.window.Panes) == 2 {
		last = c.window.Active.Step(1)
	}
	switch {
	case last == nil:
		return errors.New("no last pane")
	case c.has('d') || c.has('e'):
		return c.switchInput(last)
	}
	return c.activate(last)
}

func selectPane(c *call) error {
	switch {
	case c.has('l'):
		return lastPane(c)
	case c.has('m') || c.has('M'):
		if err := c.mayAffectServer("the marked pane"); err != nil {
			return err
		}
		return c.change(c.pane, relay.Focus{}, c.mark)
	}
	if style, ok := c.parsed.Lookup('P'); ok {
		if err := c.mayAffectPanes("window-style", c.pane); err != nil {
			return err
		}
		c.pane.Options.Put("window-style", style)
		c.pane.Options.Put("window-active-style", style)
		c.pane.MarkChanged()
	}
	if c.has('g') {
		c.script.print(c.pane.Options.String("window-style"))
		return nil
	}
	pane := c.pane
	if side := c.side(); side != "" {
		pane = pane.Neighbour(side)
	}
	switch {
	case pane == nil:
		return nil
	case c.has('d') || c.has('e'):
		return c.switchInput(pane)
	case c.has('T'):
		title := c.expand(c.value('T'))
		return c.change(pane, relay.Rename{Title: title}, func() { c.server.setTitle(pane, title) })
	}
	was := c.window.Active
	if err := c.activate(pane); err != nil || pane == was {
		return err
	}
	return c.after(c.cmd.name, c.with(pane))
}

// side reads -L, -R, -U and -D.
func (c *call) side() relay.Direction {
	for i, side := range [...]relay.Direction{relay.Left, relay.Right, relay.Up, relay.Down} {
		if c.has("LRUD"[i]) {
			return side
		}
	}
	return ""
}

func (s *Server) setTitle(pane *workspace.Pane, title string) {
	if !printable(title) {
		return
	}
	s.terminals.of(pane).SetTitle(title)
	s.terminals.of(pane).titled = true
	pane.MarkChanged()
	s.model.Notify(workspace.Event{Hook: "pane-title-changed", Pane: pane})
}

// printable reports whether tmux would take text as a title.
func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
