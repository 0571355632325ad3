package workspace

import "slices"

// Group is a set of sessions that have the same windows at the same indexes.
type Group struct {
	Name     string
	Sessions []*Session
}

// Group returns the group with this name, or nil.
func (m *Model) Group(name string) *Group {
	for _, s := range m.sessions {
		if s.Group != nil && s.Group.Name == name {
			return s.Group
		}
	}
	return nil
}

// StartGroup makes s the only member of a new group.
func (s *Session) StartGroup(name string) { s.Group = &Group{Name: name, Sessions: []*Session{s}} }

// Join gives s, which is new, the windows of other, from now on.
func (s *Session) Join(other *Session) {
	if other.Group == nil {
		other.StartGroup(other.Name)
	}
	for _, winlink := range other.Winlinks {
		s.addWinlink(winlink.Window, winlink.Index)
	}
	s.Group = other.Group
	s.Group.Sessions = append(s.Group.Sessions, s)
}

// GroupedWith reports whether other is another member of s's group.
func (s *Session) GroupedWith(other *Session) bool {
	return s != other && s.Group != nil && s.Group == other.Group
}

func (s *Session) members() []*Session {
	if s.Group == nil {
		return []*Session{s}
	}
	return slices.Clone(s.Group.Sessions)
}

func (s *Session) leaveGroup() {
	if s.Group != nil {
		s.Group.Sessions = without(s.Group.Sessions, s)
		s.Group = nil
	}
}

// Shared reports whether l's window would still be in a session without l.
func (l *Winlink) Shared() bool { return len(l.Window.Winlinks) > len(l.Session.members()) }
