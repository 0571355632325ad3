package transport

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"tethermux/internal/shared/fault"
)

// farCommand is all that the login shell gets. It means the same in bash, zsh, fish, tcsh and dash.
const farCommand = "exec sh"

// asPipe overrides whatever in ssh_config would make ssh other than a pipe to farCommand.
var asPipe = []string{
	"-T", "-x", "-e", "none",
	"-o", "RemoteCommand=none", "-o", "RequestTTY=no", "-o", "ClearAllForwardings=yes", "-o", "PermitLocalCommand=no",
}

// laterOptions are overridden only if ssh -G shows them set, since an older ssh rejects their names.
var laterOptions = [][2]string{{"sessiontype", "default"}, {"stdinnull", "no"}, {"forkafterauthentication", "no"}}

func (a *attempt) openOpenSSH(ctx context.Context, program string, c *config) (pipe, error) {
	a.route.Transport = string(OpenSSH)
	args := slices.Clone(asPipe)
	for _, option := range laterOptions {
		if values := c.values[option[0]]; len(values) > 0 && values[0] != option[1] {
			args = append(args, "-o", option[0]+"="+option[1])
		}
	}
	// These would hide the reason for a failure.
	if level := c.get("loglevel"); level == "SILENT" || level == "QUIET" || level == "FATAL" {
		args = append(args, "-o", "LogLevel=ERROR")
	}
	// A proxy may be waiting for the user, in a prompt or a browser.
	if c.get("connecttimeout") == "" && c.get("proxycommand") == "" && c.get("proxyjump") == "" {
		args = append(args, "-o", fmt.Sprintf("ConnectTimeout=%.0f", defaultConnectTimeout.Seconds()))
	}
	switch {
	case a.first:
		a.watchdog.allow(personTimeout)
	case c.get("controlpath") == "":
		a.watchdog.allow(stepTimeout)
	case a.stalled: // the master may be holding a connection that has died
		args = append(args, "-o", "ControlPath=none")
		a.watchdog.allow(stepTimeout)
	default:
		a.watchdog.allow(c.connectTimeout())
	}
	cmd := exec.Command(program, slices.Concat(args, a.target.sshArgs(), []string{farCommand})...)
	prompts := a.serveAskpass(ctx, cmd)
	child, err := startChild(cmd, a.stderr, func(state *os.ProcessState) error {
		if state != nil && state.ExitCode() != 255 {
			return noShell(a.stderr)
		}
		err := sshFailure(a.stderr.String())
		if Permanent(err) {
			return cmp.Or(prompts.failure(), err)
		}
		return err
	})
	if err != nil {
		return nil, fault.New("check your OpenSSH, or use --transport builtin", "cannot run ssh: %w", err)
	}
	return child, nil
}

// sshFailure turns what ssh printed before it exited 255 into one line.
func sshFailure(stderr string) error {
	all := lines(stderr)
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
		return permanent(hintLogin, "the login was refused: %s", line)
	}
	if line := find("Unable to negotiate"); line != "" {
		return permanent("allow one of the host's algorithms in ssh_config", "%s", line)
	}
	// When a proxy fails, its own line says why; ssh's says only that it closed.
	cause := cmp.Or(find("ssh: ", "open failed: ", "not found"), all[len(all)-1])
	return fault.New(hintUnreachable, "%s", strings.TrimPrefix(cause, "ssh: "))
}
