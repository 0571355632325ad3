package launch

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
