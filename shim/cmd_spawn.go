package shim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// placeFormat is what -P prints for a new pane or window.
const placeFormat = "#{session_name}:#{window_index}.#{pane_index}"

func spawnCommands() []command {
	return []command{{
		name: "split-window", alias: "splitw", flags: "bc:de:fF:hIl:p:Pt:vZ", max: many, target: paneTarget, ownHook: true,
		yields: true,
		usage:  "[-bdefhIPvZ] [-c start-directory] [-e environment] [-F format] [-l size] [-t target-pane][shell-command]",
		note:   "With no room, the pane stays in its window, outside the layout. A missing directory or program is an error.",
		run:    splitWindow,
	}, {
		name: "new-window", alias: "neww", flags: "abc:de:F:kn:PSt:", max: many, target: windowTarget | newIndex, ownHook: true,
		yields: true, keepsTurnWith: "abkS",
		usage: "[-abdkPS] [-c start-directory] [-e environment] [-F format] [-n window-name] [-t target-window] [shell-command]",
		note:  "A missing directory or program is an error.",
		run:   newWindow,
	}, {
		name: "respawn-pane", alias: "respawnp", flags: "c:e:kt:", max: many, target: paneTarget,
		yields: true, holdsPane: true,
		usage: "[-k] [-c start-directory] [-e environment] [-t target-pane] [shell-command]",
		note:  "If the new process cannot start, that is an error and the old one goes on.",
		run: func(c *call) error {
			if c.server.terminals.running(c.pane) && !c.has('k') {
				return stillActive(c.target)
			}
			return c.respawn(c.target, "pane")
		},
	}, {
		name: "respawn-window", alias: "respawnw", flags: "c:e:kt:", max: many, target: windowTarget,
		usage: "[-k] [-c start-directory] [-e environment] [-t target-window] [shell-command]",
		run: func(c *call) error {
			if !c.has('k') && slices.ContainsFunc(c.window.Panes, c.server.terminals.running) {
				return fmt.Errorf("respawn window failed: window %s:%d still active", c.session.Name, c.winlink.Index)
			}
			first := c.with(c.window.Panes[0])
			if err := c.respawn(first, "window"); err != nil {
				return err
			}
			if err := first.check(); err != nil {
				return err
			}
			c.server.selectWindow(c.winlink) // tmux does, though its manual does not say so
			return c.closeEach(except(c.window.Panes, first.pane))
		},
	}}
}

func (c *call) respawn(at target, what string) error {
	launch := c.launch()
	exec, err := c.script.completeRespawn(&launch, at)
	if err != nil {
		return err
	}
	return c.gate(at.pane, relay.Respawn{Launch: launch, Kill: c.has('k')}, func(grant shimapi.Grant) error {
		if err := c.script.respawnPane(grant, launch, exec, at); err != nil {
			return fmt.Errorf("respawn %s failed: %w", what, err)
		}
		return nil
	})
}

// split reads the flags that split-window and join-pane share. The size is as it was asked for.
func (c *call) split() (workspace.Split, relay.Size, error) {
	split := workspace.Split{Direction: relay.Down, Full: c.has('f')}
	switch {
	case c.has('h') && c.has('b'):
		split.Direction = relay.Left
	case c.has('h'):
		split.Direction = relay.Right
	case c.has('b'):
		split.Direction = relay.Up
	}
	size, given := c.parsed.Lookup('l')
	if !given && c.has('p') {
		size = c.value('p') + "%"
		given = true
	}
	if !given {
		split.Size = workspace.Half
		return split, "", nil
	}
	whole := extents{c.pane.Cols, c.pane.Rows}
	if c.cmd.name != "split-window" {
		var err error
		split.Size, err = workspace.ParseExtent(size, whole[split.Axis()], math.MaxInt32)
		if err != nil {
			err = fmt.Errorf("size %w", err)
		}
		return split, "", err
	}
	if split.Full {
		whole = extents{c.window.Cols, c.window.Rows}
	}
	asked, err := sizeSplit(&split, size, whole)
	if err != nil && !c.has('l') {
		err = fmt.Errorf("create pane failed: -p %w", errors.Unwrap(err))
	}
	return split, asked, err
}

// sizeSplit sets a split's size from cells or a percentage of whole, and returns it in its plainest form.
func sizeSplit(split *workspace.Split, size string, whole extents) (relay.Size, error) {
	digits, percent := strings.CutSuffix(size, "%")
	n, err := options.ParseNumber(digits, 0, math.MaxInt32)
	switch {
	case err != nil && percent:
		return "", fmt.Errorf("percentage %w", err)
	case err != nil:
		return "", fmt.Errorf("lines %w", err)
	case !percent:
		split.Size = int(n)
		return relay.Size(fmt.Sprint(n)), nil
	}
	split.Size = whole[split.Axis()] * int(n) / 100
	return relay.Size(fmt.Sprint(n, "%")), nil
}

