package login

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// Checks examines the host for `tethermux doctor`. binDir holds the shim, and term is the near
// terminal's type and claude the configured program, if there are any. Like Login, it must
// not run beside a wait4(-1).
func Checks(ctx context.Context, binDir, term, claude string) []wire.Check {
	start := time.Now()
	env, err := Login(ctx)
	shell := checkLogin(environ.Get(env, "SHELL"), time.Since(start), err)
	return []wire.Check{
		shell,
		checkShim(binDir, env),
		checkSockets(),
		checkState(),
		checkPTY(),
		checkTerm(term, env),
		checkAgent(os.Getenv("SSH_AUTH_SOCK")),
		checkLogout(),
		checkClaude(launch.Claude(launch.ClaudeOptions{Program: claude}), env),
		checkTmux(env),
	}
}

func passed(name, format string, args ...any) wire.Check {
	return wire.Check{Name: name, Detail: fmt.Sprintf(format, args...)}
}

func problem(name string, level wire.Level, err error) wire.Check {
	return wire.Check{Name: name, Level: level, Detail: err.Error(), Fix: fault.Hint(err)}
}

func checkLogin(shell string, took time.Duration, err error) wire.Check {
	const name = "login shell"
	if err != nil {
		return problem(name, wire.CheckWarn, err)
	}
	check := passed(name, "%s on %s/%s, logs in within %s", shell, runtime.GOOS, runtime.GOARCH, took.Round(time.Millisecond))
	if took > plainShellDelay {
		check.Level = wire.CheckWarn
		check.Fix = "have the profile skip slow steps when $" + probeVariable + " is set"
	}
	return check
}

func checkShim(binDir string, env []string) wire.Check {
	const name = "tmux shim"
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

func checkClaude(spec launch.Spec, env []string) wire.Check {
	launch, err := spec.Resolve(env)
	if errors.Is(err, environ.ErrNotFound) {
		err = fault.New(fault.Hint(err), "not found; only `tethermux claude` needs it")
	}
	if err != nil {
		return problem("claude", wire.CheckWarn, err)
	}
	return passed("claude", "%s", launch.Argv[0])
}

func checkTmux(env []string) wire.Check {
	if path, err := environ.LookPath("tmux", env); err == nil {
		return passed("real tmux", "%s; in a pane, -L, -S or an unset TMUX reach it", path)
	}
	return passed("real tmux", "none, and none is needed")
}
