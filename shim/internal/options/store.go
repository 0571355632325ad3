package options

import (
	"cmp"
	"slices"
	"strconv"

	"tethermux/relay"
)

// Store holds the options set at one place: the server, a session, a window, a pane, or the global
// session or window options. What it lacks comes from its parent.
type Store struct {
	parent *Store
	global Scope // for a store with no parent: the scope whose defaults it holds
	values map[string]value
}

// Item is one member of an array.
type Item struct {
	Index int
	Value string // for a hook, a command string to run
	// SetBy is the Change's, and NoSurface for a default.
	SetBy relay.SurfaceID
	shown string // as show-options and formats give it
}

// value is text for a plain option and items, in order of index, for an array.
type value struct {
	text  string
	items []Item
}

// NewGlobal returns the server options, or the global Session or Window options, at their defaults.
func NewGlobal(scope Scope) *Store { return &Store{global: scope} }

// New returns an empty store: a session's or window's under the global one, a pane's under its window's.
func New(parent *Store) *Store { return &Store{parent: parent} }

// SetParent makes s inherit from another store, as when a pane moves to another window.
func (s *Store) SetParent(parent *Store) { s.parent = parent }

// String returns an option's value, inherited if need be, as show-options -v prints it. The name is exact.
func (s *Store) String(option string) string { return s.get(option).text }

// Int returns the value of a number option.
func (s *Store) Int(option string) int {
	n, _ := strconv.Atoi(s.String(option)) // checked when it was set
	return n
}

// On reports whether a flag or a choice is "on".
func (s *Store) On(option string) bool { return s.String(option) == "on" }

// Items returns an array or hook, inherited if need be, in order of index. It is valid until the next change.
func (s *Store) Items(option string) []Item { return s.get(option).items }

// OwnItems is Items for what a command has set in s itself.
func (s *Store) OwnItems(option string) (items []Item, set bool) {
	v, set := s.values[option]
	return v.items, set
}

// Has reports whether the option is set in s itself.
func (s *Store) Has(option string) bool {
	_, ok := s.own(option, Lookup(option))
	return ok
}

// Put sets a plain option to a value that is known to be valid, in the form that String returns.
func (s *Store) Put(option, text string) { s.put(option, value{text: text}) }

// Format returns what #{name} gives, inherited if need be: flags are 1 or 0. The name is exact and may have an index.
// Formats try the server, pane, window, global window, session and global session stores, in that order.
func (s *Store) Format(name string) (string, bool) {
	n, ok := parseName(name)
	if !ok || n.Def == nil && !isUser(n.Option) {
		return "", false
	}
	v, ok := s.inherited(n.Option, n.Def)
	switch {
	case !ok:
		return "", false
	case n.is(Flag) && v.text == "on":
		return "1", true
	case n.is(Flag):
		return "0", true
	}
	return v.at(n), true
}

func (s *Store) get(option string) value {
	v, _ := s.inherited(option, Lookup(option))
	return v
}

func (s *Store) inherited(option string, def *Def) (value, bool) {
	for ; s != nil; s = s.parent {
		if v, ok := s.own(option, def); ok {
			return v, true
		}
	}
	return value{}, false
}

// own reads defaults from the table, so that a global store starts empty too.
func (s *Store) own(option string, def *Def) (value, bool) {
	if v, ok := s.values[option]; ok {
		return v, true
	}
	if def == nil || def.Scope&s.global == 0 {
		return value{}, false
	}
	v := value{text: def.initial}
	for i, text := range def.items {
		v.items = append(v.items, Item{i, text, relay.NoSurface, text})
	}
	return v, true
}

func (s *Store) put(option string, v value) {
	if s.values == nil {
		s.values = map[string]value{}
	}
	s.values[option] = v
}

// at returns the text that n names. An item that is not there is empty.
func (v value) at(n Name) string {
	if !n.isArray() {
		return v.text
	}
	if i, ok := v.find(n.Index); ok {
		return v.items[i].shown
	}
	return ""
}

func (v value) find(index int) (int, bool) {
	return slices.BinarySearchFunc(v.items, index, func(item Item, index int) int { return cmp.Compare(item.Index, index) })
}
