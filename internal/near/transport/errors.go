package transport

import (
	"errors"
	"runtime"
	"strings"

	"tethermux/internal/shared/fault"
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent reports whether trying again cannot fix err: the user has to change something first.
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

func unreachable(why string) error { return fault.New(unreachableHint(runtime.GOOS, why), "%s", why) }

func unreachableHint(goos, why string) string {
	if goos == "darwin" && strings.Contains(strings.ToLower(why), "no route to host") {
		return "for a host on your own network, allow your terminal under System Settings > Privacy & Security > Local Network; otherwise " + hintUnreachable
	}
	return hintUnreachable
}

// refusedError is a login that the host turned down.
type refusedError struct{ error }

func (e refusedError) Unwrap() error { return e.error }

// errTurnedAway is a connection that the host closed before it had shown its key, so that nothing was sent yet.
var errTurnedAway = fault.New("sshd does that while too many logins are under way (MaxStartups); otherwise "+hintUnreachable,
	"the connection was closed before the login")

var errNoShell = errors.New("the host did not run sh")

func noShell(stderr *stderrTail) error {
	return fault.New("check that `ssh HOST sh` gives a shell: a forced command, or a profile that exits or reads its input, prevents it",
		"%w%s", errNoShell, stderr.suffix())
}

func changedKey(where, name string) error {
	return permanent("if you know why it changed, remove the old one with `ssh-keygen -R '"+name+"'`; if not, someone may be intercepting you",
		"the host key has changed, and is not the one in %s", where)
}

var (
	errUnknownKey           = permanent(hintUnknownHost, "the host key is not known, and was not accepted")
	errUnknownKeyNoTerminal = permanent(hintUnknownHost, "the host key is not known, and %w", errNoTerminal)
	errRevokedKey           = permanent("ask the host's administrator for its new key", "the host key has been revoked")
)
