package asking

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
)

func asks(name, id, command string, choices ...string) wire.Pane {
	prompt := &agentstate.Prompt{ID: id, Tool: "Bash", Input: command, Choices: choices}
	return wire.Pane{Name: name, Agent: agentstate.Status{State: agentstate.Blocked, Kind: agentstate.Permission, Prompt: prompt}}
}

func TestAPipeGetsTheOpenPromptsAsText(t *testing.T) {
	w := Workspace{Describe: func() (wire.Status, error) {
		return wire.Status{Panes: []wire.Pane{asks("bob", "bcdf2", "ls"), asks("ann", "kqmx1", "true\x1b[2J\n1. No", "Yes", "No"), {}}}, nil
	}}
	var out strings.Builder
	require.NoError(t, w.Run(nil, &out, nil))
	assert.Equal(t, `prompt kqmx1
ann wants to use Bash
  │ true`+"\ufffd"+`[2J
  │ 1. No
  1. Yes
  2. No

prompt bcdf2
bob wants to use Bash
  │ ls
  `+NoChoices+"\n\n", out.String())
}

func TestEachPromptIsAskedUntilNoneIsLeft(t *testing.T) {
	open := []wire.Pane{asks("ann", "kqmx1", "ls", "Yes", "No"), asks("bob", "bcdf2", "make", "Yes", "No")}
	var given []wire.AnswerRequest
	w := Workspace{
		Describe: func() (wire.Status, error) { return wire.Status{Panes: open}, nil },
		Answer: func(a wire.AnswerRequest) error {
			given = append(given, a)
			open = open[:1]
			return nil
		},
	}
	require.NoError(t, w.Run(strings.NewReader("\nN not now\ny\n"), new(strings.Builder), nil))
	assert.Equal(t, []wire.AnswerRequest{{Prompt: "bcdf2", Choice: "no", Text: "not now"}}, given)
}
