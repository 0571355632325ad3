package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRepeatableArgs(t *testing.T) {
	for given, want := range map[string]string{
		"--model opus deploy":                       "--model opus",
		"deploy --verbose":                          "--verbose",
		"--dangerously-skip-permissions deploy":     "--dangerously-skip-permissions",
		"--channels a b --init deploy":              "--channels a b --init",
		"--add-dir a b --model=opus deploy":         "--add-dir a b --model=opus",
		"--resume 123 --fork-session --effort high": "--effort high",
		"-c deploy": "",
		"--worktree feat --tmux --session-id=1 -n x": "-n x",
		"--debug -- --not-a-flag":                    "--debug",
		"attach 123":                                 "attach 123",
	} {
		assert.Equal(t, want, strings.Join(RepeatableArgs(strings.Fields(given)), " "), given)
	}
}

func TestScrubUndoesWhatClaudeCodeForces(t *testing.T) {
	inside := []string{"CLAUDECODE=1", "GIT_EDITOR=true", "COREPACK_ENABLE_AUTO_PIN=0", "CLAUDE_CODE_CHILD_NOTES_DIR=/n", "CLAUDE_CODE_USE_BEDROCK=1"}
	assert.ElementsMatch(t, []string{"CLAUDE_CODE_USE_BEDROCK=1", "GIT_EDITOR=vi"}, Scrub(inside, []string{"GIT_EDITOR=vi"}))
	assert.Equal(t, []string{"GIT_EDITOR=true"}, Scrub([]string{"GIT_EDITOR=true"}, nil), "the user's own choice stays")
}
