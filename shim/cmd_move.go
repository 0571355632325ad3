package shim

import (
	"errors"
	"fmt"
	"slices"

	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

func moveCommands() []command {
	join := command{
		name: "join-pane", alias: "joinp", flags: "bdfhvp:l:s:t:", usage: "[-bdfhv] [-l size] [-s src-pane] [-t dst-pane]",
		source: paneTarget | orMarked, target: paneTarget, run: joinPane,
		note: "With no room, the pane joins the window outside the layout.",
	}
	move := join
	move.name = "move-pane"
	move.alias = "movep"
	return []command{join, move, {
		name: "break-pane", alias: "breakp", flags: "abdPF:n:s:t:", source: paneTarget, target: windowTarget | newIndex,
		usage: "[-abdP] [-F format] [-n window-name] [-s src-pane] [-t dst-window]",
		run:   breakPane,
	}, {
		name: "swap-pane", alias: "swapp", flags: "dDs:t:UZ", source: paneTarget | orMarked, target: paneTarget,
		usage: "[-dDUZ] [-s src-pane] [-t dst-pane]",
		run:   swapPane,
	}, {
		name: "swap-window", alias: "swapw", flags: "ds:t:", source: windowTarget | orMarked, target: windowTarget,
		usage: "[-d] [-s src-window] [-t dst-window]",
		run:   swapWindow,
	}, {
		name: "move-window", alias: "movew", flags: "abdkrs:t:", source: windowTarget,
		usage: "[-abdkr] [-s src-window] [-t dst-window]",
		run:   func(c *call) error { return moveOrLinkWindow(c, true) },
	}, {
		name: "link-window", alias: "linkw", flags: "abdks:t:", source: windowTarget,
		usage: "[-abdk] [-s src-window] [-t dst-window]",
		run:   func(c *call) error { return moveOrLinkWindow(c, false) },
	}}
}

var errSamePane = errors.New("source and target panes must be different")

func joinPane(c *call) error {
	pane := c.source.pane
	if pane == c.pane {
		return errSamePane
	}
	split, _, err := c.split()
	if err != nil {
		return err
	}
	return c.change(pane, relay.Move{Destination: &c.pane.ID}, func() {
		split.Join(pane, c.pane)
		if !c.has('d') {
			pane.Select()
			c.server.selectWindow(c.winlink)
			c.script.moveTo(c.with(pane))
		}
	})
}

func swapPane(c *call) error {
	other := c.source.pane
	if c.has('D') {
		other = c.pane.Step(1)
	} else if c.has('U') {
		other = c.pane.Step(-1)
	}
	return c.change(other, relay.Move{Destination: &c.pane.ID}, func() {
		unzoomed(c.window, c.has('Z'), func() {
			unzoomed(other.Window, c.has('Z'), func() { workspace.SwapPanes(other, c.pane, !c.has('d')) })
		})
	})
}

func swapWindow(c *call) error {
	from := c.source
	switch {
	case from.session.GroupedWith(c.session):
		return errors.New("can't move window, sessions are grouped")
	case from.window == c.window:
		return nil
	}
	if err := c.mayAffectPanes("the place of a window", slices.Concat(from.window.Panes, c.window.Panes)...); err != nil {
		return err
	}
	return c.change(from.pane, relay.Move{Destination: &c.pane.ID}, func() {
		workspace.SwapWindows(from.winlink, c.winlink)
		if c.has('d') {
			c.server.selectWindow(c.winlink)
			if from.session != c.session {
				c.server.selectWindow(from.winlink)
			}
		}
	})
}

// place returns the index that a moved window is to have, and whether room must be made there.
func (c *call) place() (index int, shift bool) {
	if c.winlink == nil && (c.has('a') || c.has('b')) {
		c.winlink = c.session.Current
	}
	return c.insertionIndex()
}

// breakOut moves a pane to a window of its own.
func (s *Server) breakOut(pane *workspace.Pane, name string, session *workspace.Session, index int) *workspace.Winlink {
	return session.LinkWindow(s.newWindow(pane, name, pane.Window.Cols, pane.Window.Rows), index)
}

func breakPane(c *call) error {
	from := c.source
	index, shift := c.place()
	if !shift && c.session.At(index) != nil && len(from.window.Panes) > 1 {
		return fmt.Errorf("index in use: %d", index)
	}
	if len(from.window.Panes) == 1 {
		// tmux answers this case by moving the window, and prints nothing for -P.
		if err := c.moveWinlink(true, index, shift); err != nil {
			return err
		}
		if c.has('n') {
			renameWindow(from.window, c.value('n'))
		}
		return nil
	}
	return c.attempt(from.pane, relay.Move{}, func() error {
		if shift {
			if err := c.session.MakeRoom(index); err != nil {
				return err
			}
		}
		winlink := c.server.breakOut(from.pane, c.value('n'), c.session, index)
		if !c.has('d') {
			c.server.selectWindow(winlink)
			c.script.moveTo(atWinlink(winlink))
		}
		c.printNew(atWinlink(winlink), placeFormat)
		return nil
	})
}

// moveOrLinkWindow is move-window and link-window, whose -t depends on -r.
func moveOrLinkWindow(c *call, move bool) (err error) {
	if c.has('r') {
		c.target, err = c.find(c.value('t'), sessionTarget)
		if err != nil {
			return nil // tmux says nothing, and succeeds
		}
		return c.change(c.pane, relay.Move{}, c.session.Renumber)
	}
	c.target, err = c.find(c.value('t'), windowTarget|newIndex)
	if err != nil {
		return err
	}
	index, shift := c.place()
	if err := c.moveWinlink(move, index, shift); err != nil {
		return err
	}
	if from := c.source.session; !c.has('s') && from.Alive() && from.Options.On("renumber-windows") {
		from.Renumber()
	}
	return nil
}

// moveWinlink puts the source's window at an index of the target's session, and with move takes it from where it was.
func (c *call) moveWinlink(move bool, index int, shift bool) error {
	from := c.source
	var old *workspace.Winlink
	if !shift {
		old = c.session.At(index)
	}
	switch {
	case from.session.GroupedWith(c.session):
		return errors.New("sessions are grouped")
	case old != nil && old.Window == from.window:
		return fmt.Errorf("same index: %d", index)
	case old != nil && !c.has('k'):
		return fmt.Errorf("index in use: %d", index)
	case old != nil:
		index = workspace.AnyIndex
	}
	moved := from.window.Panes
	if old != nil {
		moved = slices.Concat(moved, old.Window.Panes)
	}
	if err := c.mayAffectPanes("the place of a window", moved...); err != nil {
		return err
	}
	var fresh *workspace.Winlink
	err := c.attempt(from.pane, relay.Move{}, func() error {
		if shift {
			if err := c.session.MakeRoom(index); err != nil {
				return err
			}
		}
		fresh = c.session.LinkWindow(from.window, index)
		placed := fresh
		if old != nil {
			workspace.ReplaceWindow(old, fresh)
			placed = old
		}
		if !c.has('d') {
			c.server.selectWindow(placed)
			c.server.focusViewer(from.window)
		}
		if move {
			from.winlink.Unlink()
		}
		return nil
	})
	if err != nil || old == nil {
		return err
	}
	return c.unlinkWindow(fresh)
}
