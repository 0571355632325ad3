package lang

import (
	"cmp"
	"slices"
	"strings"

	"tethermux/internal/options"
)

// String prints the commands as show-hooks does. Parsing the text gives the same commands.
func (l List) String() string { return l.join(" ; ", " ;; ") }

// Escaped prints the commands as list-keys does, to stand as the arguments of another command.
func (l List) Escaped() string { return l.join(` \; `, ` \;\; `) }

func (l List) join(within, between string) string {
	var out strings.Builder
	for i, sequence := range l {
		if i > 0 {
			out.WriteString(between)
		}
		for j, command := range sequence {
			if j > 0 {
				out.WriteString(within)
			}
			out.WriteString(command.String())
		}
	}
	return out.String()
}

// String prints the command with its full name, its flags in order and its arguments quoted.
func (c *Command) String() string {
	flags := slices.Clone(c.flags)
	slices.SortStableFunc(flags, func(a, b flag) int { return cmp.Compare(a.letter, b.letter) })

	words, bare := []string{c.Spec.Name}, []byte{'-'}
	for _, f := range flags {
		if !f.hasValue {
			bare = append(bare, f.letter)
		}
	}
	if len(bare) > 1 {
		words = append(words, string(bare))
	}
	for _, f := range flags {
		if f.hasValue {
			words = append(words, "-"+string(f.letter), options.Quote(f.value))
		}
	}
	for _, v := range c.Values {
		if v.IsBlock {
			words = append(words, "{", v.Text, "}")
		} else {
			words = append(words, options.Quote(v.Text))
		}
	}
	return strings.Join(words, " ")
}
