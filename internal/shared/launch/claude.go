package launch

import (
	"cmp"
	"slices"
	"strings"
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

const apiKey = "ANTHROPIC_API_KEY"

// Claude returns the launch of a Claude Code team lead.
func Claude(o ClaudeOptions) Spec {
	var prompt string
	if o.Headless && !isSubcommand(o.Args) {
		// With stream-JSON input, Claude Code ignores a prompt among its arguments.
		o.Args, prompt = splitPrompt(o.Args)
	}
	spec := Spec{
		Kind:     KindClaude,
		Dir:      o.Dir,
		Program:  cmp.Or(o.Program, "claude"),
		Args:     claudeArgs(o),
		Unset:    slices.Clone(o.UnsetEnv),
		Set:      slices.Clone(o.Env),
		Defaults: []string{"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1", "CLAUDE_CODE_TMUX_TRUECOLOR=1", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1"},
		Search: []string{
			"~/.local/bin", "~/.claude/local", "~/.npm-global/bin", "~/.bun/bin", "~/.volta/bin",
			"~/.local/share/pnpm", "~/Library/pnpm", "~/.nvm/versions/node/*/bin",
			"~/.local/share/fnm/node-versions/*/installation/bin", "~/.local/share/mise/shims", "~/.asdf/shims", "~/bin",
			"/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin",
		},
		Pipes:    o.Headless,
		Headless: o.Headless,
		Prompt:   prompt,
	}
	if o.NoAPIKey {
		// The flag overrides the config file.
		spec.Unset = append(spec.Unset, apiKey)
		spec.Set = slices.DeleteFunc(spec.Set, func(entry string) bool { return strings.HasPrefix(entry, apiKey+"=") })
	}
	return spec
}

// NeedsTerminal reports whether Claude Code draws a screen when given these words, rather than print and end.
func NeedsTerminal(args []string) bool {
	return !isSubcommand(args) && !hasFlag(args, "-p") && !hasFlag(args, "--print")
}

// claudeArgs puts our flags before the user's words, where neither a "--" nor a flag that takes
// any number of values can take them as values.
func claudeArgs(o ClaudeOptions) []string {
	if isSubcommand(o.Args) {
		return slices.Clone(o.Args)
	}
	given := slices.Concat(o.ConfigArgs, o.Args)
	// The config's words come first, so that one of our flags ends a list such as --mcp-config's.
	args := slices.Clone(o.ConfigArgs)
	add := func(flag string, value ...string) {
		if !hasFlag(given, flag) {
			args = append(append(args, flag), value...)
		}
	}
	if o.Headless {
		if !hasFlag(given, "--print") {
			add("-p")
		}
		add("--input-format", "stream-json")
		add("--output-format", "stream-json")
		add("--verbose")
	}
	add("--teammate-mode", "tmux")
	return append(args, o.Args...)
}

func hasFlag(args []string, flag string) bool {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if arg == flag || strings.HasPrefix(arg, flag+"=") {
			return true
		}
	}
	return false
}
