package lang

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Value is an argument: a word, or commands in braces.
type Value struct {
	Text    string // for braces, the commands as they are printed
	IsBlock bool
	Block   List
}

// Args are a command's flags and the arguments after them.
type Args struct {
	Values []Value
	flags  []flag
}

// flag is one use of a flag.
type flag struct {
	letter   byte
	value    string
	hasValue bool
}

// Has reports whether the flag was given.
func (a *Args) Has(letter byte) bool { return a.Count(letter) > 0 }

// Count says how many times the flag was given.
func (a *Args) Count(letter byte) int {
	n := 0
	for _, f := range a.flags {
		if f.letter == letter {
			n++
		}
	}
	return n
}

// Lookup returns the last value given for a flag. As in tmux, a flag that ends the command where its
// value should follow is no error: Has is true, and Lookup finds nothing.
func (a *Args) Lookup(letter byte) (string, bool) {
	for _, f := range slices.Backward(a.flags) {
		if f.letter == letter && f.hasValue {
			return f.value, true
		}
	}
	return "", false
}

// Get returns the last value given for a flag, or "".
func (a *Args) Get(letter byte) string {
	value, _ := a.Lookup(letter)
	return value
}

// All returns every value given for a flag, in order.
func (a *Args) All(letter byte) []string {
	var values []string
	for _, f := range a.flags {
		if f.letter == letter && f.hasValue {
			values = append(values, f.value)
		}
	}
	return values
}

// Arg returns the text of argument i, counted from 0, or "" if there is none.
func (a *Args) Arg(i int) string {
	if i >= len(a.Values) {
		return ""
	}
	return a.Values[i].Text
}

// Words returns the text of every argument.
func (a *Args) Words() []string {
	var words []string
	for _, v := range a.Values {
		words = append(words, v.Text)
	}
	return words
}

// A parse error wraps one of these if the command or flag may be a newer tmux's.
var (
	ErrUnknownCommand = errors.New("unknown command")
	ErrUnknownFlag    = errors.New("unknown flag")
)

var errUsage = errors.New("usage")

// parseArgs reads what follows a command's name.
func (s *Spec) parseArgs(values []Value) (Args, error) {
	args, err := s.readFlags(values)
	if err == nil {
		err = s.checkValues(args.Values)
	}
	switch {
	case errors.Is(err, errUsage):
		return Args{}, fmt.Errorf("usage: %s %s", s.Name, s.Usage)
	case err != nil:
		return Args{}, fmt.Errorf("command %s: %w", s.Name, err)
	}
	return args, nil
}

func (s *Spec) readFlags(values []Value) (Args, error) {
	args := Args{Values: values}
	for len(args.Values) > 0 {
		word := args.Values[0]
		if word.IsBlock || len(word.Text) < 2 || word.Text[0] != '-' {
			break
		}
		args.Values = args.Values[1:]
		if word.Text == "--" {
			break
		}
		if err := s.readCluster(&args, word.Text[1:]); err != nil {
			return args, err
		}
	}
	return args, nil
}

// readCluster reads flags that share one dash. The last may take the next argument as its value.
func (s *Spec) readCluster(args *Args, cluster string) error {
	for ; cluster != ""; cluster = cluster[1:] {
		f := flag{letter: cluster[0]}
		at := strings.IndexByte(s.Flags, f.letter)
		switch {
		case f.letter == '?':
			return errUsage
		case !isLetter(f.letter) && !isDigit(f.letter):
			return fmt.Errorf("invalid flag -%s", cluster[:1])
		case at < 0:
			return fmt.Errorf("%w -%c", ErrUnknownFlag, f.letter)
		case !strings.HasPrefix(s.Flags[at+1:], ":"):
			args.flags = append(args.flags, f)
			continue
		case len(cluster) > 1:
			f.value = cluster[1:]
			f.hasValue = true
		case len(args.Values) == 0:
		case args.Values[0].IsBlock:
			return fmt.Errorf("-%c argument must be a string", f.letter)
		default:
			f.value = args.Values[0].Text
			f.hasValue = true
			args.Values = args.Values[1:]
		}
		args.flags = append(args.flags, f)
		break
	}
	return nil
}

func (s *Spec) checkValues(values []Value) error {
	for i, v := range values {
		if v.IsBlock && !s.takesBlock(i+1) {
			return fmt.Errorf(`argument %d must be "string"`, i+1)
		}
	}
	switch {
	case len(values) < s.Min:
		return fmt.Errorf("too few arguments (need at least %d)", s.Min)
	case s.Max != Many && len(values) > s.Max:
		return fmt.Errorf("too many arguments (need at most %d)", s.Max)
	}
	return nil
}

// takesBlock counts from 1. Where the first argument may be in braces, a surplus one is only "too many".
func (s *Spec) takesBlock(n int) bool {
	return s.BlocksFrom == 1 || s.BlocksFrom > 1 && n >= s.BlocksFrom && (s.Max == Many || n <= s.Max)
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
