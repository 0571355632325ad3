package launch

import (
	"slices"
	"strings"
)

// Kind says which command made a Spec.
type Kind string

// The kinds. A shell workspace has a login shell or a command for its lead.
const (
	KindClaude Kind = "claude"
	KindShell  Kind = "shell"
)

const conversationFlags = "-c --continue -r --resume --session-id --from-pr --teleport"

// RepeatableArgs returns the user's words for Claude Code less those that must not apply twice:
// the first prompt, and the flags that choose a conversation or make a worktree.
func RepeatableArgs(args []string) (kept []string) {
	if isSubcommand(args) {
		return args
	}
	flags, _ := splitPrompt(args)
	dropping := false
	for _, word := range flags {
		if name, _, _ := strings.Cut(word, "="); strings.HasPrefix(word, "-") {
			dropping = listed(conversationFlags+" --fork-session -w --worktree --tmux", name)
		}
		if !dropping {
			kept = append(kept, word)
		}
	}
	return kept
}

// ChoosesConversation reports whether Claude Code's arguments say what to open.
func ChoosesConversation(args []string) bool {
	given := func(flag string) bool { return hasFlag(args, flag) }
	return isSubcommand(args) || slices.ContainsFunc(strings.Fields(conversationFlags), given)
}
