// Package options holds tmux 3.3a's options and hooks: their table, their names, and a store for each scope.
// Errors carry tmux's own wording, since clients match on it. The package does no I/O and takes no locks.
package options

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Scope says where an option lives. A pane option has both Window and Pane.
type Scope uint8

// The scopes.
const (
	Server Scope = 1 << iota
	Session
	Window
	Pane
)

// Type is the kind of value that an option, or each item of an array, takes.
type Type uint8

// The types.
const (
	String Type = iota
	Style
	Number
	Flag
	Choice
	Key
	Colour
	Hook
)

// Def describes a built-in option or hook. It must not be changed.
type Def struct {
	Name  string
	Scope Scope
	Type  Type
	Array bool
	// Stored says why it has no effect, if it has none.
	Stored Reason

	initial    string   // the default, as show-options -v prints it
	items      []string // the default of an array
	separators string   // what splits a value given for a whole array
	choices    string   // separated by spaces; a toggle swaps the first two
	min, max   int64
}

// Reason says why an option is checked, kept and shown, but has no effect.
type Reason string

const (
	ownInterface Reason = "The status line, key bindings, modes, prompts and locks are your own multiplexer's"
	ownDrawing   Reason = "Your own multiplexer draws borders, popups and the active pane"
	asWritten    Reason = "A pane's output reaches your terminal as it was written, less what the filter drops. A passthrough is always unwrapped and filtered"
	ownTerminal  Reason = "Your terminal is on your machine, and the host does not set it up"
	neverFires   Reason = "What would set off these hooks never happens here"
)

// All returns every built-in option and hook, in the order of show-options.
func All() []Def { return slices.Clone(table[:]) }

// Lookup returns the built-in option with exactly this name, or nil.
func Lookup(name string) *Def {
	switch name {
	case "display-panes-color", "display-panes-active-color", "clock-mode-color", "cursor-color", "pane-colors":
		name = strings.Replace(name, "color", "colour", 1)
	}
	for i := range table {
		if table[i].Name == name {
			return &table[i]
		}
	}
	return nil
}

// NoIndex is the Index of a name that has no [n].
const NoIndex = -1

// Name is an option as a command names it.
type Name struct {
	Option string // in full, without the index
	Index  int    // or NoIndex
	Def    *Def   // nil for a user option, whose scope comes from the command's flags

	typed string // as errors repeat it
}

// Match resolves "name" or "name[index]", where name is a user option, a built-in one or a unique prefix of one.
// The -q flag silences its errors.
func Match(text string) (Name, error) {
	name, ok := parseName(text)
	if !ok { // tmux 3.3a has this word for a malformed name too
		return Name{}, fmt.Errorf("ambiguous option: %s", text)
	}
	if name.Def != nil || isUser(name.Option) {
		return name, nil
	}
	for i := range table {
		if !strings.HasPrefix(table[i].Name, name.Option) {
			continue
		}
		if name.Def != nil {
			return Name{}, fmt.Errorf("ambiguous option: %s", text)
		}
		name.Def = &table[i]
	}
	if name.Def == nil {
		return Name{}, fmt.Errorf("invalid option: %s", text)
	}
	name.Option = name.Def.Name
	return name, nil
}

// parseName splits off the index and looks the rest up exactly.
func parseName(text string) (Name, bool) {
	option, index, indexed := strings.Cut(text, "[")
	name := Name{Option: option, Index: NoIndex, typed: text}
	if indexed {
		digits, closed := strings.CutSuffix(index, "]")
		n, err := strconv.ParseInt(strings.TrimLeft(digits, " "), 10, 32)
		if !closed || err != nil || n < 0 {
			return name, false
		}
		name.Index = int(n)
	}
	if !isUser(option) {
		name.Def = Lookup(option)
		if name.Def != nil {
			name.Option = name.Def.Name
		}
	}
	return name, text != ""
}

func isUser(option string) bool { return strings.HasPrefix(option, "@") }

func (n Name) isArray() bool { return n.Def != nil && n.Def.Array }

func (n Name) is(t Type) bool { return n.Def != nil && n.Def.Type == t }
