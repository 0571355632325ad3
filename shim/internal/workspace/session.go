package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"tethermux/shim/internal/options"
)

// Session is a named, numbered list of windows. It ends with its last one.
type Session struct {
	ID      int
	Name    string
	Dir     string
	Options *options.Store
	Env     Environment
	// Winlinks are in order of index.
	Winlinks []*Winlink
	Current  *Winlink
	// Recent holds the windows that were current before, latest first.
	Recent []*Winlink
	// Group is nil unless the session shares its windows with others.
	Group *Group

	// Focus is the last move of the active pane that a command made.
	Focus FocusMove

	Created, Activity, Attached time.Time

	model *Model
	used  uint64
}

// FocusMove says which pane's command made another the active pane of a session.
type FocusMove struct {
	By, To *Pane
	At     time.Time
}

// Winlink is a window's place in a session.
type Winlink struct {
	Session *Session
	Index   int
	Window  *Window
	// Seen is when its alerts were last cleared.
	Seen time.Time
	// Announced is when the hooks for activity, a bell and silence were last due.
	Announced [3]time.Time
}

// AnyIndex asks for the first free index from base-index on.
const AnyIndex = -1

// NewSession adds a session, which the caller must give a window at once. With no name, its id is its name.
func (m *Model) NewSession(name, dir string, now time.Time) *Session {
	for name == "" {
		name = fmt.Sprint(m.NextSession)
		if m.named[name] != nil {
			name = ""
			m.NextSession++
		}
	}
	s := &Session{
		ID: m.NextSession, Name: name, Dir: dir, Options: options.New(m.SessionOptions), Env: Environment{},
		Created: now, model: m,
	}
	m.NextSession++
	m.sessions[s.ID] = s
	m.named[name] = s
	s.Use(now)
	return s
}

// Alive reports whether s still exists. It may be nil.
func (s *Session) Alive() bool { return s != nil && s.model.sessions[s.ID] == s }

// Use makes s the most recently used session.
func (s *Session) Use(now time.Time) { s.Activity, s.used = now, s.model.nextOrder() }

// Rename gives s a name that no other session has.
func (s *Session) Rename(name string) error {
	if name == s.Name {
		return nil
	}
	if s.model.named[name] != nil {
		return fmt.Errorf("duplicate session: %s", name)
	}
	delete(s.model.named, s.Name)
	s.Name = name
	s.model.named[name] = s
	for _, winlink := range s.Winlinks {
		winlink.Window.MarkChanged()
	}
	s.notify("session-renamed", nil)
	return nil
}

func (s *Session) notify(hook string, w *Window) {
	s.model.Notify(Event{Hook: hook, Session: s, Window: w})
}

func (s *Session) search(index int) (int, bool) {
	return slices.BinarySearchFunc(s.Winlinks, index, func(l *Winlink, index int) int { return cmp.Compare(l.Index, index) })
}

// At returns the window at an index, or nil.
func (s *Session) At(index int) *Winlink {
	if i, ok := s.search(index); ok {
		return s.Winlinks[i]
	}
	return nil
}

// WinlinkOf returns w's place in s, the current one if it has several, or nil.
func (s *Session) WinlinkOf(w *Window) *Winlink {
	var best *Winlink
	for _, winlink := range w.Winlinks {
		if winlink == s.Current {
			return winlink
		}
		if winlink.Session == s && (best == nil || winlink.Index < best.Index) {
			best = winlink
		}
	}
	return best
}

// Last returns the window that was current before this one, or nil.
func (s *Session) Last() *Winlink {
	if len(s.Recent) == 0 {
		return nil
	}
	return s.Recent[0]
}

// Step returns the window that is n places after l in its session, going round at the ends.
func (l *Winlink) Step(n int) *Winlink { return around(l.Session.Winlinks, l, n) }

// Alive reports whether l is still in its session. It may be nil.
func (l *Winlink) Alive() bool { return l != nil && l.Session.At(l.Index) == l }

