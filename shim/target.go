package shim

import (
	"errors"
	"fmt"
	"strings"

	"tethermux/shim/internal/workspace"
)

// lookup says what a -t or -s names, and how strictly.
type lookup uint8

const (
	sessionTarget lookup = 1 << iota
	windowTarget
	paneTarget
	// mayFail runs the command even if the target is not found, with as much of it as was.
	mayFail
	// newIndex accepts a window index that is not in use.
	newIndex
	// orMarked makes the marked pane the default.
	orMarked
)

// target is a pane and the way to it. Only a mayFail or newIndex lookup leaves parts of it nil.
type target struct {
	session *workspace.Session
	winlink *workspace.Winlink
	window  *workspace.Window
	pane    *workspace.Pane
	// index is the window index that a newIndex lookup named, or workspace.AnyIndex.
	index int
}

func atSession(s *workspace.Session) target { return atWinlink(s.Current) }

func atWinlink(l *workspace.Winlink) target {
	return target{session: l.Session, winlink: l, window: l.Window, pane: l.Window.Active, index: workspace.AnyIndex}
}

func atPane(p *workspace.Pane) target { return atWinlink(p.Window.LatestWinlink()).with(p) }

func (t target) with(p *workspace.Pane) target {
	t.pane = p
	return t
}

// renewed returns t as the model now stands: a pane that moved is followed, and
// one that is gone gives way to its window or session. It is empty if those are gone too.
func (t target) renewed() target {
	window := t.window
	if t.pane.Alive() {
		window = t.pane.Window
	}
	winlink := t.winlink
	if !winlink.Alive() || winlink.Window != window {
		winlink = nil
		if window.Alive() && t.session.Alive() {
			winlink = t.session.WinlinkOf(window)
		}
		if winlink == nil && window.Alive() {
			winlink = window.LatestWinlink()
		}
	}
	switch {
	case winlink != nil && t.pane.Alive():
		return atWinlink(winlink).with(t.pane)
	case winlink != nil:
		return atWinlink(winlink)
	case t.session.Alive():
		return atSession(t.session)
	}
	return target{index: workspace.AnyIndex}
}

// check returns an error if a part of t has gone or moved, as it may while a command waits.
func (t target) check() error {
	switch {
	case t.pane != nil && (!t.pane.Alive() || t.pane.Window != t.window):
		return noPane(t.pane.Number)
	case t.winlink != nil && (!t.winlink.Alive() || t.winlink.Window != t.window):
		return fmt.Errorf("can't find window: @%d", t.window.ID)
	case t.session != nil && !t.session.Alive():
		return errors.New("can't find session: " + t.session.Name)
	}
	return nil
}

// address is a target's text, taken apart.
type address struct {
	session, window, pane     string
	exactSession, exactWindow bool
	// A part that punctuation marks as a window or pane is not tried as anything else.
	onlyWindow, onlyPane bool
}

func parseAddress(text string, how lookup) address {
	var a address
	rest := text
	if session, after, ok := strings.Cut(text, ":"); ok {
		a.session = session
		rest = after
		a.onlyWindow = true
	}
	a.window, a.pane, a.onlyPane = strings.Cut(rest, ".")
	if !a.onlyWindow && !a.onlyPane {
		a.window = ""
		switch {
		case text[0] == '@':
			a.window = text
		case text[0] == '%':
			a.pane = text
		case text[0] == '$' || how&sessionTarget != 0:
			a.session = text
		case how&windowTarget != 0:
			a.window = text
		default:
			a.pane = text
		}
	}
	a.session, a.exactSession = strings.CutPrefix(a.session, "=")
	a.window, a.exactWindow = strings.CutPrefix(a.window, "=")
	a.window = shortWindow(a.window)
	a.pane = shortPane(a.pane)
	return a
}

func shortWindow(word string) string {
	switch word {
	case "{start}":
		return "^"
	case "{end}":
		return "$"
	case "{last}":
		return "!"
	case "{next}":
		return "+"
	case "{previous}":
		return "-"
	}
	return word
}

func shortPane(word string) string {
	switch word {
	case "{last}", "{next}", "{previous}":
		return shortWindow(word)
	}
	if name := strings.TrimSuffix(strings.TrimPrefix(word, "{"), "}"); len(name) == len(word)-2 {
		if _, _, ok := compass(name); ok {
			return name
		}
	}
	return word
}

// find resolves a target's text. With an error, it returns as much as it found.
func (c *call) find(text string, how lookup) (target, error) {
	current := c.script.currentTarget()
	if how&orMarked != 0 && c.server.model.Marked != nil {
		current = atPane(c.server.model.Marked)
	}
	switch {
	case current.session == nil:
		return current, errors.New("no current target")
	case text == "":
		return current, nil
	case text == "=" || text == "{mouse}":
		return target{}, errors.New("no mouse target")
	case text == "~" || text == "{marked}":
		if c.server.model.Marked == nil {
			return target{}, errors.New("no marked target")
		}
		return atPane(c.server.model.Marked), nil
	}
	f := finder{server: c.server, address: parseAddress(text, how), current: current, newIndex: how&newIndex != 0}
	err := f.resolve()
	return f.found, err
}
