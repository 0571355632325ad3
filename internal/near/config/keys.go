package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"tethermux/authz"
	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

// setter stores a value. Its error goes on from the key's name.
type setter func(*Settings, value) error

var keys = [...]struct {
	table, key string
	set        setter
}{
	{"policy", "max_panes", func(s *Settings, v value) error { return number(&s.Policy.MaxPanes, v, 1, math.MaxInt32) }},
	{"policy", "calls_per_second", func(s *Settings, v value) error { return number(&s.Policy.CallsPerSecond, v, 1, math.MaxInt32) }},
	{"policy", "deny_methods", setDenyMethods},
	{"policy", "pane_scope", func(s *Settings, v value) error {
		return choice(&s.Policy.PaneScope, v, authz.ScopeWorkspace, authz.ScopeDescendants)
	}},
	{"policy", "clipboard", func(s *Settings, v value) error {
		return choice(&s.Policy.Clipboard, v, authz.ClipboardWrite, authz.ClipboardOff)
	}},
	{"policy", "when_detached", func(s *Settings, v value) error {
		return choice(&s.Policy.WhenDetached, v, authz.DetachedAllow, authz.DetachedDeny)
	}},

	{"audit", "reads", func(s *Settings, v value) error { return boolean(&s.Audit.Reads, v) }},
	{"audit", "patterns", setPatterns},
	{"audit", "typed_text", setTypedText},
	{"audit", "max_bytes", func(s *Settings, v value) error { return number(&s.Audit.Log.MaxBytes, v, 4096, 1<<40) }},
	{"audit", "keep", func(s *Settings, v value) error { return number(&s.Audit.Log.Keep, v, 1, 10000) }},

	{"viewer", "kind", func(s *Settings, v value) error {
		return choice(&s.Viewer.Kind, v, "auto", "tmux", "herdr", "zellij", "kitty", "command", "plain", "none")
	}},
	{"viewer", "command", setCommand},
	{"viewer", "detach_key", setDetachKey},

	{"agent", "program", setProgram},
	{"agent", "env", nil}, // a table; see setterOf
	{"agent", "unset_env", setUnsetEnv},
	{"agent", "args", func(s *Settings, v value) error { return list(&s.Agent.Args, v) }},
}

func setterOf(name []string) setter {
	if len(name) == 3 && name[0] == "agent" && name[1] == "env" {
		return func(s *Settings, v value) error { return setVariable(s, name[2], v) }
	}
	for _, k := range keys {
		if slices.Equal(name, []string{k.table, k.key}) {
			return k.set
		}
	}
	return nil
}

func keysOf(table string) []string {
	var names []string
	for _, k := range keys {
		if k.table == table {
			names = append(names, k.key)
		}
	}
	return names
}

func number[N int | int64](to *N, v value, least, most int64) error {
	n, err := strconv.ParseInt(v.text, 0, 64)
	switch {
	case v.kind == unstable.String:
		return errors.New("must be a whole number, without quotes")
	case v.kind != unstable.Integer || err != nil || n < least:
		return fmt.Errorf("must be a whole number, at least %d", least)
	case n > most:
		return fmt.Errorf("must be at most %d", most)
	}
	*to = N(n)
	return nil
}

func boolean(to *bool, v value) error {
	if v.kind != unstable.Bool {
		return errors.New("must be true or false, without quotes")
	}
	*to = v.text == "true"
	return nil
}

func choice[S ~string](to *S, v value, choices ...S) error {
	if v.kind == unstable.String && slices.Contains(choices, S(v.text)) {
		*to = S(v.text)
		return nil
	}
	quoted := make([]string, len(choices))
	for i, c := range choices {
		quoted[i] = strconv.Quote(string(c))
	}
	last := len(quoted) - 1
	return fmt.Errorf("must be %s or %s, not %.40q", strings.Join(quoted[:last], ", "), quoted[last], v.text)
}

