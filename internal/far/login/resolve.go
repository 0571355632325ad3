package login

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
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
// hold the user's configuration and login. Settings that Claude Code forces on its own
// commands get back the value that they have in workspace.
func Scrub(env, workspace []string) []string {
	changes := []string{
		"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "AI_AGENT",
		"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
		"CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN",
		"CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
		"CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
	}
	insideClaude := environ.Get(env, "CLAUDECODE") != "" || environ.Get(env, "CLAUDE_CODE_ENTRYPOINT") != ""
	for _, forced := range []string{"GIT_EDITOR=true", "COREPACK_ENABLE_AUTO_PIN=0", "NoDefaultCurrentDirectoryInExePath=1"} {
		if !insideClaude || !slices.Contains(env, forced) {
			continue
		}
		change, _, _ := strings.Cut(forced, "=")
		if own, set := environ.Lookup(workspace, change); set {
			change += "=" + own
		}
		changes = append(changes, change)
	}
	return environ.Merge(env, changes)
}

// Resolve finds the directory and the program, given the far login environment. It starts nothing.
func Resolve(s launch.Spec, login []string) (Launch, error) {
	home := environ.Get(login, "HOME")
	dir, err := directory(s, home)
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
	lead := Launch{Dir: dir, Env: environ.Merge(s.Defaults, Scrub(login, nil), s.Unset, set, []string{"PWD=" + dir})}
	if s.Program == "" {
		return lead, nil
	}
	path, err := environ.LookPath(expandHome(s.Program, home), lead.Env)
	if errors.Is(err, environ.ErrNotFound) {
		if found := search(s, home); found != "" {
			// A program that a version manager installed needs the interpreter beside it.
			dirs := append(environ.Path(lead.Env), filepath.Dir(found))
			path = found
			err = nil
			lead.Env = environ.Merge(lead.Env, []string{"PATH=" + strings.Join(dirs, ":")})
		}
	}
	if err != nil {
		return Launch{}, fault.New(programHint(s, err), "%w", err)
	}
	lead.Argv = append([]string{path}, s.Args...)
	return lead, nil
}

// search takes the first pattern that finds the program, and of its matches the newest.
func search(s launch.Spec, home string) string {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	for _, pattern := range s.Search {
		matches, _ := filepath.Glob(filepath.Join(expandHome(pattern, literal.Replace(home)), literal.Replace(s.Program)))
		var newest fs.FileInfo
		var found string
		for _, path := range matches {
			info, err := os.Lstat(path)
			if err == nil && environ.Executable(path) == nil && (newest == nil || info.ModTime().After(newest.ModTime())) {
				newest = info
				found = path
			}
		}
		if found != "" {
			return found
		}
	}
	return ""
}

func programHint(s launch.Spec, err error) string {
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
