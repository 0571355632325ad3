package transport

import (
	"cmp"
	"context"
	"crypto/sha1"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/shared/fault"
)

// config is the settings for one host, under the lower-case names that ssh -G prints.
type config struct {
	alias  string // the host as it was typed
	values map[string][]string
}

// get returns an option's first value, or "" if it is unset or "none".
func (c *config) get(key string) string {
	if values := c.values[key]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

// on reads a flag. ssh -G prints some as yes and no, and others as true and false.
func (c *config) on(key string, unset bool) bool {
	if value := strings.ToLower(c.get(key)); value != "" {
		return value != "no" && value != "false" && value != "off"
	}
	return unset
}

func (c *config) number(key string, unset int) int {
	if n, err := strconv.Atoi(c.get(key)); err == nil {
		return n
	}
	return unset
}

func (c *config) address() string { return net.JoinHostPort(c.get("hostname"), c.get("port")) }

func (c *config) connectTimeout() time.Duration {
	return cmp.Or(time.Duration(c.number("connecttimeout", 0))*time.Second, defaultConnectTimeout)
}

// localForwards joins the two halves of each LocalForward with a colon.
func (c *config) localForwards() []string {
	if c.on("clearallforwardings", false) {
		return nil
	}
	var specs []string
	for _, value := range c.values["localforward"] {
		specs = append(specs, strings.Replace(value, " ", ":", 1))
	}
	return specs
}

// skipped returns a warning for each setting that ssh would act on, and no transport does.
func (c *config) skipped() (warnings []error) {
	if c.get("remotecommand") != "" {
		warnings = append(warnings, fault.New(
			"if it leads to another account, container or node, use `tethermux via 'ssh HOST COMMAND'`; -o RemoteCommand=none hides this",
			"RemoteCommand in your ssh config is skipped, so the workspace runs in the login's own account"))
	}
	for _, name := range []string{"RemoteForward", "DynamicForward"} {
		if len(c.values[strings.ToLower(name)]) > 0 && !c.on("clearallforwardings", false) {
			warnings = append(warnings, fault.New("keep `ssh -N HOST` running for it", "%s in your ssh config is skipped", name))
		}
	}
	return warnings
}

// paths returns the files that a repeatable option names.
func (c *config) paths(key string) []string {
	var paths []string
	for _, value := range c.values[key] {
		if value != "none" {
			paths = append(paths, c.expand(value))
		}
	}
	return paths
}

// expand replaces a leading ~ or ~user, ${VARIABLE} and ssh's % tokens in a path.
func (c *config) expand(path string) string {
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
	return c.tokens(path)
}

func (c *config) tokens(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	home, _ := os.UserHomeDir()
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	host := c.get("hostname")
	port := c.get("port")
	remote := c.get("user")
	return strings.NewReplacer("%%", "%", "%d", home, "%h", host, "%p", port, "%r", remote, "%n", c.alias,
		"%u", localUser(), "%i", strconv.Itoa(os.Getuid()), "%l", local, "%L", short, "%k", cmp.Or(c.get("hostkeyalias"), c.alias),
		"%C", fmt.Sprintf("%x", sha1.Sum([]byte(local+host+port+remote)))).Replace(text)
}

func localUser() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return os.Getenv("USER")
}

// resolve has ssh work out the settings, as only it reads every ssh_config exactly as it does.
// It is told the far command, on which Match can depend.
func resolve(ctx context.Context, program string, target Target) (*config, error) {
	c, err := resolveWith(ctx, program, target, []string{farCommand})
	if err == nil || !strings.Contains(err.Error(), "command-line and remote command") {
		return c, err
	}
	target.Options = slices.Concat([]string{"RemoteCommand=none"}, target.Options)
	c, err = resolveWith(ctx, program, target, []string{farCommand})
	if err == nil {
		c.values["remotecommand"] = []string{"set"}
	}
	return c, err
}

func resolveWith(ctx context.Context, program string, target Target, command []string) (*config, error) {
	if program == "" {
		return parseConfig(ctx, target)
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat([]string{"-G", "-T"}, target.sshArgs(), command)...)
	var stderr stderrTail
	cmd.Stderr = &stderr
	cmd.WaitDelay = exitTimeout
	out, err := cmd.Output()
	if cmd.ProcessState == nil || !cmd.ProcessState.Success() {
		why := err.Error()
		if all := lines(stderr.String()); len(all) > 0 {
			why = all[0]
		}
		if cmd.ProcessState == nil || strings.Contains(why, "Could not resolve") { // CanonicalizeHostname needs the network
			return nil, unreachable(why)
		}
		return nil, permanent(hintConfig, "ssh rejects its settings: %s", why)
	}
	c := &config{alias: target.Host(), values: map[string][]string{}}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		key = strings.ToLower(key)
		if strings.HasSuffix(key, "knownhostsfile") {
			c.values[key] = splitPaths(value)
		} else {
			c.values[key] = append(c.values[key], value)
		}
	}
	return c, nil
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