// isText is false for a string that could not be handed to exec.
func (v value) isText() bool { return v.kind == unstable.String && !strings.Contains(v.text, "\x00") }

func list(to *[]string, v value) error {
	if v.kind != unstable.Array || slices.ContainsFunc(v.items, func(item value) bool { return !item.isText() }) {
		return errors.New(`must be a list of strings, such as ["one", "two"]`)
	}
	*to = nil
	for _, item := range v.items {
		*to = append(*to, item.text)
	}
	return nil
}

func setDenyMethods(s *Settings, v value) error {
	var names []string
	if err := list(&names, v); err != nil {
		return err
	}
	s.Policy.DenyMethods = nil
	for _, name := range names {
		if !relay.Method(name).Known() {
			return fault.New("the methods are "+strings.Trim(fmt.Sprint(relay.Methods()), "[]"), "lists %.40q, which is not a method", name)
		}
		s.Policy.DenyMethods = append(s.Policy.DenyMethods, relay.Method(name))
	}
	return nil
}

// setPatterns adds to the patterns, so that a host's table never exposes what the top level hides.
func setPatterns(s *Settings, v value) error {
	var patterns []string
	if err := list(&patterns, v); err != nil {
		return err
	}
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return fault.New("patterns are RE2 regular expressions; 'single quotes' keep their backslashes", "has a bad pattern: %w", err)
		}
	}
	s.Audit.Redact.Patterns = append(s.Audit.Redact.Patterns, patterns...)
	return nil
}

func setTypedText(s *Settings, v value) error {
	var how string
	err := choice(&how, v, "redact", "length")
	s.Audit.Redact.TypedLength = how == "length"
	return err
}

const commandExample = `command = ["wezterm", "cli", "split-pane", "--", "{bridge}"]`

func setCommand(s *Settings, v value) error {
	if err := list(&s.Viewer.Command, v); err != nil {
		return fault.New("for example: "+commandExample, "%w", err)
	}
	if !slices.ContainsFunc(s.Viewer.Command, func(word string) bool { return strings.Contains(word, "{bridge}") }) {
		return fault.New("for example: "+commandExample, "must hold {bridge}, which stands for the command that shows a pane")
	}
	return nil
}

func setDetachKey(s *Settings, v value) error {
	for _, prefix := range []string{"CTRL-", "CTRL+", "C-", "^"} {
		key, ok := strings.CutPrefix(strings.ToUpper(v.text), prefix)
		if !ok || v.kind != unstable.String || len(key) != 1 || key[0] < 'A' || key[0] > '_' {
			continue
		}
		if strings.ContainsAny(key, "HIJM[") {
			return fmt.Errorf("cannot be %s, which terminals send for Backspace, Tab, Enter or Escape", v.text)
		}
		s.Viewer.DetachKey = key[0] & 0x1f
		return nil
	}
	return errors.New(`must be Ctrl with a letter or one of \ ] ^ _, such as "Ctrl-]"`)
}

func setProgram(s *Settings, v value) error {
	if !v.isText() || v.text == "" {
		return errors.New("must be a program's name or path, in quotes")
	}
	s.Agent.Program = v.text
	return nil
}

func isVariable(name string) bool { return name != "" && !strings.ContainsAny(name, "=\x00") }

func setVariable(s *Settings, name string, v value) error {
	switch {
	case !isVariable(name):
		return errors.New("is not a variable's name")
	case !v.isText():
		return errors.New("must be a string, in quotes")
	}
	others := slices.DeleteFunc(s.Agent.Env, func(set string) bool { return strings.HasPrefix(set, name+"=") })
	s.Agent.Env = append(others, name+"="+v.text)
	return nil
}

func setUnsetEnv(s *Settings, v value) error {
	if err := list(&s.Agent.UnsetEnv, v); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Agent.UnsetEnv, func(name string) bool { return !isVariable(name) }) {
		return errors.New("must list the names of variables, without values")
	}
	return nil
}
