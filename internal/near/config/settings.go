package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
	"tethermux/relay"
)

// Settings are what holds for one host. A field with a toml tag is a key or a table of the file.
// The tags enum, min and max limit its values, and checks has any other rule.
type Settings struct {
	Policy authz.Policy `toml:"policy"`
	Audit  Audit        `toml:"audit"`
	Viewer Viewer       `toml:"viewer"`
	Agent  Agent        `toml:"agent"`
	Notify Notify       `toml:"notify"`
	Desk   Desk         `toml:"desk"`
}

// Audit is the [audit] table.
type Audit struct {
	Reads bool `toml:"reads"`
	Tools bool `toml:"tools"`
	// Patterns add up, so that a host's table never exposes what the top level hides.
	Patterns  []string `toml:"patterns" merge:"add"`
	TypedText string   `toml:"typed_text" enum:"redact,length"`
	MaxBytes  int64    `toml:"max_bytes" min:"4096" max:"1099511627776"`
	// Keep and KeepDays are 0 unless they are set; see audit.Options.
	Keep     int  `toml:"keep" min:"1" max:"10000"`
	KeepDays int  `toml:"keep_days" min:"1" max:"36500"`
	MyText   bool `toml:"my_text"`

	// Redact and Log are made from the keys above.
	Redact redact.Rules  `toml:"-"`
	Log    audit.Options `toml:"-"`
}

// Viewer is the [viewer] table.
type Viewer struct {
	Kind    string   `toml:"kind" enum:"auto,tmux,iterm2,herdr,zellij,kitty,wezterm,command,plain,none"`
	Command []string `toml:"command"`
	KeyName string   `toml:"detach_key"`
	Predict string   `toml:"predict" enum:"auto,off"`

	// DetachKey is KeyName's control byte, which starts a viewer command.
	DetachKey byte `toml:"-"`
}

// Agent is the [agent] table.
type Agent struct {
	Program   string            `toml:"program"`
	Variables map[string]string `toml:"env"`
	UnsetEnv  []string          `toml:"unset_env"`
	Args      []string          `toml:"args"`

	// Env holds Variables as NAME=VALUE.
	Env []string `toml:"-"`
}

// Notify is the [notify] table. Each command is an argv, and is not used if it is empty.
type Notify struct {
	On          []agentstate.State `toml:"on" enum:"blocked,error,done,working,idle"`
	Command     []string           `toml:"command"`
	HostCommand []string           `toml:"host_command"`
	HostAfter   string             `toml:"host_after"`

	// HostDelay is HostAfter as a duration.
	HostDelay time.Duration `toml:"-"`
	// Redactor is that of [audit], for the texts of an alert.
	Redactor *redact.Redactor `toml:"-"`
}

// Desk is the [desk] table. Each value is an argv, and if it is empty the platform's own is used.
type Desk struct {
	// Opener gets a URL as one last word, and ClipboardImage prints an image.
	Opener         []string `toml:"opener"`
	ClipboardImage []string `toml:"clipboard_image"`
}

// Default returns what holds without a file.
func Default() Settings {
	s := Settings{
		Policy: authz.DefaultPolicy(),
		Audit:  Audit{Tools: true, TypedText: "redact", MaxBytes: audit.DefaultMaxBytes},
		Viewer: Viewer{Kind: "auto", KeyName: "Ctrl-]", Predict: "auto"},
		Agent:  Agent{Variables: map[string]string{}},
		Notify: Notify{On: []agentstate.State{agentstate.Blocked, agentstate.Done, agentstate.Error}, HostAfter: "2m"},
	}
	s.derive()
	return s
}

// derive fills the fields that are not keys, from keys that have been checked.
func (s *Settings) derive() {
	s.Audit.Redact = redact.Rules{Patterns: s.Audit.Patterns, TypedLength: s.Audit.TypedText == "length"}
	redactor, _ := redact.New(s.Audit.Redact)
	s.Audit.Log = audit.Options{MaxBytes: s.Audit.MaxBytes, Keep: s.Audit.Keep, KeepDays: s.Audit.KeepDays, MyText: s.Audit.MyText, Redactor: redactor}
	s.Notify.Redactor = redactor
	s.Notify.HostDelay, _ = time.ParseDuration(s.Notify.HostAfter)
	s.Viewer.DetachKey = s.Viewer.KeyName[len(s.Viewer.KeyName)-1] & 0x1f
	for _, name := range slices.Sorted(maps.Keys(s.Agent.Variables)) {
		s.Agent.Env = append(s.Agent.Env, name+"="+s.Agent.Variables[name])
	}
}

