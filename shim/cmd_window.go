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
			case c.has('l') || c.has('T') && c.winlink == c.session.Current:
				return lastWindow(c)
			}
			return c.selectWinlink(c.winlink)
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
			if err := c.script.mayRename(relay.OfWindow, c.target); err != nil {
				return err
			}
			return c.change(c.pane, relay.Rename{Title: name, Of: relay.OfWindow}, func() { renameWindow(c.window, name) })
		},
	}, {
		name: "kill-window", alias: "killw", flags: "at:", usage: "[-a] [-t target-window]", target: windowTarget,
		run: func(c *call) error {
			if !c.has('a') {
				return c.closeEach(c.window.Panes)
			}
			return c.closeEach(panesOf(filtered(c.session.Winlinks, func(l *workspace.Winlink) bool { return l.Window != c.window })))
		},
	}, {
		name: "unlink-window", alias: "unlinkw", flags: "kt:", usage: "[-k] [-t target-window]", target: windowTarget,
		run: func(c *call) error {
			if !c.has('k') && !c.winlink.Shared() {
				return errors.New("window only linked to one session")
			}
			return c.unlinkWindow(c.winlink)
		},
	}}
}

func panesOf(winlinks []*workspace.Winlink) []*workspace.Pane {
	var panes []*workspace.Pane
	for _, winlink := range winlinks {
		panes = append(panes, winlink.Window.Panes...)
	}
	return panes
}

func renameWindow(w *workspace.Window, name string) {
	w.Rename(options.Escape(name))
	w.Options.Put("automatic-rename", "off")
}

// unlinkWindow takes a window out of a session, and closes its panes if it is in no other.
func (c *call) unlinkWindow(winlink *workspace.Winlink) error {
	if winlink.Shared() {
		if err := c.mayAffectPanes("the place of a window", winlink.Window.Panes...); err != nil {
			return err
		}
		return c.change(winlink.Window.Active, relay.Move{}, winlink.Unlink)
	}
	return c.closeEach(winlink.Window.Panes)
}

func (c *call) selectWinlink(winlink *workspace.Winlink) error {
	err := c.change(winlink.Window.Active, relay.Focus{}, func() {
		c.server.selectWindow(winlink)
		c.script.moveTo(atWinlink(winlink))
	})
	if err != nil {
		return err
	}
	return c.after("select-window", atWinlink(winlink))
}

func (c *call) stepWindow(steps int) error {
	for winlink := c.session.Current.Step(steps); winlink != c.session.Current; winlink = winlink.Step(steps) {
		if !c.has('a') || c.server.alertMarks(winlink) != "" {
			return c.selectWinlink(winlink)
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
	return c.selectWinlink(c.session.Last())
}
