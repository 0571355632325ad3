package login

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
)

const (
	// profileTimeout leaves room for conda or environment modules on a cold network disk.
	// With two fallbacks it stays under the 30 s that near waits for a welcome.
	profileTimeout = 20 * time.Second
	// fallbackTimeout bounds each later way of reading the profile.
	fallbackTimeout = 4 * time.Second
	// probeVariable lets a profile skip what it should do only for a person.
	probeVariable = "TETHERMUX_READING_ENV"
	profileHint   = "have the profile skip that step when $" + probeVariable + " is set"
)

// Profile is what the user's shell gives a program that is typed at its first prompt.
type Profile struct {
	Env    []string
	Limits Limits
	// Warnings say where this falls short of that. Each has a hint.
	Warnings []error
}

// ReadProfile runs the login shell as a pane would, in the launch's folder. binDir holds the
// shim, and term is the near terminal's type. The result is always usable.
//
// It starts and waits for processes, so it must not run beside a wait4(-1).
func ReadProfile(ctx context.Context, binDir, term string, spec launch.Spec) Profile {
	a := currentAccount()
	identity := []string{"HOME=" + a.home, "SHELL=" + a.shell}
	own := environ.Merge([]string{"PATH=" + environ.DefaultPath}, spec.Defaults, withoutHooks(os.Environ()), identity)
	if a.name != "" {
		own = environ.Merge([]string{"USER=" + a.name, "LOGNAME=" + a.name}, own)
	}
	dir, err := directory(spec, a.home)
	if err != nil {
		dir = "/" // Resolve says why the launch fails
	}
	var profile Profile
	warn := func(hint, format string, args ...any) {
		profile.Warnings = append(profile.Warnings, fault.New(hint, format, args...))
	}
	shells, _ := NewShells(binDir) // the daemon and doctor report a failure
	p := probe{shell: a.shell, dir: dir, env: shells.Env(environ.Merge(own, []string{
		"TERM=" + Term(term, own), "TERM_PROGRAM=tmux", "PWD=" + dir, probeVariable + "=1",
		// A profile that starts tmux unless it is in one must go on. No server can have this socket.
		"TMUX=/dev/null/tethermux,0,0", "TMUX_PANE=%0",
	}))}
	if familyOf(a.shell) == unknownShell {
		p.shell = "/bin/sh"
		warn("export what programs need in ~/.profile", "the profile of %s cannot be read, so that of /bin/sh is used", a.shell)
	}

	got, err := p.onTerminal(ctx)
	if err != nil {
		var instead string
		got, instead = p.fallBack(ctx, err)
		warn(profileHint, "the profile of %s %w; %s", p.shell, err, instead)
	}
	if got.askedPassword {
		warn(profileHint, "the profile of %s asked for a password, and went on without one", p.shell)
	}
	if got.claudeKind != "" && spec.Program == "claude" {
		warn("give its flags and variables as `args` and `env` under [agent] in config.toml",
			"your shell's `claude` %s is skipped, and the program itself is run", got.claudeKind)
	}
	if got.env == nil {
		got.env = own
	}
	// These describe the shell that was asked, not the user.
	stale := []string{probeVariable, reportVariable, fifoVariable, dirVariable, "_", "PWD", "OLDPWD", "SHLVL", "LINES", "COLUMNS", "SSH_TTY", "TMUX", "TMUX_PANE"}
	env := slices.DeleteFunc(withoutHooks(got.env), func(entry string) bool {
		return got.tty != "" && strings.HasSuffix(entry, "="+got.tty) && !strings.HasPrefix(entry, gpgVariable+"=")
	})
	profile.Env = environ.Merge(identity, env, stale)
	profile.Limits = got.limits
	return profile
}

// fallBack tries the shell without a terminal, and then without the files for interactive use.
// It says which of them served.
func (p probe) fallBack(ctx context.Context, cause error) (report, string) {
	if !errors.Is(cause, errTooSlow) {
		if got, err := p.onPipes(ctx, "-l", "-i"); err == nil {
			return got, "it was read again without a terminal"
		}
	}
	if got, err := p.onPipes(ctx, "-l"); err == nil {
		return got, "going on without its interactive part, such as .bashrc or .zshrc"
	}
	return report{}, "going on without its variables"
}

// Messages returns each warning with its hint, as one line.
func (p Profile) Messages() []string {
	var lines []string
	for _, warning := range p.Warnings {
		lines = append(lines, fault.WithHint(warning))
	}
	return lines
}

const gpgVariable = "GPG_TTY"

// WithTerminal points GPG_TTY, if env has it, at a pane's own terminal.
func WithTerminal(env []string, tty string) []string {
	if _, set := environ.Lookup(env, gpgVariable); !set {
		return env
	}
	return environ.Merge(env, []string{gpgVariable + "=" + tty})
}
