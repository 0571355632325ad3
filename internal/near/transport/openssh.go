package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/sshconfig"
	"tethermux/internal/shared/fault"
)

// asPipe overrides whatever in ssh_config would make ssh other than a pipe to the far command.
var asPipe = []string{
	"-T", "-x", "-e", "none",
	"-o", "RemoteCommand=none", "-o", "RequestTTY=no", "-o", "ClearAllForwardings=yes", "-o", "PermitLocalCommand=no",
}

// laterOptions are overridden only if ssh -G shows them set, since an older ssh rejects their names.
var laterOptions = [][2]string{{"sessiontype", "default"}, {"stdinnull", "no"}, {"forkafterauthentication", "no"}}

func (a *attempt) openOpenSSH(ctx context.Context, program string, c *sshconfig.Config) (pipe, error) {
	a.route.Transport = string(OpenSSH)
	args := slices.Clone(asPipe)
	for _, option := range laterOptions {
		if values := c.Values[option[0]]; len(values) > 0 && values[0] != option[1] {
			args = append(args, "-o", option[0]+"="+option[1])
		}
	}
	// These would hide the reason for a failure.
	if level := c.Get("loglevel"); level == "SILENT" || level == "QUIET" || level == "FATAL" {
		args = append(args, "-o", "LogLevel=ERROR")
	}
	// A master that stays in the foreground would end with us, and so would every session that had joined it.
	if c.On("controlmaster", false) && !c.On("controlpersist", false) {
		args = append(args, "-o", "ControlMaster=no")
	}
	if a.unattended() {
		args = append(args, unattendedArgs(c, a.masterOnly)...)
	}
	// A proxy may be waiting for the user, in a prompt or a browser.
	if c.Get("connecttimeout") == "" && c.Get("proxycommand") == "" && c.Get("proxyjump") == "" {
		args = append(args, "-o", fmt.Sprintf("ConnectTimeout=%.0f", defaultConnectTimeout.Seconds()))
	}
	switch {
	case a.first:
		a.watchdog.allow(personTimeout)
	case c.Get("controlpath") == "":
		a.watchdog.allow(stepTimeout)
	case a.stalled: // The master may be holding a connection that has died.
		args = append(args, "-o", "ControlPath=none")
		a.watchdog.allow(stepTimeout)
	default:
		a.watchdog.allow(connectTimeout(c))
	}
	proxy, log := a.watchCommand(c.Get("proxycommand"))
	if proxy != c.Get("proxycommand") {
		args = append(args, "-o", "ProxyCommand="+proxy)
	}
	if !a.first {
		args = append(args, "-v")
		// This tells a network that has gone from a host that waits for a phone.
		if c.Number("serveraliveinterval", 0) == 0 {
			args = append(args, "-o", "ServerAliveInterval=10")
		}
	}
	// A login through a master says nothing of what the next would need.
	if c.Get("controlpath") != "" && a.target.Attended {
		a.attended.Store(true)
	}
	target := a.target
	if a.masterOnly {
		target.Jump = "" // ssh rejects -J beside a ProxyCommand
	}
	cmd := exec.Command(program, slices.Concat(args, target.sshArgs(), []string{a.bootstrap.Command("")})...)
	prompts := a.serveAskpass(ctx, cmd)
	child, err := startChild(cmd, log, func(state *os.ProcessState) error {
		if state != nil && state.ExitCode() != 255 {
			return noShell(a.stderr)
		}
		err := sshFailure(a.stderr.String())
		_, refused := errors.AsType[refusedError](err)
		switch {
		case a.masterOnly:
			return a.unattendedError()
		case refused && a.unattended() && promptedMethod(err.Error()):
			return cmp.Or(prompts.Failure(), errAsksUnattended)
		case Permanent(err):
			return cmp.Or(prompts.Failure(), err)
		}
		return err
	})
	if err != nil {
		return nil, fault.New("check your OpenSSH, or use --transport builtin", "cannot run ssh: %w", err)
	}
	// Close would leave ssh a moment in which to go on with the login.
	stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	a.loggedIn = append(a.loggedIn, func() { stop() })
	return child, nil
}

// unattendedArgs keep ssh from ways in that reach a person past its askpass program: a
// keyboard-interactive login may call a phone, and a security key waits for a touch.
func unattendedArgs(c *sshconfig.Config, masterOnly bool) []string {
	args := []string{"-o", "KbdInteractiveAuthentication=no"}
	if masterOnly {
		args = append(args, "-o", "ProxyCommand=false")
	}
	for _, option := range []string{"pubkeyacceptedalgorithms", "pubkeyacceptedkeytypes"} { // OpenSSH 8.5 renamed this option.
		if kept := strings.Join(slices.DeleteFunc(strings.Split(c.Get(option), ","), isSecurityKey), ","); kept != "" {
			args = append(args, "-o", option+"="+kept)
		}
	}
	return args
}

// sshFailure turns what ssh printed before it exited 255 into one line.
func sshFailure(stderr string) error {
	all := failure.Lines(stderr)
	find := func(parts ...string) string {
		for _, line := range slices.Backward(all) {
			if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(line, part) }) {
				return line
			}
		}
		return ""
	}
	switch {
	case len(all) == 0:
		return fault.New(hintUnreachable, "ssh ended with no message")
	case find("Host key verification failed") == "":
	case find("REVOKED HOST KEY") != "":
		return errRevokedKey
	case find("IDENTIFICATION HAS CHANGED") != "":
		_, where, _ := strings.Cut(find("Offending "), " key in ")
		name, _, _ := strings.Cut(strings.TrimPrefix(find(" has changed and you have"), "Host key for "), " ")
		return changedKey(cmp.Or(where, "known_hosts"), cmp.Or(name, "HOST"))
	default:
		return errUnknownKey
	}
	if line := find("Permission denied (", "Too many authentication failures"); line != "" {
		if find("agent refused operation") != "" {
			line += "; " + agentRefused
		}
		return refusedError{failure.Permanent(hintLogin, "the login was refused: %s", line)}
	}
	if line := find("Unable to negotiate"); line != "" {
		return failure.Permanent("allow one of the host's algorithms in ssh_config", "%s", line)
	}
	// ssh calls the other end of a proxy UNKNOWN. A proxy is not tried again, since it may have asked something.
	if find("kex_exchange_identification", "Exceeded MaxStartups") != "" && find("UNKNOWN") == "" {
		return errTurnedAway
	}
	// When a proxy fails, its own line says why; ssh's says only that it closed.
	cause := cmp.Or(find("ssh: ", "open failed: ", "not found"), all[len(all)-1])
	return unreachable(strings.TrimPrefix(cause, "ssh: "))
}
