package transport

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"mvdan.cc/sh/v3/shell"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/shared/fault"
)

func (a *attempt) openLocal() (pipe, error) {
	a.route.Transport = string(Local)
	a.watchdog.allow(stepTimeout)
	cmd := exec.Command("/bin/sh")
	// Signals from the user's terminal are for the proxy, which still has frames to send.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	const hint = "check that /bin/sh works"
	c, err := startChild(cmd, a.stderr, func(state *os.ProcessState) error {
		return fault.New(hint, "sh ended (%s)%s", state, a.stderr.Suffix())
	})
	if err != nil {
		return nil, fault.New(hint, "cannot run sh: %w", err)
	}
	return c, nil
}

func (a *attempt) openVia(ctx context.Context) (pipe, error) {
	a.route.Transport = string(Via)
	const hint = "give a command that runs its arguments on the host, such as 'docker exec -i box'"
	if a.unattended() && a.target.Attended {
		return nil, errAttendedHost
	}
	// A first run has no limit: a scheduler may queue it for hours.
	if !a.first {
		a.watchdog.allow(stepTimeout)
	}
	command, log := a.watchCommand(a.target.Dest)
	words, err := shell.Fields(command, os.Getenv)
	if err != nil {
		return nil, failure.Permanent(hint+"; put pipes and lists in a script", "cannot split %q into words: %w", a.target.Dest, err)
	}
	if len(words) == 0 {
		return nil, failure.Permanent(hint, "the command is empty")
	}
	cmd := exec.Command(words[0], append(words[1:], "sh")...)
	prompts := a.serveAskpass(ctx, cmd)
	c, err := startChild(cmd, log, func(state *os.ProcessState) error {
		if err := prompts.Failure(); err != nil {
			return err
		}
		if state != nil && state.Success() {
			return fault.New("the command must pass its standard input on; for docker and kubectl that is -i",
				"%s ended before sh answered%s", words[0], a.stderr.Suffix())
		}
		return fault.New("check that `"+a.target.Dest+" sh` gives a shell", "%s failed (%s)%s", words[0], state, a.stderr.Suffix())
	})
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return nil, failure.Permanent("install it, or give its full path", "cannot run %s: %w", words[0], errors.Unwrap(err))
	case err != nil:
		return nil, fault.New(hint, "cannot run %s: %w", words[0], err)
	}
	return c, nil
}
