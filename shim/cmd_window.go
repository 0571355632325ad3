package shim

import (
	"errors"

	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

func windowCommands() []command {
	return []command{{
		name: "select-window", alias: "selectw", flags: "lnpTt:", usage: "[-lnpT] [-t target-window]", target: windowTarget,
		ownHook: true,
		run: func(c *call) error {
			switch {
			case c.has('n'):
				return c.stepWindow(1)
			case c.has('p'):
				return c.stepWindow(-1)
			case c.has('l') || c.has('T') && c.link == c.session.Current:
				return lastWindow(c)
			}
			return c.selectLink(c.link)
		},
	}, {
		name: "next-window", alias: "next", flags: "at:", usage: "[-a] [-t target-session]", target: sessionTarget,
		run: func(c *call) error { return c.stepWindow(1) },
	}, {
		name: "previous-window", alias: "prev", flags: "at:", usage: "[-a] [-t target-session]", target: sessionTarget,
		run: func(c *call) error { return c.stepWindow(-1) },
	}, {
		name: "last-window", alias: "last", flags: "t:", usage: "[-t target-session]", target: sessionTarget,
		run: lastWindow,
	}, {
		name: "rename-window", alias: "renamew", flags: "t:", min: 1, max: 1, usage: "[-t target-window] new-name", target: windowTarget,
		run: func(c *call) error {
			name := c.expand(c.args[0])
			return c.change(c.pane, relay.Rename{Title: name, Of: relay.OfWindow}, func() { renameWindow(c.window, name) })
		},
	}, {
		name: "kill-window", alias: "killw", flags: "at:", usage: "[-a] [-t target-window]", target: windowTarget,
		run: func(c *call) error {
			if !c.has('a') {
				return c.closeEach(c.window.Panes)
			}
			return c.closeEach(panesOf(filtered(c.session.Links, func(l *workspace.Link) bool { return l.Window != c.window })))
		},
	}, {
		name: "unlink-window", alias: "unlinkw", flags: "kt:", usage: "[-k] [-t target-window]", target: windowTarget,
		run: func(c *call) error {
			if !c.has('k') && !c.link.Shared() {
				return errors.New("window only linked to one session")
			}
			return c.dropLink(c.link)
		},
	}}
}

func panesOf(links []*workspace.Link) []*workspace.Pane {
	var panes []*workspace.Pane
	for _, link := range links {
		panes = append(panes, link.Window.Panes...)
	}
	return panes
}

func renameWindow(w *workspace.Window, name string) {
	w.Rename(options.Escape(name))
	w.Options.Put("automatic-rename", "off")
}

// dropLink takes a window out of a session, and closes its panes if it is in no other.
func (c *call) dropLink(link *workspace.Link) error {
	if link.Shared() {
		return c.change(link.Window.Active, relay.Move{}, link.Unlink)
	}
	return c.closeEach(link.Window.Panes)
}

func (c *call) selectLink(link *workspace.Link) error {
	err := c.change(link.Window.Active, relay.Focus{}, func() {
		c.visit(link)
		c.moveTo(atLink(link))
	})
	if err != nil {
		return err
	}
	return c.after("select-window", atLink(link))
}

func (c *call) stepWindow(steps int) error {
	for link := c.session.Current.Step(steps); link != c.session.Current; link = link.Step(steps) {
		if !c.has('a') || c.alertMarks(link) != "" {
			return c.selectLink(link)
		}
	}
	if steps > 0 {
		return errors.New("no next window")
	}
	return errors.New("no previous window")
}

func lastWindow(c *call) error {
	if c.session.Last() == nil {
		return errors.New("no last window")
	}
	return c.selectLink(c.session.Last())
}
