// Package fault is the shape of every error that a person reads: a cause, then a next step.
// It also makes far text safe to show.
package fault

import (
	"errors"
	"fmt"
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
