package transport

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/near/transport/sshconfig"
)

const (
	// personDelay is how long a login must have lasted for its failure to count as one that nobody approved.
	personDelay = 5 * time.Second
	// approvalDelay is more than an agent takes to sign, or a host to let one in, without asking anybody.
	approvalDelay = time.Second
	// maxUnanswered is how many logins in a row may go unanswered before a person must ask for the
	// next. Second-factor services lock an account after about ten.
	maxUnanswered = 2

	hintPerson = "attach from a terminal, or load a key with ssh-add"
)

// ErrNeedsPerson matches, with errors.Is, a Dial that can succeed only once a person answers or
// unlocks something. It is also Permanent: dial again when they ask, never on a timer.
var ErrNeedsPerson = failure.ErrNeedsPerson

var errOtherAttempt = errors.New("another attempt reached the host first")

// LoginAge is how long a Dial has been logging in to a host that has answered, or zero if none is.
// Such a login may be waiting for a phone or a key touch, so no other should be started beside it.
func (d *Dialer) LoginAge() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loggingIn == nil {
		return 0
	}
	return max(time.Since(d.loggingIn.answered), 1)
}

// hostAnswered makes this the only attempt, and gives it a person's time.
func (a *attempt) hostAnswered() {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case !a.running[a] || a.loggingIn == a:
	case a.loggingIn != nil:
		a.abort(errOtherAttempt)
	default:
		a.loggingIn = a
		a.answered = time.Now()
		a.watchdog.allow(personTimeout)
		for other := range a.running {
			if other != a {
				delete(a.running, other)
				other.abort(errOtherAttempt)
			}
		}
	}
}

// classifyLocked says which failures of a reconnect need a person.
func (a *attempt) classifyLocked(err error) error {
	_, refused := errors.AsType[refusedError](err)
	switch {
	case a.first || errors.Is(err, ErrNeedsPerson):
		return err
	case refused && a.hasAgent: // The agent has logged in before, so it is probably locked.
		return failure.NeedsPerson("unlock your SSH agent", "%w", err)
	case Permanent(err) || a.answered.IsZero() || a.shellAnswered:
		return err
	case time.Since(a.answered) < personDelay && !errors.Is(err, errNoShell):
		return err
	}
	a.unanswered++
	if a.unanswered < maxUnanswered {
		return err
	}
	return failure.NeedsPerson("approve the next one", "%d logins in a row were not approved: %w", a.unanswered, err)
}

// unattended reports whether nobody may be asked anything.
func (d *Dialer) unattended() bool { return d.console == nil }

var (
	errAttendedHost   = failure.NeedsPerson(hintPerson, "%w, as the last one did", ErrNeedsPerson)
	errAsksUnattended = failure.NeedsPerson(hintPerson, "the login asks for a password or a code, and %w", prompt.ErrNoTerminal)
	errKeysUnattended = failure.NeedsPerson(hintPerson, "each key needs a passphrase or a touch, and %w", prompt.ErrNoTerminal)
)

// promptedMethod reports whether a list of ways to log in has one that asks a person.
func promptedMethod(methods string) bool {
	return strings.Contains(methods, "password") || strings.Contains(methods, "keyboard-interactive")
}

// asksForApproval reports whether what a login printed sends the user to a phone or a browser.
func asksForApproval(printed string) bool {
	printed = strings.ToLower(printed)
	has := func(word string) bool { return strings.Contains(printed, word) }
	return has("push") || has("approv") || has("https://") && (has("authenticat") || has("browser"))
}

func isSecurityKey(algorithm string) bool { return strings.Contains(algorithm, "sk-") }

// sshCanLogInAlone reports whether ssh may have a way in that takes no key of ours and no prompt.
func sshCanLogInAlone(ctx context.Context, c *sshconfig.Config) bool {
	return runtime.GOOS == "darwin" || // The keychain may hold the passphrase.
		c.On("hostbasedauthentication", false) ||
		c.On("gssapiauthentication", false) && exec.CommandContext(ctx, "klist", "-s").Run() == nil
}

// awaitAgent gives the SSH agent a person's time, and says so if it is slow.
func (a *attempt) awaitAgent(what string) (done func()) {
	began := time.Now()
	resume := a.watchdog.allowMeanwhile(personTimeout)
	notice := time.AfterFunc(slowLogin, func() { a.asker.Notice(fmt.Sprintf("waiting for your SSH agent to %s", what)) })
	a.atAgent.Store(true)
	return func() {
		notice.Stop()
		a.atAgent.Store(false)
		resume()
		if time.Since(began) > approvalDelay {
			a.attended.Store(true)
		}
	}
}
