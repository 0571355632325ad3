// Package lang reads and prints tmux 3.3a's command language: global flags, argument lists, command
// strings and source files. Errors carry tmux's own wording, since clients match on it.
package lang

import (
	"fmt"
	"strings"
)

// Many is the Max of a command that takes any number of arguments.
const Many = -1

// Spec is what the parser needs to know of a command.
type Spec struct {
	Name, Alias string
	Flags       string // as for getopt: "at:"
	Min, Max    int    // how many arguments may follow the flags
	Usage       string // without the name
	// BlocksFrom is the first argument, counted from 1, that may be { commands }. 0 is none.
	BlocksFrom int
}

// Command is one parsed command. It is not changed after parsing, so it can be run many times.
type Command struct {
	Spec *Spec
	Args
}

// Sequence is the commands of one line. When one fails, the rest of its sequence is skipped.
type Sequence []*Command

// List is what a parse gives: one sequence for an argv or a string, one for each line of a file.
type List []Sequence

// Find returns the command that word names: by alias, by name, or by a unique prefix of its name.
// An ambiguous word's error lists the candidates in the order of specs.
func Find(specs []*Spec, word string) (*Spec, error) {
	var found []*Spec
	for _, spec := range specs {
		if spec.Name == word || spec.Alias == word && word != "" {
			return spec, nil
		}
		if strings.HasPrefix(spec.Name, word) {
			found = append(found, spec)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%w: %s", ErrUnknownCommand, word)
	case 1:
		return found[0], nil
	}
	names := make([]string, len(found))
	for i, spec := range found {
		names[i] = spec.Name
	}
	return nil, fmt.Errorf("ambiguous command: %s, could be: %s", word, strings.Join(names, ", "))
}
