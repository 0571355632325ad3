package login

import (
	"bytes"
	"cmp"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"tethermux/internal/shared/atomicfile"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
)

// Each shell has some variable that makes it read one more start-up file. Ours read the user's
// files and then put the shim back at the head of PATH, so no dotfile has to be edited.
//
//go:embed all:shell
var startup embed.FS

const (
	binVariable = "TETHERMUX_BIN"
	// The shells expand these two themselves, so no character in the path can be misread.
	bashHook  = "${" + binVariable + "}/shell/script.bash"
	loginHook = "${" + binVariable + "}/shell/login.sh"
	// promptHook serves an interactive bash that the user starts in a pane.
	// shell/login.sh has the same text.
	promptHook = `[ -z "${TETHERMUX_BIN-}" ] || . "$TETHERMUX_BIN/shell/prompt.sh"`
	// defaultDataDirs is what an unset XDG_DATA_DIRS means.
	defaultDataDirs = "/usr/local/share:/usr/share"
)

// Shells keeps one folder at the head of PATH.
type Shells struct {
	bin    string
	hooked bool
}

// NewShells writes the start-up files under binDir, which holds the shim. The result is always
// usable: with an error, which is a warning, a profile can hide the shim.
func NewShells(binDir string) (*Shells, error) {
	err := fs.WalkDir(startup, "shell", func(name string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(binDir, name), 0o700)
		}
		text, _ := startup.ReadFile(name)
		return replaceFile(filepath.Join(binDir, name), text)
	})
	if err != nil {
		return &Shells{bin: binDir}, fault.New("make "+binDir+" writable, or free some space",
			"a profile that resets PATH will hide tethermux's tmux: %w", err)
	}
	home := currentAccount().home
	// An installer that an agent runs appends to $ZDOTDIR/.zshrc, and means the user's.
	for _, name := range []string{".zshrc", ".zprofile", ".zlogin"} {
		_ = os.Symlink(filepath.Join(home, name), filepath.Join(binDir, "shell/zsh", name))
	}
	return &Shells{bin: binDir, hooked: true}, nil
}

// replaceFile never shows half a file to a shell of another daemon.
func replaceFile(path string, text []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
		return nil
	}
	return atomicfile.Write(path, text)
}

// Shim returns the path of the fake tmux.
func (s *Shells) Shim() string { return filepath.Join(s.bin, "tmux") }

// Env returns env with the shim first on PATH, and with what keeps it there in the shells that
// the process starts. Applying it twice changes nothing more.
func (s *Shells) Env(env []string) []string {
	env = withoutHooks(env)
	path := slices.DeleteFunc(environ.Path(env), func(dir string) bool { return dir == s.bin })
	set := []string{"PATH=" + strings.Join(slices.Insert(path, 0, s.bin), ":")}
	if !s.hooked {
		return environ.Merge(env, set)
	}
	set = append(set, binVariable+"="+s.bin,
		"XDG_DATA_DIRS="+cmp.Or(environ.Get(env, "XDG_DATA_DIRS"), defaultDataDirs)+":"+s.bin+"/shell")
	set = append(set, overrideVariable(env, "BASH_ENV", bashHook)...)
	set = append(set, overrideVariable(env, "ZDOTDIR", s.bin+"/shell/zsh")...)
	if environ.Get(env, "PROMPT_COMMAND") == "" {
		set = append(set, "PROMPT_COMMAND="+promptHook)
	}
	// A first-level `bash -c` assumes that sshd started it, and reads .bashrc in place of BASH_ENV.
	if level := environ.Get(env, "SHLVL"); level == "" || level == "0" {
		set = append(set, "SHLVL=1")
	}
	return environ.Merge(env, set)
}

// overrideVariable sets a variable, and keeps the user's value where our start-up file looks for it.
func overrideVariable(env []string, name, value string) []string {
	if own := environ.Get(env, name); own != "" {
		return []string{name + "=" + value, "TETHERMUX_" + name + "=" + own}
	}
	return []string{name + "=" + value, "TETHERMUX_" + name}
}

// withoutHooks undoes Env, whichever workspace it was done by.
func withoutHooks(env []string) []string {
	bin := environ.Get(env, binVariable)
	if bin == "" {
		return env
	}
	undo := []string{binVariable}
	for _, hook := range [][2]string{{"BASH_ENV", bashHook}, {"ZDOTDIR", bin + "/shell/zsh"}, {"PROMPT_COMMAND", promptHook}} {
		name := hook[0]
		saved := "TETHERMUX_" + name
		if environ.Get(env, name) == hook[1] {
			if own := environ.Get(env, saved); own != "" {
				name += "=" + own
			}
			undo = append(undo, name)
		}
		undo = append(undo, saved)
	}
	for _, list := range [][2]string{{"PATH", bin}, {"XDG_DATA_DIRS", bin + "/shell"}} {
		if value, ok := environ.Lookup(env, list[0]); ok {
			dirs := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return dir == list[1] })
			undo = append(undo, list[0]+"="+strings.Join(dirs, ":"))
		}
	}
	return environ.Merge(env, undo)
}

type family int

const (
	unknownShell family = iota
	posix
	bash
	zsh
	fish
	csh
)

func familyOf(shell string) family {
	// Packages name side-by-side versions zsh-5.9, bash5 or ksh93.
	switch strings.TrimRight(filepath.Base(shell), "-.0123456789") {
	case "sh", "dash", "ash", "ksh", "mksh", "oksh":
		return posix
	case "bash":
		return bash
	case "zsh":
		return zsh
	case "fish":
		return fish
	case "csh", "tcsh":
		return csh
	}
	return unknownShell
}

// Command says how to execute a pane's command: none is a login shell, one word is shell text,
// and more are an argv. The environment should have been through Shells.Env, and hold PWD.
func Command(command []string, shell string, env []string) (path string, argv, _ []string, err error) {
	if len(command) > 1 {
		path, err = environ.LookPath(command[0], env)
		return path, command, env, err
	}
	shell, err = environ.LookPath(cmp.Or(shell, environ.Get(env, "SHELL"), "/bin/sh"), env)
	if err != nil {
		shell = "/bin/sh"
	}
	if len(command) == 0 {
		argv, env = loginShell(shell, environ.Merge(env, []string{"SHELL=" + shell}))
		return shell, argv, env, nil
	}
	if f := familyOf(shell); f != posix && f != bash && f != zsh {
		shell = "/bin/sh"
	}
	return shell, []string{filepath.Base(shell), "-c", command[0]}, env, nil
}

func loginShell(shell string, env []string) (argv, _ []string) {
	name := filepath.Base(shell)
	bin := environ.Get(env, binVariable)
	switch family := familyOf(shell); {
	case bin == "":
	case family == bash && runtime.GOOS == "darwin" && shell == "/bin/bash":
		// Apple's bash reads no ENV in POSIX mode.
		return []string{name, "--rcfile", bin + "/shell/login.sh"}, environ.Merge(env, overrideVariable(env, "ENV", loginHook))
	case family == bash:
		// In POSIX mode a login bash reads ENV and nothing else.
		return []string{"-" + name, "--posix"}, environ.Merge(env, overrideVariable(env, "ENV", loginHook))
	case family == posix:
		// As a login shell it would read .profile first, which is free to point ENV elsewhere.
		return []string{name}, environ.Merge(env, overrideVariable(env, "ENV", loginHook))
	case family == csh:
		return []string{"-" + name}, environ.Merge(env, overrideVariable(env, "HOME", bin+"/shell/csh"))
	}
	return []string{"-" + name}, env
}
