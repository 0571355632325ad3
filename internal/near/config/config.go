// Package config reads the user's config.toml.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tethermux/internal/shared/fault"
)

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
		// A symlink that leads nowhere stands for a policy that the user thinks is in force.
		if _, linkErr := os.Readlink(path); linkErr != nil {
			return Default(), nil
		}
	}
	if !optional && path == DefaultPath() && errors.Is(err, fs.ErrNotExist) {
		return Settings{}, fault.New("put it back; an empty file there gives the defaults", "the configuration is gone: %w", err)
	}
	if err != nil {
		return Settings{}, fault.New("name a TOML file with --config, or have none at "+DefaultPath()+" to use the defaults",
			"cannot read the configuration: %w", err)
	}
	var doc document
	if err := toml.Unmarshal(text, &doc); err != nil {
		return Settings{}, explainDecoding(path, text, err)
	}
	return doc.resolve(keysIn(path, text), host)
}

// document is the whole file.
type document struct {
	Settings
	Host map[string]*Settings `toml:"host"`
}

// resolve checks every key, and puts those that are for host over the defaults.
func (d *document) resolve(keys []key, host string) (Settings, error) {
	slices.SortStableFunc(keys, func(a, b key) int { return specificity(a) - specificity(b) })
	settings := Default()
	var kind key
	for _, k := range keys {
		pattern, name := k.split()
		table := &d.Settings
		if k.path[0] == "host" {
			if len(k.path) == 1 {
				continue
			}
			if !hostPattern().MatchString(pattern) {
				return Settings{}, fault.New(`a pattern is one name with no port, in which * and ? are wildcards: [host."*.example.com".policy]`,
					"%s: the host pattern %q can match nothing", k.where, pattern)
			}
			table = cmp.Or(d.Host[pattern], &Settings{})
		}
		if err := k.check(table); err != nil {
			return Settings{}, err
		}
		if matches(pattern, host) {
			k.copy(&settings, table)
			if slices.Equal(name, []string{"viewer", "kind"}) {
				kind = k
			}
		}
	}
	if settings.Viewer.Kind == "command" && len(settings.Viewer.Command) == 0 {
		return Settings{}, kind.explain(fault.New("add "+commandExample, `is "command", but viewer.command is not set`))
	}
	settings.derive()
	return settings, nil
}

// explainDecoding rewords the decoder's error, which names Go's types and only the first byte of a character.
func explainDecoding(path string, text []byte, err error) error {
	message := fault.Text(strings.TrimPrefix(err.Error(), "toml: "))
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := bad.Position()
		path = fmt.Sprintf("%s:%d", path, line)
		if strings.HasPrefix(message, "cannot ") && len(bad.Key()) > 0 {
			return key{path, bad.Key()}.mismatch()
		}
		message += fmt.Sprintf(", at %+.12q", bytes.Split(text, []byte("\n"))[line-1][column-1:])
	}
	return fault.New(`the file is TOML in UTF-8: [table] headings, then key = value once each, with plain spaces and "straight quotes"`,
		"%s: %s", path, message)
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

// hostPattern is an optional user, and then a name or an IPv6 address. A destination is matched without its port or scheme.
var hostPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([^\s,!/\\[]+@)?([\pL\pN*?_.+~%-]+|[[:xdigit:]*?.]*:[[:xdigit:]*?.]*:[\w*?.:%]*|[\w*?.-]+:[\w*?.-]*[a-zA-Z*?._-][\w*?.-]*)$`)
})

// matches reports whether a [host."pattern"] table is for host. The top level has no pattern.
func matches(pattern, host string) bool {
	if pattern == "" {
		return true
	}
	if !strings.Contains(pattern, "@") {
		host = host[strings.LastIndexByte(host, '@')+1:]
	}
	matched, _ := filepath.Match(strings.ToLower(pattern), strings.ToLower(host))
	return matched
}

// specificity orders tables so that the top level comes first, and a host's own name last.
func specificity(k key) int {
	pattern, _ := k.split()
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
