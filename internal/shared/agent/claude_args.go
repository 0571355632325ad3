package agent

import (
	"slices"
	"strings"
)

// These lists are from Claude Code 2.1.358. A flag that is in neither takes one value, or may.
const (
	claudeSubcommands = "accept-program agents attach auth auto-mode daemon doctor gateway import install kill logs mcp plugin " +
		"plugins project purge rc remote-control respawn rm self-hosted-runner setup-token stop ultrareview update upgrade"
	claudeSwitches = "--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --background --bare " +
		"--bg --brief -c --chrome --continue --dangerously-skip-permissions --desktop --disable-slash-commands " +
		"--exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --ide --include-hook-events " +
		"--include-partial-messages --no-chrome --no-session-persistence -p --print --replay-user-messages --restricted " +
		"--safe-mode --strict-mcp-config --tmux --verbose --debug-to-stderr --enable-auto-mode --init --init-only --maintenance"
	claudeListFlags = "--add-dir --allowed-tools --allowedTools --betas --disallowed-tools --disallowedTools --file " +
		"--mcp-config --tools --channels --dangerously-load-development-channels"
)

func listed(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// isSubcommand reports whether the words start with one. After any flag of ours, it would be a prompt.
func isSubcommand(args []string) bool { return len(args) > 0 && listed(claudeSubcommands, args[0]) }

// splitPrompt separates the words that Claude Code would take as a prompt from its flags.
func splitPrompt(args []string) (flags []string, prompt string) {
	var words []string
	values := 0 // how many more the last flag can take
	for i, arg := range args {
		switch {
		case arg == "--":
			return flags, strings.Join(append(words, args[i+1:]...), " ")
		case listed(claudeListFlags, arg):
			values = len(args)
		case listed(claudeSwitches, arg), strings.HasPrefix(arg, "--") && strings.Contains(arg, "="):
			values = 0
		case strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, " \n"):
			values = 1
		case values > 0:
			values--
		default:
			words = append(words, arg)
			continue
		}
		flags = append(flags, arg)
	}
	return flags, strings.Join(words, " ")
}

// NeedsTerminal reports whether Claude Code draws a screen when given these words, rather than print and end.
func NeedsTerminal(args []string) bool { return !isSubcommand(args) && !ClaudeIsHeadless(args) }

// ClaudeIsHeadless reports whether Claude Code with these arguments answers a prompt without a screen.
func ClaudeIsHeadless(args []string) bool { return hasFlag(args, "-p --print") }

// IsClaudesFirstCall reports whether tmux's arguments are those with which Claude Code asks where it runs.
// It does that as it starts, even with no screen, and waits for the answer before it notes its conversation.
func IsClaudesFirstCall(argv []string) bool {
	return len(argv) > 0 && argv[len(argv)-1] == "#{session_name}:#{window_id}.#{pane_id}"
}

// ClaudeArgs returns the arguments of a lead: the config's, ours and the user's, and for a headless one the prompt among those.
// It puts our flags before the user's words, where neither a "--" nor a flag that takes
// any number of values can take them as values.
func ClaudeArgs(config, words []string, headless bool) (args []string, prompt string) {
	if isSubcommand(words) {
		return slices.Clone(words), ""
	}
	if headless {
		// With stream-JSON input, Claude Code ignores a prompt among its arguments.
		words, prompt = splitPrompt(words)
	}
	given := slices.Concat(config, words)
	// The config's words come first, so that one of our flags ends a list such as --mcp-config's.
	args = slices.Clone(config)
	add := func(flag string, value ...string) {
		if !hasFlag(given, flag) {
			args = append(append(args, flag), value...)
		}
	}
	if headless {
		if !ClaudeIsHeadless(given) {
			add("-p")
		}
		add("--input-format", "stream-json")
		add("--output-format", "stream-json")
		add("--verbose")
	}
	add("--teammate-mode", "tmux")
	return append(args, words...), prompt
}

// hasFlag reports whether any of the listed flags is among the arguments.
func hasFlag(args []string, list string) bool {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if name, _, _ := strings.Cut(arg, "="); listed(list, name) {
			return true
		}
	}
	return false
}
