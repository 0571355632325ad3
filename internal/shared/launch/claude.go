package launch

import (
	"cmp"
	"slices"
	"strings"

	"tethermux/internal/shared/agent"
)

// ClaudeOptions is what the user asked of `tethermux claude`.
type ClaudeOptions struct {
	Dir string
	// Program, Env (NAME=VALUE), UnsetEnv and ConfigArgs come from [agent].
	Program    string
	Env        []string
	UnsetEnv   []string
	ConfigArgs []string
	// Args are the words after "--".
	Args     []string
	NoAPIKey bool
	Headless bool
}

// Claude returns the launch of a Claude Code team lead.
func Claude(o ClaudeOptions) Spec {
	args, prompt := agent.ClaudeArgs(o.ConfigArgs, o.Args, o.Headless)
	spec := Spec{
		Kind:     KindClaude,
		Dir:      o.Dir,
		Program:  cmp.Or(o.Program, "claude"),
		Args:     args,
		Unset:    slices.Clone(o.UnsetEnv),
		Set:      slices.Clone(o.Env),
		Defaults: agent.ClaudeDefaults(),
		Search:   agent.ClaudeFolders(),
		Pipes:    o.Headless,
		Headless: o.Headless,
		Prompt:   prompt,
	}
	if o.NoAPIKey {
		// The flag overrides the config file.
		spec.Unset = append(spec.Unset, agent.ClaudeAPIKey)
		spec.Set = slices.DeleteFunc(spec.Set, func(entry string) bool { return strings.HasPrefix(entry, agent.ClaudeAPIKey+"=") })
	}
	return spec
}
