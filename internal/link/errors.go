package link

import (
	"errors"

	"tethermux/internal/fault"
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent reports whether trying again cannot mend err: the user has to change something first.
func Permanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

func permanent(hint, format string, args ...any) error {
	return permanentError{fault.New(hint, format, args...)}
}

// Hints that both SSH clients give.
const (
	hintUnreachable = "check the host's name and port, and your network"
	hintLogin       = "check the user and key (-l, -i, ssh-add); `ssh -v` with the same flags shows what is tried"
	hintUnknownHost = "connect once from a terminal, or add the host's key to known_hosts"
	hintConfig      = "correct the flag or the line of ssh_config"
)

func unreachable(why string) error { return fault.New(hintUnreachable, "%s", why) }
