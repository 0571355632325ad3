package options

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Listing says what show-options or show-hooks prints.
type Listing struct {
	ValuesOnly bool // -v
	Inherited  bool // -A
	WithHooks  bool // -H
	OnlyHooks  bool // show-hooks
}

// Show returns the lines for one option: none if it is not set here. The -q flag silences its error.
func (s *Store) Show(n Name, l Listing) ([]string, error) {
	lines := s.appendOption(nil, n, l, false)
	if lines == nil && n.Def == nil {
		return nil, fmt.Errorf("invalid option: %s", n.typed)
	}
	return lines, nil
}

// ShowAll returns the lines for the user options in s, then for the built-in ones of a scope.
func (s *Store) ShowAll(scope Scope, l Listing) []string {
	var lines []string
	for _, option := range slices.Sorted(maps.Keys(s.values)) {
		if isUser(option) && !l.OnlyHooks {
			lines = s.appendOption(lines, Name{Option: option, Index: NoIndex}, l, true)
		}
	}
	for i := range table {
		def := &table[i]
		hook := def.Type == Hook
		if def.Scope&scope != 0 && (hook == l.OnlyHooks || hook && l.WithHooks) {
			lines = s.appendOption(lines, Name{Option: def.Name, Index: NoIndex, Def: def}, l, true)
		}
	}
	return lines
}

func (s *Store) appendOption(lines []string, n Name, l Listing, all bool) []string {
	v, ok := s.own(n.Option, n.Def)
	mark := ""
	if !ok && l.Inherited {
		v, ok = s.inherited(n.Option, n.Def)
		mark = "*"
	}
	switch {
	case !ok:
	case !n.isArray() || n.Index != NoIndex:
		lines = append(lines, l.line(n, mark, v.at(n)))
	case len(v.items) > 0:
		for _, item := range v.items {
			n.Index = item.Index
			lines = append(lines, l.line(n, mark, item.shown))
		}
	case l.ValuesOnly:
	case all:
		lines = append(lines, n.Option+mark)
	default:
		lines = append(lines, n.Option)
	}
	return lines
}

func (l Listing) line(n Name, mark, text string) string {
	if l.ValuesOnly {
		return text
	}
	label := n.Option
	if n.Index != NoIndex {
		label += "[" + strconv.Itoa(n.Index) + "]"
	}
	if n.Def == nil || n.is(String) || n.is(Style) {
		text = Quote(text)
	}
	return label + mark + " " + text
}
