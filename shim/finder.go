package shim

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"tethermux/relay"
	"tethermux/shim/internal/format"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// finder resolves one address. Each method reports whether it found its part, and narrows found if so.
type finder struct {
	address
	server   *Server
	current  target
	newIndex bool
	found    target
}

func (f *finder) resolve() error {
	if f.pane != "" && f.newIndex {
		return errors.New("can't specify pane here")
	}
	if f.session != "" && !f.findSession(f.session) {
		return fmt.Errorf("can't find session: %s", f.session)
	}
	if f.window != "" && !f.findWindow(f.window, f.onlyWindow) {
		f.found = target{session: f.found.session}
		return fmt.Errorf("can't find window: %s", f.window)
	}
	if f.pane != "" && !f.findPane(f.pane) {
		f.found.pane = nil
		return fmt.Errorf("can't find pane: %s", f.pane)
	}
	if f.found.session == nil {
		f.found = f.current
	}
	return nil
}

// number reads an index, or an id after its sigil.
func number(text string) (int, bool) {
	n, err := options.ParseNumber(text, 0, math.MaxInt32)
	return int(n), err == nil
}

// offset reads "+", "-", "+2" and the like.
func offset(word string) (int, bool) {
	if word[0] != '+' && word[0] != '-' {
		return 0, false
	}
	n := 1
	if len(word) > 1 {
		n, _ = number(word[1:])
	}
	if word[0] == '-' {
		n = -n
	}
	return n, true
}

// named returns the item whose name is word, else starts with it, else matches it as a
// glob. It returns nil if the first of these that fits anything fits several.
func named[T any](items []*T, name func(*T) string, word string, exact bool) *T {
	tests := []func(string) bool{
		func(name string) bool { return name == word },
		func(name string) bool { return strings.HasPrefix(name, word) },
		func(name string) bool { return format.Glob(word, name) },
	}
	if exact {
		tests = tests[:1]
	}
	for _, fits := range tests {
		var match *T
		for _, item := range items {
			if !fits(name(item)) {
				continue
			}
			if match != nil {
				return nil
			}
			match = item
		}
		if match != nil {
			return match
		}
	}
	return nil
}

func (f *finder) findSession(word string) bool {
	model := f.server.model
	session := model.SessionNamed(word)
	if word[0] == '$' {
		if id, ok := number(word[1:]); ok {
			session = model.Session(id)
		}
	} else if session == nil {
		if attached := f.server.clients.named(word); attached != nil {
			session = attached.session
		} else {
			session = named(model.Sessions(), func(s *workspace.Session) string { return s.Name }, word, f.exactSession)
		}
	}
	if session != nil {
		f.found = atSession(session)
	}
	return session != nil
}

func (f *finder) findWindow(word string, only bool) bool {
	if word[0] == '@' {
		id, ok := number(word[1:])
		return ok && f.enter(f.server.model.Window(id))
	}
	if f.session != "" {
		return f.windowInSession(word)
	}
	f.found = atSession(f.current.session)
	if found := f.windowInSession(word); found || only {
		return found
	}
	f.found = target{}
	return f.findSession(word)
}

// enter goes to a window that was named by an id, which must be in the session if one was named.
func (f *finder) enter(w *workspace.Window) bool {
	if w == nil {
		return false
	}
	if f.session == "" {
		return f.take(w.LatestWinlink())
	}
	return f.take(f.found.session.WinlinkOf(w))
}

func (f *finder) take(winlink *workspace.Winlink) bool {
	if winlink != nil {
		f.found = atWinlink(winlink)
		f.found.index = winlink.Index
	}
	return winlink != nil
}

func (f *finder) takeIndex(index int) bool {
	session := f.found.session
	if f.take(session.At(index)) {
		return true
	}
	if !f.newIndex {
		return false
	}
	f.found = target{session: session, index: index}
	return true
}

func (f *finder) windowInSession(word string) bool {
	session := f.found.session
	steps, relative := offset(word)
	switch {
	case f.exactWindow:
	case relative && f.newIndex:
		// The window stays the current one, which is what -a and -b then count from.
		f.found.index = session.Current.Index + steps
		return 0 <= f.found.index && f.found.index <= math.MaxInt32
	case relative:
		return f.take(session.Current.Step(steps))
	case word == "!":
		return f.take(session.Last())
	case word == "^":
		return f.take(session.Winlinks[0])
	case word == "$":
		return f.take(session.Winlinks[len(session.Winlinks)-1])
	}
	if index, ok := number(word); ok && !relative && f.takeIndex(index) {
		return true
	}
	return f.take(named(session.Winlinks, func(l *workspace.Winlink) string { return f.server.windowName(l.Window) }, word, f.exactWindow))
}

func (f *finder) findPane(word string) bool {
	if word[0] == '%' {
		id, ok := number(word[1:])
		pane := f.server.model.PaneNumbered(relay.SurfaceID(id))
		if !ok || pane == nil || f.window != "" && pane.Window != f.found.window || f.window == "" && !f.enter(pane.Window) {
			return false
		}
		f.found.pane = pane
		return true
	}
	alone := f.found.session == nil
	if alone {
		f.found = f.current
	}
	if pane := f.paneInWindow(f.found.window, word); pane != nil {
		f.found.pane = pane
		return true
	}
	return alone && !f.onlyPane && f.findWindow(word, false)
}

func (f *finder) paneInWindow(w *workspace.Window, word string) *workspace.Pane {
	switch word {
	case "!":
		return w.Last
	case "{up-of}", "{down-of}", "{left-of}", "{right-of}":
		if w != f.current.window {
			return nil
		}
		return w.Active.Neighbour(relay.Direction(word[1 : len(word)-len("-of}")]))
	}
	if steps, ok := offset(word); ok {
		switch {
		case w == f.current.window:
			return w.Active.Step(steps)
		// In any other window, tmux 3.3a counts from the ends.
		case steps > 0:
			return w.Panes[0].Step(steps - 1)
		default:
			return w.Panes[0].Step(steps)
		}
	}
	if index, ok := number(word); ok {
		return w.PaneAt(index)
	}
	if across, down, ok := compass(word); ok {
		return w.PaneNear(across, down)
	}
	return nil
}

// compass reads a place such as "top" or "bottom-left".
func compass(word string) (across, down int, ok bool) {
	for i, place := range [...]string{"top-left", "top", "top-right", "left", "", "right", "bottom-left", "bottom", "bottom-right"} {
		if place != "" && strings.EqualFold(word, place) {
			return i%3 - 1, i/3 - 1, true
		}
	}
	return 0, 0, false
}
