package transport

import (
	"errors"
	"runtime"
	"strings"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/shared/fault"
)

// Permanent reports whether trying again cannot fix err: the user has to change something first.
func Permanent(err error) bool { return failure.IsPermanent(err) }

// Hints that both SSH clients give.
const (
	hintUnreachable = "check the host's name and port, and your network"
	hintLogin       = "check the user and key (-l, -i, ssh-add); `ssh -v` with the same flags shows what is tried"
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

func noShell(stderr *failure.Tail) error {
	return fault.New("check that `ssh HOST sh` gives a shell: a forced command, or a profile that exits or reads its input, prevents it",
		"%w%s", errNoShell, stderr.Suffix())
}

func changedKey(where, name string) error {
	return failure.Permanent("if you know why it changed, remove the old one with `ssh-keygen -R '"+name+"'`; if not, someone may be intercepting you",
		"the host key has changed, and is not the one in %s", where)
}

var (
	errUnknownKey = failure.Permanent(prompt.HintUnknownHost, "the host key is not known, and was not accepted")
	errRevokedKey = failure.Permanent("ask the host's administrator for its new key", "the host key has been revoked")
)
