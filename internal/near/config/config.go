// Package config reads the user's config.toml.
package config

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
)

// Settings are what holds for one host.
type Settings struct {
	Policy authz.Policy
	Audit  Audit
	Viewer Viewer
	Agent  Agent
}

// Audit is the [audit] table.
type Audit struct {
	Reads  bool
	Redact redact.Rules
	// Log has a Redactor made from Redact.
	Log audit.Options
}

// Viewer is the [viewer] table.
type Viewer struct {
	Kind    string
	Command []string
	// DetachKey is the control byte that starts a viewer command.
	DetachKey byte
}

// Agent is the [agent] table.
type Agent struct {
	Program string
	// Env holds NAME=VALUE.
	Env      []string
	UnsetEnv []string
	Args     []string
}

// Default returns what holds without a file.
func Default() Settings {
	return Settings{
		Policy: authz.DefaultPolicy(),
		Audit:  Audit{Log: audit.Options{MaxBytes: audit.DefaultMaxBytes, Keep: audit.DefaultKeep}},
		Viewer: Viewer{Kind: "auto", DetachKey: ']' & 0x1f},
	}
}

// DefaultPath returns where the file is looked for, or "" if there is no home directory.
func DefaultPath() string {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(home, ".config")
	}
	return filepath.Join(dir, "tethermux", "config.toml")
}

// Load returns the settings for a host, which may be written user@host. With an empty path
// it reads the default file, which need not exist. The whole file is checked, whatever the host.
func Load(path, host string) (Settings, error) {
	optional := path == ""
	path = cmp.Or(path, DefaultPath())
	text, err := read(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		// A link that leads nowhere stands for a policy that the user thinks is in force.
		if _, linkErr := os.Readlink(path); linkErr != nil {
			return Default(), nil
		}
	}
	if err != nil {
		return Settings{}, fault.New("name a TOML file with --config, or have none at "+DefaultPath()+" to use the defaults",
			"cannot read the configuration: %w", err)
	}
	entries, err := parse(path, text)
	if err != nil {
		return Settings{}, err
	}

	entries = slices.DeleteFunc(entries, func(e entry) bool { return !matches(e.pattern, host) })
	slices.SortStableFunc(entries, func(a, b entry) int { return specificity(a.pattern) - specificity(b.pattern) })
	settings := Default()
	var kind entry
	for _, e := range entries {
		if err := e.apply(&settings); err != nil {
			return Settings{}, err
		}
		if e.name == "viewer.kind" {
			kind = e
		}
	}
	if settings.Viewer.Kind == "command" && len(settings.Viewer.Command) == 0 {
		return Settings{}, fault.New("add "+commandExample, `%s: viewer.kind is "command", but viewer.command is not set`, kind.where)
	}
	settings.Audit.Log.Redactor, err = redact.New(settings.Audit.Redact)
	return settings, err
}

// read drops a byte order mark, and decodes the UTF-16 that one may announce.
func read(path string) ([]byte, error) {
	const limit = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if len(text) > limit {
		return nil, errors.New(path + " is larger than 1 MiB")
	}
	return text, err
}

// matches reports whether a [host."pattern"] table is for host. The top level has no pattern.
func matches(pattern, host string) bool {
	if pattern == "" {
		return true
	}
	if !strings.Contains(pattern, "@") {
		host = host[strings.LastIndexByte(host, '@')+1:]
	}
	wild := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("(?is)^"+wild+"$", host)
	return matched
}

// specificity orders tables so that the top level comes first, and a host's own name last.
func specificity(pattern string) int {
	const exact = 1 << 20
	switch wild := strings.Count(pattern, "*") + strings.Count(pattern, "?"); {
	case pattern == "":
		return -1
	case wild == 0:
		return exact + len(pattern)
	default:
		return len(pattern) - wild
	}
}
