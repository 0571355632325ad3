package login

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// slowProfile is how long a profile may take before doctor mentions it.
const slowProfile = 2 * time.Second

// Checks examines the host for `tethermux doctor`. binDir holds the shim, term is the near
// terminal's type, and claude is how Claude Code would be launched. Like ReadProfile, it must
// not run beside a wait4(-1).
func Checks(ctx context.Context, binDir, term string, claude launch.Spec) []wire.Check {
	start := time.Now()
	profile := ReadProfile(ctx, binDir, term, claude)
	env := profile.Env
	return slices.Concat(checkProfile(profile, time.Since(start)), []wire.Check{
		checkShim(binDir, env),
		checkSockets(),
		checkState(),
		checkPTY(),
		checkTerm(term, env),
		checkAgent(os.Getenv("SSH_AUTH_SOCK")),
		checkLogout(),
		checkTmux(env),
	}, checkClaude(claude, env))
}

func passed(name, format string, args ...any) wire.Check {
	return wire.Check{Name: name, Detail: fmt.Sprintf(format, args...)}
}

func problem(name string, level wire.Level, err error) wire.Check {
	return wire.Check{Name: name, Level: level, Detail: err.Error(), Fix: fault.Hint(err)}
}

func checkProfile(profile Profile, took time.Duration) []wire.Check {
	const name = "login shell"
	shell := environ.Get(profile.Env, "SHELL")
	checks := []wire.Check{passed(name, "%s on %s/%s, logs in within %s", shell, runtime.GOOS, runtime.GOARCH, took.Round(time.Millisecond))}
	if took > slowProfile {
		checks[0].Level = wire.CheckWarn
		checks[0].Fix = "have the profile skip slow steps when $" + probeVariable + " is set"
	}
	for _, warning := range profile.Warnings {
		checks = append(checks, problem("profile", wire.CheckWarn, warning))
	}
	return checks
}

func checkShim(binDir string, env []string) wire.Check {
	const name = "stand-in tmux"
	shim := filepath.Join(binDir, "tmux")
	if err := environ.Executable(shim); err != nil {
		return problem(name, wire.CheckFail, fault.New("remove "+binDir+" and connect again", "%s: %w", shim, err))
	}
	if _, err := NewShells(binDir); err != nil {
		return problem(name, wire.CheckWarn, err)
	}
	if shell := environ.Get(env, "SHELL"); familyOf(shell) == unknownShell {
		return problem(name, wire.CheckWarn, fault.New("have its profile put $"+binVariable+" first on PATH",
			"%s is not a shell whose start-up we can follow", shell))
	}
	return passed(name, "%s, kept first on PATH", shim)
}

func checkSockets() wire.Check {
	dir, err := sock.FarDir()
	if err != nil {
		return problem("sockets", wire.CheckFail, err)
	}
	return passed("sockets", "%s", dir)
}

func checkState() wire.Check {
	const name = "journals"
	const minFree = 16 << 20
	dir, err := StateDir()
	if err != nil {
		return problem(name, wire.CheckFail, err)
	}
	var stat syscall.Statfs_t
	err = syscall.Statfs(dir, &stat)
	if err == nil && stat.Blocks > 0 && stat.Bavail*uint64(stat.Bsize) < minFree {
		return problem(name, wire.CheckWarn, fault.New("free some space there", "the disk that holds %s is full, or nearly", dir))
	}
	if home := homeStateDir(); dir != home {
		return problem(name, wire.CheckWarn, fault.New("make "+home+" writable", "in %s, which a reboot may clear", dir))
	}
	return passed(name, "%s", dir)
}

func checkPTY() wire.Check {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		return problem("terminals", wire.CheckFail, fault.New("mount devpts on /dev/pts, or raise kernel.pty.max", "%w", err))
	}
	_ = master.Close()
	return passed("terminals", "pseudo-terminals can be opened")
}

func checkTerm(near string, env []string) wire.Check {
	term := Term(near, env)
	if !hasTerminfo(term, env) {
		return problem("TERM", wire.CheckWarn, fault.New("install the host's terminfo package (ncurses-base)",
			"the host has no description of %s, so full-screen programs may fail", term))
	}
	return passed("TERM", "panes get %s", term)
}

// checkAgent looks at what the connection brought, which is what a reconnect renews.
func checkAgent(path string) wire.Check {
	const name = "ssh agent"
	if path == "" {
		return passed(name, "none; -A forwards yours, if sshd has AllowAgentForwarding")
	}
	if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeSocket == 0 {
		return problem(name, wire.CheckWarn, fault.New("connect with -A, and have no start-up file replace SSH_AUTH_SOCK",
			"SSH_AUTH_SOCK names %s, which is not a socket", path))
	}
	return passed(name, "panes reach the one at %s", path)
}

func checkLogout() wire.Check {
	if user := currentAccount().name; killsAtLogout("/", user) {
		return wire.Check{Name: "logout", Level: wire.CheckWarn, Detail: logoutCause, Fix: logoutFix(user)}
	}
	return passed("logout", "logind will not end the workspace")
}

func checkClaude(spec launch.Spec, env []string) []wire.Check {
	lead, err := Resolve(spec, env)
	if errors.Is(err, environ.ErrNotFound) {
		err = fault.New(fault.Hint(err), "not found; only `tethermux claude` needs it")
	}
	if err != nil {
		return []wire.Check{problem("claude", wire.CheckWarn, err)}
	}
	return []wire.Check{passed("claude", "%s", lead.Argv[0]), checkSignIn(lead.Env)}
}

func checkTmux(env []string) wire.Check {
	if path, err := environ.LookPath("tmux", env); err == nil {
		return passed("real tmux", "%s; in a pane, TETHERMUX_REAL_TMUX=1 reaches it", path)
	}
	return passed("real tmux", "none, and none is needed")
}
