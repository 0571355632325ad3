// Package failure has the kinds of error with which connecting fails, and the far text that explains them.
package failure

import (
	"errors"

	"tethermux/internal/shared/fault"
)

// ErrNeedsPerson matches, with errors.Is, a failure that only a person's answer can mend.
var ErrNeedsPerson = errors.New("the login needs a person")

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// MarkPermanent marks an error that trying again cannot fix.
func MarkPermanent(err error) error { return permanentError{err} }

// Permanent returns such an error, with a hint.
func Permanent(hint, format string, args ...any) error {
	return MarkPermanent(fault.New(hint, format, args...))
}

// IsPermanent reports whether err wraps one.
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

type personError struct{ error }

func (e personError) Unwrap() error { return e.error }

func (personError) Is(target error) bool { return target == ErrNeedsPerson }

// MarkNeedsPerson makes an error match ErrNeedsPerson.
func MarkNeedsPerson(err error) error { return personError{err} }

// NeedsPerson returns a permanent error that matches ErrNeedsPerson.
func NeedsPerson(hint, format string, args ...any) error {
	return MarkNeedsPerson(Permanent(hint, format, args...))
}
