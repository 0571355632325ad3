package options

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"tethermux/relay"
)

// ErrAlreadySet is wrapped by the error of a Change with IfUnset. The -q flag silences it.
var ErrAlreadySet = errors.New("already set")

var errEmptyValue = errors.New("empty value")

// Change is what set-option or set-hook asks for.
type Change struct {
	Value   string
	NoValue bool // none was given: a flag or choice toggles
	Append  bool // -a
	IfUnset bool // -o
	// By is the pane that asks.
	By relay.SurfaceID

	// Command checks a hook's command string and returns it in two forms: to run, and as show-hooks
	// prints it. If nil, it is kept as given.
	Command func(text string) (source, shown string, err error)
	// Executable says whether a new default-shell can be run. If nil, any absolute path will do.
	Executable func(path string) bool
}

// Set applies a change to the option that Match found.
func (s *Store) Set(n Name, c Change) error {
	if err := n.checkIndex(); err != nil {
		return err
	}
	old, isSet := s.own(n.Option, n.Def)
	if n.Index != NoIndex {
		_, isSet = old.find(n.Index)
	}
	switch {
	case c.IfUnset && isSet:
		return fmt.Errorf("%w: %s", ErrAlreadySet, n.typed)
	case c.NoValue && !n.is(Flag) && !n.is(Choice):
		return errEmptyValue
	case n.isArray():
		return s.setArray(n, old, c)
	}
	if c.Append && isSet {
		switch {
		case n.is(Style):
			c.Value = old.text + "," + c.Value
		case n.Def == nil || n.is(String):
			c.Value = old.text + c.Value
		}
	}
	if n.Def == nil {
		s.Put(n.Option, c.Value)
		return nil
	}
	current := s.String(n.Option)
	text, err := n.Def.check(current, c)
	if err == nil {
		s.Put(n.Option, text)
	} else if n.is(String) || n.is(Style) {
		s.Put(n.Option, current) // as in tmux, a refused string pins the inherited value
	}
	return err
}

// Unset removes an option, or one item of an array. In a global store the option returns to its default.
func (s *Store) Unset(n Name) error {
	if err := n.checkIndex(); err != nil {
		return err
	}
	if n.Index == NoIndex {
		delete(s.values, n.Option)
		return nil
	}
	v, _ := s.own(n.Option, n.Def)
	if i, ok := v.find(n.Index); ok {
		s.put(n.Option, value{items: slices.Delete(v.items, i, i+1)})
	}
	return nil
}

func (n Name) checkIndex() error {
	if n.Index != NoIndex && !n.isArray() {
		return fmt.Errorf("not an array: %s", n.typed)
	}
	return nil
}

// setArray keeps what it has done when an item is refused, as tmux does.
func (s *Store) setArray(n Name, old value, c Change) error {
	var v value
	if c.Append || n.Index != NoIndex {
		v.items = old.items
	}
	defer func() { s.put(n.Option, v) }()

	if n.Index != NoIndex {
		if c.Append && n.is(String) {
			c.Value = v.at(n) + c.Value
		}
		return v.setItem(n.Def, n.Index, c)
	}
	for _, c.Value = range strings.FieldsFunc(c.Value, func(r rune) bool { return strings.ContainsRune(n.Def.separators, r) }) {
		free := sort.Search(len(v.items), func(i int) bool { return v.items[i].Index > i })
		if err := v.setItem(n.Def, free, c); err != nil {
			return err
		}
	}
	return nil
}

func (v *value) setItem(def *Def, index int, c Change) error {
	text, err := def.check("", c)
	item := Item{index, text, c.By, text}
	if def.Type == Hook && c.Command != nil {
		item.Value, item.shown, err = c.Command(text)
	}
	if err != nil {
		return err
	}
	if i, ok := v.find(index); ok {
		v.items[i] = item
	} else {
		v.items = slices.Insert(v.items, i, item)
	}
	return nil
}
