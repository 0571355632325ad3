package launch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClaudeArguments(t *testing.T) {
	const stream = "--input-format stream-json --output-format stream-json"
	words := strings.Fields
	for want, o := range map[string]ClaudeOptions{
		"--teammate-mode tmux":                             {},
		"--teammate-mode tmux --resume ID":                 {Args: words("--resume ID")},
		"--teammate-mode=auto":                             {Args: words("--teammate-mode=auto")},
		"--teammate-mode in-process hi":                    {ConfigArgs: words("--teammate-mode in-process"), Args: words("hi")},
		"--teammate-mode tmux -- --teammate-mode":          {Args: words("-- --teammate-mode")},
		"--mcp-config m --teammate-mode tmux hi":           {ConfigArgs: words("--mcp-config m"), Args: words("hi")},
		"attach ID":                                        {ConfigArgs: words("--model m"), Args: words("attach ID")},
		"-p " + stream + " --verbose --teammate-mode tmux": {Headless: true},
		stream + " --teammate-mode tmux --print --verbose": {Headless: true, Args: words("--print --verbose")},
	} {
		assert.Equal(t, words(want), Claude(o).Args)
	}
}

func TestSubcommandsStayFirst(t *testing.T) {
	for _, args := range [][]string{{"stop", "ID"}, {"logs", "ID"}, {"remote-control"}, {"mcp", "list"}} {
		assert.Equal(t, args, Claude(ClaudeOptions{ConfigArgs: []string{"--model", "m"}, Args: args}).Args)
	}
}

func TestHeadlessPromptIsTakenFromTheArguments(t *testing.T) {
	for line, want := range map[string]string{
		"Run the tests":                    "Run the tests",
		"--model|m|go":                     "go",
		"go|--model|m":                     "go",
		"--continue|go":                    "go",
		"--model=m|go":                     "go",
		"--tools|Bash|Edit|--|-go":         "-go",
		"- first item":                     "- first item",
		"--tools|Bash|Edit":                "",
		"--resume|ID":                      "",
		"--append-system-prompt|be brief":  "",
		"--append-system-prompt|- be kind": "",
	} {
		spec := Claude(ClaudeOptions{Headless: true, Args: strings.Split(line, "|")})
		assert.Equal(t, want, spec.Prompt, line)
		assert.NotContains(t, spec.Args, want, line)
	}
	assert.Contains(t, Claude(ClaudeOptions{Args: []string{"go"}}).Args, "go", "on a terminal it stays an argument")
}
