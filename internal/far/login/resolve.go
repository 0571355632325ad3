package login

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tethermux/internal/shared/agent"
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
	lead := Launch{Dir: dir, Env: environ.Merge(s.Defaults, agent.Scrub(login, nil), s.Unset, set, []string{"PWD=" + dir})}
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