func splitWindow(c *call) error {
	split, size, err := c.split()
	if err != nil {
		return err
	}
	launch := c.launch()
	input := c.has('I') && len(c.args) == 0
	if input {
		launch.Command = []string{""}
	}
	if err := c.script.completeLaunch(&launch, c.target); err != nil {
		return err
	}
	var pane *workspace.Pane
	request := relay.Split{Launch: launch, Direction: split.Direction, Size: size, Focus: !c.has('d')}
	err = c.gate(c.pane, request, func(grant shimapi.Grant) (err error) {
		pane, err = c.script.splitPane(grant, launch, c.target, split)
		if err != nil {
			return err
		}
		if request.Focus {
			pane.Select()
			c.script.moveTo(c.with(pane))
		}
		c.window.Zoom(c.has('Z'))
		if c.window.Zoomed && !request.Focus {
			pane.FillWindow()
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.printNew(c.with(pane), placeFormat)
	if input {
		if err := c.showStdin(pane); err != nil {
			return err
		}
	}
	return c.after(c.cmd.name, c.with(pane))
}

// printNew answers -P.
func (c *call) printNew(made target, fallback string) {
	if c.has('P') {
		c.script.print(c.formatFor(made).expand(c.valueOr('F', fallback)))
	}
}

// insertionIndex returns the index that -a or -b asks for, else the target's, and whether room has to be made there.
func (c *call) insertionIndex() (index int, shift bool) {
	switch {
	case c.winlink != nil && c.has('b'):
		return c.winlink.Index, true
	case c.winlink != nil && c.has('a') && c.winlink.Index < math.MaxInt32:
		return c.winlink.Index + 1, true
	}
	return c.index, false
}

func newWindow(c *call) error {
	name := c.sessionFormat().expand(c.value('n'))
	if c.has('S') && c.has('n') && c.index == workspace.AnyIndex {
		if found, err := c.selectNamed(c.value('n')); found {
			return err
		}
	}
	index, shift := c.insertionIndex()
	var old, winlink *workspace.Winlink
	checkIndex := func() error {
		if !shift {
			old = c.session.At(index)
		}
		if old != nil && !c.has('k') {
			return fmt.Errorf("index %d in use", index)
		}
		if old != nil {
			if err := c.mayAffectPanes("the place of a window", old.Window.Panes...); err != nil {
				return err
			}
		}
		return target{session: c.session}.check()
	}
	request := relay.Create{Launch: c.launch(), SessionName: c.session.Name, WindowName: name, Focus: !c.has('d')}
	if err := cmp.Or(c.script.completeLaunch(&request.Launch, target{session: c.session}), checkIndex()); err != nil {
		return fmt.Errorf("create window failed: %w", err)
	}
	err := c.gate(nil, request, func(grant shimapi.Grant) error {
		cols, rows := c.server.windowSize(c.session)
		window, err := c.script.openWindow(grant, request, c.session, cols, rows, checkIndex)
		if err != nil {
			return err
		}
		if c.has('n') && name == "" {
			renameWindow(window, "")
		}
		if old != nil || shift && c.session.MakeRoom(index) != nil {
			index = workspace.AnyIndex
		}
		winlink = c.session.LinkWindow(window, index)
		return nil
	})
	if err == nil && old != nil {
		// If the gate will not close the old window, it is left at the free index.
		workspace.ReplaceWindow(old, winlink)
		err = c.unlinkWindow(winlink)
		winlink = old
	}
	if err != nil {
		return err
	}
	if request.Focus {
		c.server.selectWindow(winlink)
		c.script.moveTo(atWinlink(winlink))
	}
	c.printNew(atWinlink(winlink), placeFormat)
	return c.after(c.cmd.name, atWinlink(winlink))
}

// selectNamed is new-window -S.
func (c *call) selectNamed(name string) (found bool, err error) {
	var match *workspace.Winlink
	for _, winlink := range c.session.Winlinks {
		if c.server.windowName(winlink.Window) == name {
			if match != nil {
				return true, fmt.Errorf("multiple windows named %s", name)
			}
			match = winlink
		}
	}
	if match == nil || c.has('d') {
		return match != nil, nil
	}
	return true, c.selectWinlink(match)
}
