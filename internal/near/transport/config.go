package transport

import (
	"cmp"
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"tethermux/internal/near/transport/failure"
	"tethermux/internal/near/transport/install"
	"tethermux/internal/near/transport/sshconfig"
)

// resolve has ssh work out the settings, as only it reads every ssh_config exactly as it does.
// It is told the far command, on which Match can depend.
func resolve(ctx context.Context, program string, target Target) (*sshconfig.Config, error) {
	c, err := resolveWith(ctx, program, target, []string{install.PlainCommand})
	if err == nil || !strings.Contains(err.Error(), "command-line and remote command") {
		return c, err
	}
	target.Options = slices.Concat([]string{"RemoteCommand=none"}, target.Options)
	c, err = resolveWith(ctx, program, target, []string{install.PlainCommand})
	if err == nil {
		c.Values["remotecommand"] = []string{"set"}
	}
	return c, err
}

func resolveWith(ctx context.Context, program string, target Target, command []string) (*sshconfig.Config, error) {
	if program == "" {
		return parseConfig(ctx, target)
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat([]string{"-G", "-T"}, target.sshArgs(), command)...)
	var stderr failure.Tail
	cmd.Stderr = &stderr
	cmd.WaitDelay = exitTimeout
	out, err := cmd.Output()
	if cmd.ProcessState == nil || !cmd.ProcessState.Success() {
		why := err.Error()
		if all := failure.Lines(stderr.String()); len(all) > 0 {
			why = all[0]
		}
		if cmd.ProcessState == nil || strings.Contains(why, "Could not resolve") { // CanonicalizeHostname needs the network
			return nil, unreachable(why)
		}
		return nil, failure.Permanent(hintConfig, "ssh rejects its settings: %s", why)
	}
	return sshconfig.FromDump(target.Host(), string(out)), nil
}

// parseConfig reads ssh_config on a machine that has no ssh to do it.
func parseConfig(ctx context.Context, t Target) (*sshconfig.Config, error) {
	dest := t.destination()
	c, err := sshconfig.Parse(ctx, sshconfig.CommandLine{
		Host: t.Host(), User: dest.user, Port: dest.port, Jump: t.Jump, File: t.ConfigFile, Command: install.PlainCommand,
		Identities: t.Identities, Options: t.Options, ForwardAgent: t.ForwardAgent,
	})
	if err != nil {
		return nil, failure.Permanent(hintConfig, "cannot use the SSH settings: %w", err)
	}
	return c, nil
}

func connectTimeout(c *sshconfig.Config) time.Duration {
	return cmp.Or(time.Duration(c.Number("connecttimeout", 0))*time.Second, defaultConnectTimeout)
}
