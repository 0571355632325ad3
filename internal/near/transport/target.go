// Package transport reaches a host, installs the host binary there if it is missing, and gives a byte
// stream to it.
package transport

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
)

// Kind is the way to a host.
type Kind string

// The kinds.
const (
	SSH   Kind = "ssh"
	Local Kind = "local"
	Via   Kind = "via"
)

// Transport is an SSH client.
type Transport string

// The transports. An empty one means Auto.
const (
	Auto    Transport = "auto"
	Builtin Transport = "builtin"
	OpenSSH Transport = "openssh"
)

// Target is all that is needed to reach a host again.
type Target struct {
	Kind Kind `json:"kind"`
	// Dest is [user@]host or an ssh:// URL; for Via it is the command.
	Dest string `json:"dest,omitempty"`

	ConfigFile   string    `json:"config_file,omitempty"`
	Identities   []string  `json:"identities,omitempty"`
	Port         int       `json:"port,omitempty"`
	User         string    `json:"user,omitempty"`
	Jump         string    `json:"jump,omitempty"`
	Options      []string  `json:"options,omitempty"`
	ForwardAgent bool      `json:"forward_agent,omitempty"`
	Transport    Transport `json:"transport,omitempty"`

	HostBinary string `json:"host_binary,omitempty"`

	// Attended is set if the last login waited for a person. A Dialer with no console then starts none.
	Attended bool `json:"attended,omitempty"`
}

// Host is a short name for the target: the host as it was typed, "local", or for a pipe the last
// word that is not a flag or a secret, which is usually the pod or container.
func (t Target) Host() string {
	switch t.Kind {
	case SSH:
		return parseDest(t.Dest).host
	case Via:
		var builtin *redact.Redactor
		for _, word := range slices.Backward(strings.Fields(builtin.Text(t.Dest))) {
			word = strings.Trim(word, `'"`)
			if word != "" && word[0] != '-' && !strings.Contains(word, "=") && !strings.Contains(word, redact.Mask) {
				return filepath.Base(word)
			}
		}
	}
	return string(t.Kind)
}

// Account is Host, with user@ before it if the command line names a user.
func (t Target) Account() string {
	if user := t.destination().user; t.Kind == SSH && user != "" {
		return user + "@" + t.Host()
	}
	return t.Host()
}

// Same reports whether two targets name the same account. Keys, jump hosts and transports are only
// ways to get there.
func (t Target) Same(other Target) bool {
	switch {
	case t.Kind != other.Kind:
		return false
	case t.Kind == SSH:
		return t.destination() == other.destination()
	default:
		return slices.Equal(strings.Fields(t.Dest), strings.Fields(other.Dest))
	}
}

// Absolute returns the target with paths that hold in any working directory.
func (t Target) Absolute() Target {
	absolute := func(path string) string {
		if path == "" || path == "none" || strings.ContainsAny(path[:1], "~%$") {
			return path
		}
		if full, err := filepath.Abs(path); err == nil {
			return full
		}
		return path
	}
	t.ConfigFile = absolute(t.ConfigFile)
	t.HostBinary = absolute(t.HostBinary)
	t.Identities = slices.Clone(t.Identities)
	for i, path := range t.Identities {
		t.Identities[i] = absolute(path)
	}
	return t
}

func (t Target) check() error {
	switch {
	case t.Kind == Local || t.Kind == Via:
		return nil
	case t.Kind != SSH:
		return fault.New("upgrade tethermux", "unknown kind of target %q", t.Kind)
	case !slices.Contains([]Transport{"", Auto, Builtin, OpenSSH}, t.Transport):
		return fault.New("use auto, builtin or openssh", "unknown transport %q", t.Transport)
	}
	dest := t.destination()
	if dest.host == "" || dest.host[0] == '-' || strings.ContainsFunc(dest.host, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}) {
		return fault.New("write it as for ssh: [user@]host", "%q is not a destination", t.Dest)
	}
	if port, err := strconv.ParseUint(dest.port, 10, 16); dest.port != "" && (err != nil || port == 0) {
		return fault.New("use a port from 1 to 65535", "%s is not a port", dest.port)
	}
	return nil
}

// destination is what the command line says of the account. Empty fields are left to ssh_config.
type destination struct{ user, host, port string }

func parseDest(text string) destination {
	if u, err := url.Parse(text); err == nil && strings.HasPrefix(text, "ssh://") {
		return destination{user: u.User.Username(), host: u.Hostname(), port: u.Port()}
	}
	at := strings.LastIndexByte(text, '@')
	return destination{user: text[:max(at, 0)], host: text[at+1:]}
}

func (t Target) destination() destination {
	dest := parseDest(t.Dest)
	if t.User != "" {
		dest.user = t.User
	}
	if t.Port != 0 {
		dest.port = strconv.Itoa(t.Port)
	}
	return dest
}

// Words returns the arguments that name the target to `tethermux ls`, `doctor` or `claude`, for a hint.
func (t Target) Words() []string {
	switch t.Kind {
	case Via:
		return []string{"--via", t.Dest}
	case SSH:
		return slices.DeleteFunc(t.sshArgs(), func(word string) bool { return word == "--" })
	}
	return []string{string(t.Kind)}
}

// sshArgs is the target as arguments of ssh, which keeps the first value it gets for an option.
func (t Target) sshArgs() []string {
	var args []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, value)
			}
		}
	}
	add("-F", t.ConfigFile)
	add("-i", t.Identities...)
	add("-l", t.User)
	add("-J", t.Jump)
	if t.Port != 0 {
		add("-p", fmt.Sprint(t.Port))
	}
	add("-o", t.Options...)
	if t.ForwardAgent {
		args = append(args, "-A")
	}
	return append(args, "--", t.Dest)
}
