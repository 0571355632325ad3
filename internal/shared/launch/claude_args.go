package launch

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
