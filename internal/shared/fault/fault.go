// Package fault is the shape of every error that a person reads: a cause, then a next step.
// It also makes far text safe to show.
package fault

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Error pairs a cause with what to do about it.
type Error struct {
	Cause error
	Hint  string
}

// New returns an error with the formatted cause. The format may use %w.
func New(hint, format string, args ...any) *Error {
	return &Error{Cause: fmt.Errorf(format, args...), Hint: hint}
}

func (e *Error) Error() string { return e.Cause.Error() }

func (e *Error) Unwrap() error { return e.Cause }

// Hint returns the outermost hint in err's chain, or "".
func Hint(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Hint
	}
	return ""
}

// WithHint returns an error's text and its hint, if it has one, as one line.
func WithHint(err error) string {
	return strings.TrimSuffix(err.Error()+"; "+Hint(err), "; ")
}

// Print writes an error under a program's name, and its hint on the next line.
func Print(w io.Writer, program string, err error) {
	fmt.Fprintf(w, "%s: %s\n", program, Text(err.Error()))
	if hint := Hint(err); hint != "" {
		fmt.Fprintln(w, "hint:", Text(hint))
	}
}
