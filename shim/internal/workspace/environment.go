package workspace

import (
	"maps"
	"slices"
	"strings"
)

// Environment is the global environment or a session's.
type Environment map[string]Variable

// Variable is one entry of an Environment.
type Variable struct {
	Value string
	// Removed is set-environment -r, and Hidden is -h.
	Removed, Hidden bool
	// Copied means that it came from a process, not from a command, so that a caller's own value wins.
	Copied bool
	// unset marks what is left of a variable after Unset: panes started earlier may still pass it on.
	unset bool
}

// Get returns a variable that has not been unset.
func (e Environment) Get(name string) (Variable, bool) {
	v, ok := e[name]
	return v, ok && !v.unset
}

// Unset forgets a variable.
func (e Environment) Unset(name string) {
	if _, ok := e[name]; ok {
		e[name] = Variable{unset: true}
	}
}

// Names returns the variables' names in order.
func (e Environment) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(name string) bool { return e[name].unset })
}

// Copy takes in NAME=value entries.
func (e Environment) Copy(entries []string) {
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			e[name] = Variable{Value: value, Copied: true}
		}
	}
}

// Entries returns what a process would get from e alone.
func (e Environment) Entries() []string {
	var entries []string
	for _, name := range e.Names() {
		if v := e[name]; !v.Removed && !v.Hidden {
			entries = append(entries, name+"="+v.Value)
		}
	}
	return entries
}

// Overlay returns what commands have set here and in a session, to lay over
// a caller's environment: NAME=value, or a bare name to remove.
func (e Environment) Overlay(session Environment) []string {
	merged := Environment{}
	for name, v := range e {
		if !v.Copied {
			merged[name] = v
		}
	}
	for name, v := range session {
		if global, ok := e[name]; v.unset && ok {
			merged[name] = global
		} else if !v.Copied {
			merged[name] = v
		}
	}
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		if v := merged[name]; !v.unset && !v.Removed && !v.Hidden {
			name += "=" + v.Value
		}
		entries = append(entries, name)
	}
	return entries
}