const commandExample = `command = ["wezterm", "cli", "split-pane", "--", "{bridge}"]`

// checks are the rules that tags cannot state. Each runs if its key is set, and its error goes on from the key's name.
var checks = map[string]func(*Settings) error{
	"policy.deny_methods": func(s *Settings) error {
		for _, method := range s.Policy.DenyMethods {
			if !method.Known() && !slices.Contains(relay.NearMethods(), method) {
				return fault.New("the methods are "+strings.Trim(fmt.Sprint(append(relay.Methods(), relay.NearMethods()...)), "[]"), "lists %.40q, which is not a method", method)
			}
		}
		return nil
	},
	"policy.open_hosts": func(s *Settings) error {
		name := regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)
		return must(!slices.ContainsFunc(s.Policy.OpenHosts, func(host string) bool { return !name.MatchString(host) }),
			`list names such as "claude.com" or "*.github.com", without a scheme, port or path`)
	},
	"policy.sandbox":       func(s *Settings) error { return checkArgv(s.Policy.Sandbox) },
	"desk.opener":          func(s *Settings) error { return checkArgv(s.Desk.Opener) },
	"desk.clipboard_image": func(s *Settings) error { return checkArgv(s.Desk.ClipboardImage) },
	"audit.patterns": func(s *Settings) error {
		if _, err := redact.New(redact.Rules{Patterns: s.Audit.Patterns}); err != nil {
			return fault.New("patterns are RE2 regular expressions; 'single quotes' keep their backslashes", "has a bad %w", err)
		}
		return nil
	},
	"viewer.command": func(s *Settings) error {
		return must(strings.Contains(strings.Join(s.Viewer.Command, " "), "{bridge}"),
			"hold {bridge}, which stands for the command that shows a pane, as in "+commandExample)
	},
	"viewer.detach_key": func(s *Settings) error {
		return must(regexp.MustCompile(`^(?i:ctrl[-+]|c-|\^)[a-gkln-zA-GKLN-Z\\\]^_]$`).MatchString(s.Viewer.KeyName),
			`be Ctrl with a letter or one of \ ] ^ _, such as "Ctrl-]"; not H, I, J or M, which are Backspace, Tab and Enter`)
	},
	"notify.command":      func(s *Settings) error { return checkArgv(s.Notify.Command) },
	"notify.host_command": func(s *Settings) error { return checkArgv(s.Notify.HostCommand) },
	"notify.host_after": func(s *Settings) error {
		delay, err := time.ParseDuration(s.Notify.HostAfter)
		return must(err == nil && delay >= 0, `be a time with its unit, such as "30s" or "2m"`)
	},
	"agent.program": func(s *Settings) error { return must(s.Agent.Program != "", "be a program's name or path") },
	"agent.env": func(s *Settings) error {
		return must(areVariables(slices.Collect(maps.Keys(s.Agent.Variables))), `have the names of variables as its keys, without "="`)
	},
	"agent.unset_env": func(s *Settings) error {
		return must(areVariables(s.Agent.UnsetEnv), "list the names of variables, without values")
	},
}

func must(holds bool, rule string) error {
	if holds {
		return nil
	}
	return errors.New("must " + rule)
}

func checkArgv(argv []string) error {
	return must(len(argv) == 0 || argv[0] != "", "start with a program's name or path")
}

func areVariables(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.ContainsAny(name, "=\x00") })
}

// Fallback returns the settings for a command that must work though the file cannot be used. They have the
// last of the policies that a daemon was given, and delete no record, since the user's own limits are unknown.
func Fallback(given []authz.Policy) Settings {
	s := Default()
	s.Audit.Keep = math.MaxInt
	if len(given) > 0 {
		s.Policy = given[len(given)-1]
	}
	s.derive()
	return s
}

// HidingAllText returns settings that redact every free text, for when the user's patterns are unknown.
func (s Settings) HidingAllText() Settings {
	s.Audit.Patterns = []string{`(?s).+`}
	s.derive()
	return s
}
