package agent

import (
	"strings"
)

const (
	conversationFlags = "-c --continue -r --resume --session-id --from-pr --teleport"
	worktreeFlags     = "--fork-session -w --worktree --tmux"

	modeFlag, bypassFlag, allowBypassFlag = "--permission-mode", "--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"
	bypassMode                            = "bypassPermissions"
)

// RepeatableArgs returns the user's words for Claude Code less those that must not apply twice:
// the first prompt, and the flags that choose a conversation or make a worktree.
func RepeatableArgs(args []string) []string {
	if isSubcommand(args) {
		return args
	}
	flags, _ := splitPrompt(args)
	return withoutFlags(flags, conversationFlags+" "+worktreeFlags)
}

// withoutFlags removes the listed flags, with their values, from words that hold no prompt.
func withoutFlags(flags []string, list string) (kept []string) {
	dropping := false
	for _, word := range flags {
		if name, _, _ := strings.Cut(word, "="); strings.HasPrefix(word, "-") {
			dropping = listed(list, name)
		}
		if !dropping {
			kept = append(kept, word)
		}
	}
	return kept
}

// ChoosesConversation reports whether Claude Code's arguments say what to open.
func ChoosesConversation(args []string) bool {
	return isSubcommand(args) || hasFlag(args, conversationFlags)
}

// StartsElsewhere reports whether Claude Code's arguments open something else than a new conversation in its folder.
func StartsElsewhere(args []string) bool {
	return ChoosesConversation(args) || hasFlag(args, worktreeFlags)
}

// AskedMode returns the permission mode that Claude Code's arguments ask for, or "".
func AskedMode(args []string) (mode string) {
	if hasFlag(args, bypassFlag) {
		return bypassMode
	}
	flags, _ := splitPrompt(args)
	for i, word := range flags {
		if value, found := strings.CutPrefix(word, modeFlag+"="); found {
			mode = value
		} else if word == modeFlag && i+1 < len(flags) {
			mode = flags[i+1]
		}
	}
	return mode
}

// ReturnArgs returns Claude Code's arguments for going back to a conversation, in a permission mode unless that is "".
// It also returns the mode that they now set, which is never one without prompts unless args allowed that.
func ReturnArgs(args []string, conversation, mode string) (_ []string, setMode string) {
	flags, prompt := splitPrompt(args)
	bypassed := AskedMode(args) == bypassMode
	if mode == bypassMode && !bypassed && !hasFlag(args, allowBypassFlag) {
		mode = ""
	}
	if mode != "" && mode != AskedMode(args) {
		flags = append(withoutFlags(flags, modeFlag+" "+bypassFlag), modeFlag, mode)
		if bypassed {
			flags = append(flags, allowBypassFlag) // so that the user can turn to that mode again
		}
	}
	flags = append(flags, "--resume", conversation)
	if prompt != "" {
		flags = append(flags, "--", prompt)
	}
	return flags, mode
}
