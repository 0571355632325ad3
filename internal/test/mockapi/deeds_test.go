//go:build claude

package mockapi

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/agent"
)

// deeds returns a line for each tool call on record that has ended: who made it, with what, how it ended and who decided.
func (m *machine) deeds() (lines []string) {
	out, _ := m.command(m.Context(), m.binary, "audit", "team", "--json").Output() // A missing record fails the test.
	inputs := map[string]string{}
	for line := range strings.Lines(string(out)) {
		var r audit.Record
		require.NoError(m, json.Unmarshal([]byte(line), &r))
		switch {
		case r.What == audit.Called:
			require.NotContains(m, inputs, r.RequestID, "a call is on record twice")
			inputs[r.RequestID] = r.Input
		case r.Event == audit.Tool, r.What == audit.Unread:
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(r.Agent, r.Subagent, r.Tool, inputs[r.RequestID], r.What, r.ApprovedBy, r.RefusedBy)), " "))
		}
	}
	return lines
}

func (m *machine) awaitDeeds(want ...string) {
	m.Helper()
	m.until(fmt.Sprint(want), func() bool { return len(m.deeds()) >= len(want) })
	assert.ElementsMatch(m, want, m.deeds())
}

func TestRealClaudeTeamsCallsAreOnRecord(t *testing.T) {
	m := newMachine(t, "bash")
	done := Step{Say: "That is all."}
	m.startClaude()
	m.resize(270, 40)
	subagent := Use("Agent", `{"description":"Look","subagent_type":"general-purpose","prompt":`+encode(Script(Bash("echo below"), done))+`}`)
	m.do("send", "lead", Script(Bash("ls nowhere"), subagent, Teammate("ann", Bash("touch yes"), Bash("touch no"), done), done))
	for _, choice := range []string{"yes", "no"} {
		m.until("ann asks for "+choice, func() bool {
			prompt := m.agents()["ann"].Prompt
			return prompt != nil && prompt.Input == "touch "+choice && len(prompt.Choices) > 0
		})
		m.do("answer", m.promptOf("ann").ID, choice)
	}
	want := []string{
		"lead Bash ls nowhere failed rule", "lead Agent general-purpose ran rule", "lead general-purpose Bash echo below ran rule",
		"lead Agent ann ran rule", "ann Bash touch yes ran person", "ann Bash touch no refused person",
	}
	m.awaitDeeds(want...)

	m.settle()
	for _, pane := range []string{"ann", "lead"} {
		m.do("send", pane, "/clear")
		m.do("send", pane, Script(Bash("echo cleared"), done))
		want = append(want, pane+" Bash echo cleared ran rule")
		m.awaitDeeds(want...)
	}
}

func TestRealClaudeRunByHandIsOnRecordOnceAcrossResume(t *testing.T) {
	m := newMachine(t, "bash")
	m.startDetached(m.binary, "local", "--name", "team", "--detach")
	run := func(variables, flags, command string) {
		script := m.home + "/prompt"
		require.NoError(t, os.WriteFile(script, []byte(Script(Bash(command), Step{Say: "after " + command})), 0o600))
		m.do("send", "lead", "--force", fmt.Sprintf("CLAUDE_CONFIG_DIR=~/other %s %s -p %s --permission-mode default < %s; echo ended: %s",
			variables, os.Getenv("TETHERMUX_TEST_CLAUDE"), flags, script, command))
		m.do("wait", "lead", "--match", "^ended: "+command, "--timeout", "90s")
	}
	run("", "", "echo first")
	run("", "--continue", "touch second")
	run("", "--continue --fork-session", "echo third")
	want := []string{"lead Bash echo first ran rule", "lead Bash touch second refused rule", "lead Bash echo third ran rule"}
	m.awaitDeeds(want...)
	run("CLAUDE_CODE_SKIP_PROMPT_HISTORY=1", "", "echo unseen")
	m.awaitDeeds(slices.Concat(want, []string{audit.Unread})...)
}

func TestRealClaudeRunsThatAScriptStartsAreOnRecordHoweverShort(t *testing.T) {
	m := newMachine(t, "bash")
	m.startDetached(m.binary, "local", "--name", "team", "--detach")
	script := fmt.Sprintf("sleep %.0f\n", (agent.Launch + time.Second).Seconds()) // so that the Enter has been forgotten
	var want []string
	for i, start := range []string{"", "CLAUDE_CONFIG_DIR=~/other", "setsid -w", "PATH=/usr/bin:/bin", "", ""} {
		command := fmt.Sprint("echo run", i)
		script += fmt.Sprintf("%s %s -p --bare --permission-mode default '%s' </dev/null\n", start, os.Getenv("TETHERMUX_TEST_CLAUDE"), Script(Bash(command), Step{Say: "done"}))
		want = append(want, "lead Bash "+command+" ran rule")
	}
	require.NoError(t, os.WriteFile(m.home+"/script", []byte(script), 0o600))
	m.do("send", "lead", "bash ~/script")
	m.awaitDeeds(want...)
}