// Select makes l its session's current window.
func (l *Winlink) Select() {
	s := l.Session
	if s.Current == l {
		return
	}
	s.Recent = without(s.Recent, l)
	if s.Current != nil {
		s.Recent = slices.Insert(s.Recent, 0, s.Current)
	}
	s.Current = l
	s.notify("session-window-changed", nil)
}

// FreeIndex returns the first unused index from base-index on.
func (s *Session) FreeIndex() int { return s.freeFrom(s.Options.Int("base-index")) }

func (s *Session) freeFrom(index int) int {
	for i, _ := s.search(index); i < len(s.Winlinks) && s.Winlinks[i].Index == index; i++ {
		index++
	}
	if index > math.MaxInt32 {
		return s.freeFrom(0)
	}
	return index
}

// MakeRoom frees an index by moving up the windows at and directly after it.
func (s *Session) MakeRoom(index int) error {
	free := s.freeFrom(index)
	if free < index {
		return errors.New("no free window index")
	}
	for _, member := range s.members() {
		for _, winlink := range member.Winlinks {
			if index <= winlink.Index && winlink.Index < free {
				winlink.Index++
			}
		}
	}
	return nil
}

// Renumber closes the gaps between indexes.
func (s *Session) Renumber() {
	base := min(s.Options.Int("base-index"), math.MaxInt32-len(s.Winlinks))
	for _, member := range s.members() {
		for i, winlink := range member.Winlinks {
			winlink.Index = base + i
		}
	}
}

// LinkWindow puts w at a free index, or AnyIndex.
func (s *Session) LinkWindow(w *Window, index int) *Winlink {
	if index == AnyIndex {
		index = s.FreeIndex()
	}
	for _, member := range s.members() {
		member.addWinlink(w, index)
	}
	return s.At(index)
}

func (s *Session) addWinlink(w *Window, index int) {
	winlink := &Winlink{Session: s, Index: index, Window: w}
	i, _ := s.search(index)
	s.Winlinks = slices.Insert(s.Winlinks, i, winlink)
	w.Winlinks = append(w.Winlinks, winlink)
	if s.Current == nil {
		s.Current = winlink
	}
	w.MarkChanged()
	s.notify("window-linked", w)
}

// Unlink takes a window out of one session and its group. Unless the window is being
// destroyed, it must have a place elsewhere.
func (l *Winlink) Unlink() {
	for _, member := range l.Session.members() {
		member.At(l.Index).remove()
	}
}

func (l *Winlink) remove() {
	s := l.Session
	if s.Current == l {
		cmp.Or(s.Last(), l.Step(-1)).Select()
	}
	s.Winlinks = without(s.Winlinks, l)
	s.Recent = without(s.Recent, l)
	l.Window.Winlinks = without(l.Window.Winlinks, l)
	l.Window.MarkChanged()
	if len(s.Winlinks) == 0 {
		s.destroy()
	}
	s.notify("window-unlinked", l.Window)
}

// Release takes the windows that other sessions also hold out of s alone. That ends s if it has no others.
func (s *Session) Release() {
	s.leaveGroup()
	for _, winlink := range slices.Clone(s.Winlinks) {
		if winlink.Window.HeldOutside(s) {
			winlink.remove()
		}
	}
}

func (s *Session) destroy() {
	s.leaveGroup()
	delete(s.model.sessions, s.ID)
	delete(s.model.named, s.Name)
	s.notify("session-closed", nil)
}

// SwapWindows exchanges the windows at two places.
func SwapWindows(a, b *Winlink) {
	first, second := a.Window, b.Window
	a.replace(second)
	b.replace(first)
}

// ReplaceWindow puts fresh's window in old's place, which no longer counts as visited, and old's window in fresh's.
func ReplaceWindow(old, fresh *Winlink) {
	SwapWindows(old, fresh)
	old.Session.Recent = without(old.Session.Recent, old)
}

func (l *Winlink) replace(w *Window) {
	for _, member := range l.Session.members() {
		winlink := member.At(l.Index)
		winlink.Window.Winlinks = without(winlink.Window.Winlinks, winlink)
		winlink.Window = w
		w.Winlinks = append(w.Winlinks, winlink)
	}
	w.MarkChanged()
}
