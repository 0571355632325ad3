package lang

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tethermux/shim/internal/options"
)

// String prints the commands as show-hooks does. That form loses "--" and some backslashes: see Source.
func (l List) String() string { return l.join((*Command).String, " ; ", " ;; ") }

// Source returns a command string that parses to the same commands, whatever the environment holds by then.
func (l List) Source() string { return l.join((*Command).source, " ; ", "\n") }

// Escaped prints the commands as list-keys does, to stand as the arguments of another command.
func (l List) Escaped() string { return l.join((*Command).String, ` \; `, ` \;\; `) }

func (l List) join(text func(*Command) string, within, between string) string {
	var out strings.Builder
	for i, sequence := range l {
		if i > 0 {
			out.WriteString(between)
		}
		for j, command := range sequence {
			if j > 0 {
				out.WriteString(within)
			}
			out.WriteString(text(command))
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

func (c *Command) source() string {
	words := []string{c.Spec.Name}
	for _, f := range c.flags {
		words = append(words, "-"+string(f.letter))
		if f.hasValue {
			words = append(words, quoteExactly(f.value))
		}
	}
	if len(c.Values) > 0 {
		words = append(words, "--")
	}
	for _, v := range c.Values {
		if v.IsBlock {
			words = append(words, "{", v.Block.Source(), "}")
		} else {
			words = append(words, quoteExactly(v.Text))
		}
	}
	return strings.Join(words, " ")
}

func quoteExactly(word string) string {
	out := []byte{'"'}
	for _, b := range []byte(word) {
		if strings.IndexByte("\"\\$~\n", b) >= 0 {
			out = fmt.Appendf(out, `\%03o`, b)
		} else {
			out = append(out, b)
		}
	}
	return string(out) + `"`
}
