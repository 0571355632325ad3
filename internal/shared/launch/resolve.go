package launch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
)

// Launch is a Spec as it applies to this host.
type Launch struct {
	// Dir is absolute, and could be entered.
	Dir string
	// Argv is empty for a login shell. Otherwise it starts with the absolute path of an executable.
	Argv []string
	Env  []string
}

// Scrub returns env without the variables that describe one Claude Code process, and would
// make another take itself for that one's child. They go by name: others with the same prefix
// hold the user's configuration and login.
func Scrub(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "AI_AGENT",
			"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
			"CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN":
			return true
		}
		return false
	})
}

// Resolve finds the directory and the program, given the far login environment. It starts nothing.
func (s Spec) Resolve(login []string) (Launch, error) {
	home := environ.Get(login, "HOME")
	dir, err := s.directory(home)
	if err != nil {
		return Launch{}, err
	}
	set := make([]string, len(s.Set))
	for i, entry := range s.Set {
		if name, value, ok := strings.Cut(entry, "="); ok {
			entry = name + "=" + expandHome(value, home)
		}
		set[i] = entry
	}
	launch := Launch{Dir: dir, Env: environ.Merge(s.Defaults, Scrub(login), s.Unset, set, []string{"PWD=" + dir})}
	if s.Program == "" {
		return launch, nil
	}
	path, err := environ.LookPath(expandHome(s.Program, home), launch.Env)
	if errors.Is(err, environ.ErrNotFound) {
		if found := s.search(home); found != "" {
			// A program that a version manager installed needs the interpreter beside it.
			dirs := append(environ.Path(launch.Env), filepath.Dir(found))
			path, err, launch.Env = found, nil, environ.Merge(launch.Env, []string{"PATH=" + strings.Join(dirs, ":")})
		}
	}
	if err != nil {
		return Launch{}, fault.New(s.programHint(err), "%w", err)
	}
	launch.Argv = append([]string{path}, s.Args...)
	return launch, nil
}

func (s Spec) directory(home string) (string, error) {
	dir := expandHome(s.Dir, home)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join("/", home, dir)
	}
	if rest, ok := strings.CutPrefix(s.Dir+"/", filepath.Clean(s.NearHome)+"/"); ok && filepath.IsAbs(s.NearHome) {
		if _, err := os.Stat(dir + "/."); err != nil {
			dir = filepath.Join("/", home, rest)
		}
	}
	// Looking up "." takes the same permission as entering.
	_, err := os.Stat(dir + "/.")
	failed, _ := errors.AsType[*fs.PathError](err)
	switch {
	case failed == nil:
		return filepath.Clean(dir), nil
	case s.Dir == "":
		return "/", nil // as sshd does for a user with no home
	case errors.Is(err, syscall.ENOENT):
		return "", fault.New("create it, or give -C another; a relative path starts at the host's home",
			"%s: no such directory", dir)
	}
	return "", fault.New("give -C a directory that you can enter", "%s: %w", dir, failed.Err)
}

// search takes the first pattern that finds the program, and of its matches the newest.
func (s Spec) search(home string) string {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	for _, pattern := range s.Search {
		matches, _ := filepath.Glob(filepath.Join(expandHome(pattern, literal.Replace(home)), literal.Replace(s.Program)))
		var newest fs.FileInfo
		var found string
		for _, path := range matches {
			info, err := os.Lstat(path)
			if err == nil && environ.Executable(path) == nil && (newest == nil || info.ModTime().After(newest.ModTime())) {
				newest, found = info, path
			}
		}
		if found != "" {
			return found
		}
	}
	return ""
}

func (s Spec) programHint(err error) string {
	switch {
	case errors.Is(err, environ.ErrNotExecutable):
		return "make it executable with chmod +x, on a file system that is not mounted noexec"
	case len(s.Search) > 0:
		return "install Claude Code on the host, or give its path as `program` under [agent] in config.toml"
	}
	return "install it on the host, or give its full path"
}

func expandHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
