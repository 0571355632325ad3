// Package sshconfig holds the ssh_config settings for one host, as ssh -G prints them or as it reads them itself.
package sshconfig

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/fault"
)

// Config is the settings for one host, under the lower-case names that ssh -G prints.
type Config struct {
	alias  string // the host as it was typed
	Values map[string][]string
}

// Get returns an option's first value, or "" if it is unset or "none".
func (c *Config) Get(key string) string {
	if values := c.Values[key]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

// On reads a flag. ssh -G prints some as yes and no, and others as true and false.
func (c *Config) On(key string, unset bool) bool {
	if value := strings.ToLower(c.Get(key)); value != "" {
		return value != "no" && value != "false" && value != "off"
	}
	return unset
}

// Number returns unset for an option that is no number.
func (c *Config) Number(key string, unset int) int {
	if n, err := strconv.Atoi(c.Get(key)); err == nil {
		return n
	}
	return unset
}

// Address returns the host and port to connect to.
func (c *Config) Address() string { return net.JoinHostPort(c.Get("hostname"), c.Get("port")) }

// LocalForwards joins the two halves of each LocalForward with a colon.
func (c *Config) LocalForwards() []string {
	if c.On("clearallforwardings", false) {
		return nil
	}
	var specs []string
	for _, value := range c.Values["localforward"] {
		specs = append(specs, strings.Replace(value, " ", ":", 1))
	}
	return specs
}

// Skipped returns a warning for each setting that ssh would act on, and no transport does.
func (c *Config) Skipped() (warnings []error) {
	if c.Get("remotecommand") != "" {
		warnings = append(warnings, fault.New(
			"if it leads to another account, container or node, use `tethermux via 'ssh HOST COMMAND'`; -o RemoteCommand=none hides this",
			"RemoteCommand in your ssh config is skipped, so the workspace runs in the login's own account"))
	}
	for _, name := range []string{"RemoteForward", "DynamicForward"} {
		if len(c.Values[strings.ToLower(name)]) > 0 && !c.On("clearallforwardings", false) {
			warnings = append(warnings, fault.New("keep `ssh -N HOST` running for it", "%s in your ssh config is skipped", name))
		}
	}
	return warnings
}

// Paths returns the files that a repeatable option names.
func (c *Config) Paths(key string) []string {
	var paths []string
	for _, value := range c.Values[key] {
		if value != "none" {
			paths = append(paths, c.Expand(value))
		}
	}
	return paths
}

// Expand replaces a leading ~ or ~user, ${VARIABLE} and ssh's % tokens in a path.
func (c *Config) Expand(path string) string {
	if start, _, _ := strings.Cut(path, "/"); start == "~" {
		path = "%d" + path[1:]
	} else if name, ok := strings.CutPrefix(start, "~"); ok {
		if account, err := user.Lookup(name); err == nil {
			path = account.HomeDir + path[len(start):]
		}
	}
	if strings.Contains(path, "${") {
		path = os.ExpandEnv(path)
	}
	return c.Tokens(path)
}

// Tokens replaces ssh's % tokens.
func (c *Config) Tokens(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	home, _ := os.UserHomeDir()
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	host := c.Get("hostname")
	port := c.Get("port")
	remote := c.Get("user")
	return strings.NewReplacer("%%", "%", "%d", home, "%h", host, "%p", port, "%r", remote, "%n", c.alias,
		"%u", localUser(), "%i", strconv.Itoa(os.Getuid()), "%l", local, "%L", short, "%k", cmp.Or(c.Get("hostkeyalias"), c.alias),
		"%C", fmt.Sprintf("%x", sha1.Sum([]byte(local+host+port+remote)))).Replace(text)
}

func localUser() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return os.Getenv("USER")
}

// FromDump reads what ssh -G has printed for a host.
func FromDump(alias, dump string) *Config {
	c := &Config{alias: alias, Values: map[string][]string{}}
	for line := range strings.Lines(dump) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		key = strings.ToLower(key)
		if strings.HasSuffix(key, "knownhostsfile") {
			c.Values[key] = splitPaths(value)
		} else {
			c.Values[key] = append(c.Values[key], value)
		}
	}
	return c
}

// splitPaths takes apart a list that ssh -G has joined with spaces, although a path may hold some.
func splitPaths(list string) []string {
	var paths []string
	for word := range strings.FieldsSeq(list) {
		if len(paths) > 0 && !strings.ContainsAny(word[:1], "/~%$") {
			paths[len(paths)-1] += " " + word
		} else {
			paths = append(paths, word)
		}
	}
	return paths
}

// Algorithms returns those that an option allows, in our order of preference. ssh -G gives the
// whole list; a config file may instead add to the defaults (+ or ^) or take from them (-).
func (c *Config) Algorithms(key string, safe, weak []string) []string {
	list := c.Get(key)
	if list == "" {
		return safe
	}
	allowed := []string{}
	for _, name := range slices.Concat(safe, weak) {
		listed := MatchList(strings.Split(strings.TrimLeft(list, "+-^"), ","), name)
		switch list[0] {
		case '+', '^':
			listed = listed || slices.Contains(safe, name)
		case '-':
			listed = !listed && slices.Contains(safe, name)
		}
		if listed && !slices.Contains(allowed, name) {
			allowed = append(allowed, name)
		}
	}
	return allowed
}
