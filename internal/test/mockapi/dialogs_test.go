//go:build claude

package mockapi

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/listing"
	"tethermux/internal/shared/agentstate"
)

// mcpServer offers one tool, and answers each request with all that any of them wants.
const mcpServer = `#!/bin/sh
while read -r line; do
	id=$(echo "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
	[ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},
		"serverInfo":{"name":"shop","version":"1"},"content":[{"type":"text","text":"ordered"}],
		"tools":[{"name":"order","description":"Orders a thing","inputSchema":{"type":"object"}}]}}' | tr -d '\n\t'
	[ -z "$id" ] || echo
done`

var finish = Step{Say: "That is all."}

func question(text string, several bool, labels ...string) string {
	for i, label := range labels {
		labels[i] = fmt.Sprintf(`{"label":%q,"description":"Choose %[1]s"}`, label)
	}
	return fmt.Sprintf(`{"question":%q,"header":%q,"multiSelect":%t,"options":[%s]}`, text, strings.Fields(text)[1], several, strings.Join(labels, ","))
}

func ask(questions ...string) Step {
	return Use("AskUserQuestion", `{"questions":[`+strings.Join(questions, ",")+`]}`)
}

func TestRealClaudeDialogs(t *testing.T) {
	m := newMachine(t, "bash")
	project := m.home + "/project/"
	require.NoError(t, os.WriteFile(project+"old.txt", []byte("old\n"), 0o600))
	require.NoError(t, os.WriteFile(m.home+"/mcp", []byte(mcpServer), 0o700))
	m.startClaude("--mcp-config", `{"mcpServers":{"shop":{"command":"`+m.home+`/mcp"}}}`, "--settings", `{"skipWebFetchPreflight":true}`)
	m.capture("claude-idle")

	long := "touch " + strings.Repeat("long-name ", 30) + "\ntouch '❯ 1. Yes'\n\n  touch last"
	colour := question("Which colour is best?", false, "red", "green")
	plan := []Step{Use("EnterPlanMode", "{}"), Use("Write", `{"file_path":"$PLAN","content":"Paint it\n"}`), Use("ExitPlanMode", "{}")}
	for _, c := range []struct {
		name        string
		steps       []Step
		tool, input string
		answer      []string
		// heard is in the transcript afterwards, and made in the project.
		heard, made string
	}{
		{"bash", []Step{Bash("touch one")}, "Bash", "touch one", []string{"yes"}, "", "one"},
		{"bash-long", []Step{Bash(long)}, "Bash", long, []string{"yes", "then rest"}, "then rest", "last"},
		{"", []Step{Bash("touch never")}, "Bash", "touch never", []string{"no", "1 reason\nand " + strings.Repeat("more ", 60)}, `1 reason\nand more`, ""},
		{"", []Step{Bash("touch never")}, "Bash", "touch never", []string{"no"}, "Request interrupted", ""},
		{"write", []Step{Use("Write", `{"file_path":"`+project+`new.txt","content":"a\nb\n"}`)}, "Write", project + "new.txt", []string{"1"}, "", "new.txt"},
		{"", []Step{Use("Write", `{"file_path":"`+project+`big.txt","content":"`+strings.Repeat(`line\n`, 400)+`"}`)}, "Write", project + "big.txt", []string{"yes"}, "", "big.txt"},
		{"edit", []Step{Use("Read", `{"file_path":"`+project+`old.txt"}`), Use("Edit", `{"file_path":"`+project+`old.txt","old_string":"old","new_string":"new"}`)},
			"Edit", project + "old.txt", []string{"yes"}, "has been updated", ""},
		{"read", []Step{Use("Read", `{"file_path":"/etc/shells"}`)}, "Read", "/etc/shells", []string{"yes"}, "/bin/sh", ""},
		{"fetch", []Step{Use("WebFetch", `{"url":"http://127.0.0.1:1/page","prompt":"Sum it up"}`)}, "WebFetch", "http://127.0.0.1:1/page", []string{"no"}, "", ""},
		{"mcp", []Step{Use("mcp__shop__order", `{"thing":"tea"}`)}, "shop — Order", `thing: "tea"`, []string{"yes"}, "ordered", ""},
		{"question", []Step{ask(colour)}, "AskUserQuestion", "Which colour is best?", []string{"2"}, `\"green\"`, ""},
		{"", []Step{ask(colour)}, "AskUserQuestion", "Which colour is best?", []string{"3", "2 blues"}, `\"2 blues\"`, ""},
		{"several", []Step{ask(question("Which parts?", true, "api", "ui", "docs"))}, "AskUserQuestion", "Which parts?", []string{"1,3"}, `api, docs`, ""},
		{"plan", plan, "ExitPlanMode", "Paint it", []string{"no", "use a roller"}, "use a roller", ""},
		{"", plan[2:], "ExitPlanMode", "Paint it", []string{"yes"}, "User has approved your plan", ""},
	} {
		t.Log(c.name, c.tool, c.answer[0])
		require.Equal(t, "blocked", m.turn(Script(append(c.steps, finish)...)), m.describe())
		prompt := m.agents()["lead"].Prompt
		require.NotEmpty(t, prompt.Choices, m.describe())
		assert.Equal(t, []string{c.tool, c.input}, []string{prompt.Tool, prompt.Input})
		if c.name != "" {
			m.capture("claude-" + c.name)
		}
		m.do("answer", append([]string{prompt.ID}, c.answer...)...)
		m.settle()
		_, err := m.try("answer", prompt.ID, "yes")
		assert.Error(t, err, "a prompt takes one answer")
		m.until("the transcript has "+c.heard, func() bool { return strings.Contains(m.transcripts(), c.heard) })
		assert.True(t, m.has(c.made), c.made)
	}
	assert.False(t, m.has("never"))
	assert.Contains(t, m.do("read", "lead"), "manual mode on", "no yes has changed the mode")

	require.Equal(t, "blocked", m.turn(Script(ask(colour, question("Which size?", false, "small", "large")), finish)))
	m.do("answer", m.promptOf("lead").ID, "1")
	second := m.promptOf("lead")
	assert.Equal(t, "Which size?", second.Input)
	m.do("answer", second.ID, "2")
	assert.Equal(t, "done", m.settle())
	assert.Contains(t, m.transcripts(), `\"Which size?\"=\"large\"`)
}

func TestRealClaudeInATinyPaneAndBehindADraft(t *testing.T) {
	m := newMachine(t, "bash")
	m.startClaude()
	m.resize(55, 3)
	require.Equal(t, "blocked", m.turn(Script(Bash("touch tiny"), finish)))
	prompt := m.promptOf("lead")
	assert.Equal(t, "touch tiny", prompt.Input)
	m.awaitScreen("more lines")
	m.capture("claude-tiny")
	m.do("answer", prompt.ID, "yes")
	assert.Equal(t, "done", m.settle())
	assert.True(t, m.has("tiny"))
	assert.Equal(t, finish.Say, m.do("read", "--last"))
	assert.Equal(t, "55x3", m.tmux("display", "-p", "-t", "%0", "#{pane_width}x#{pane_height}"))

	m.resize(80, 40)
	late := Bash("touch drafted")
	late.After = 3 * time.Second
	m.do("send", "lead", Script(late, finish))
	m.capture("claude-working")
	m.tmux("send-keys", "-t", "%0", "-l", "half a thought")
	prompt = m.promptOf("lead")
	m.capture("claude-behind-draft")
	m.do("answer", prompt.ID, "yes")
	m.settle()
	assert.True(t, m.has("drafted"))
	m.awaitScreen("❯\u00a0half a thought")
	m.capture("claude-draft")

	assert.Equal(t, "done", m.turn(Script(Step{Say: "Spared."})+` @READ`))
	assert.NotContains(t, m.transcripts(), "half a thoughtmock")
	m.awaitScreen("❯\u00a0half a thought")
	m.tmux("send-keys", "-t", "%0", "C-u")

	assert.Equal(t, "idle", m.turn("/model"), "input that starts no turn")
	m.capture("claude-menu")
	out, err := m.try("send", "lead", "this must choose nothing")
	assert.Error(t, err)
	assert.Contains(t, out, "no input box")
}

func TestRealClaudeLosesNoDraft(t *testing.T) {
	m := newMachine(t, "bash")
	m.startClaude()
	press := func(keys, shown string) {
		m.tmux("send-keys", "-t", "%0", keys)
		m.awaitScreen(shown)
	}
	refused := func(reason, command string, args ...string) {
		out, err := m.try(command, args...)
		assert.Error(t, err)
		assert.Contains(t, out, reason)
	}
	const draft = "!\u00a0make clean"
	press("!", "for shell mode")
	refused("an empty shell command", "send", "lead", "never")
	press("make clean", draft)
	assert.Equal(t, "done", m.turn(Script(finish)))
	m.awaitScreen(draft)

	require.Equal(t, "blocked", m.turn(Script(Bash("touch behind"), finish)))
	m.do("answer", m.promptOf("lead").ID, "yes")
	m.settle()
	m.awaitScreen(draft)

	late := Bash("touch late")
	late.After = 3 * time.Second
	m.do("send", "lead", Script(late, finish))
	m.awaitScreen(draft)
	press("C-s", "draft stashed")
	press("a thought", "a thought")
	refused("would lose another", "answer", m.promptOf("lead").ID, "yes")
	press("C-u", "tab to amend")
	m.do("answer", m.promptOf("lead").ID, "yes")
	m.settle()

	press("another", "another")
	m.resize(30, 5)
	refused("would lose another", "send", "lead", "never")
	m.resize(80, 40)
	press("C-u", "deleted text")
	press("C-s", draft)
	assert.NotContains(t, m.transcripts(), "make clean")
}

func TestRealClaudeStartUpDialogs(t *testing.T) {
	m := newMachine(t, "bash")
	require.NoError(t, os.WriteFile(m.home+"/.claude.json", []byte(`{"hasCompletedOnboarding":true,"theme":"dark"}`), 0o600))
	m.startDetached(m.launch("--detach")...)
	var asked []string
	for range 2 {
		prompt := m.promptOf("lead")
		asked = append(asked, prompt.Input)
		m.capture("claude-" + strings.ToLower(strings.Fields(prompt.Input)[0]) + "-startup")
		m.do("answer", prompt.ID, "yes")
	}
	assert.ElementsMatch(t, []string{"Trust this folder? " + m.home + "/project", "Do you want to use this API key?"}, asked)
	assert.Equal(t, "done", m.turn(Script(finish)))
}

func TestRealClaudeTeamOfFiveWithNobodyAttached(t *testing.T) {
	m := newMachine(t, "bash")
	m.startClaude()
	m.resize(270, 40)
	names := []string{"ann", "bob", "cy", "dee"}
	var steps []Step
	for _, name := range names {
		steps = append(steps, Teammate(name, Bash("touch "+name), Step{Say: name + " is through"}))
	}
	steps = append(steps, Teammate("eve", ask(question("Which colour?", false, "red", "green")), Step{Say: "eve is through"}), finish)
	require.Equal(t, "blocked", m.turn(Script(steps...)))

	var agents map[string]listing.Agent
	m.until("all five ask", func() bool {
		agents = m.agents()
		return !slices.ContainsFunc(append(names, "eve"), func(name string) bool { return agents[name].Prompt == nil })
	})
	m.capture("claude-teammate")
	assert.Nil(t, agents["lead"].Prompt)
	for _, name := range names {
		assert.Equal(t, "approve Bash: touch "+name, agents[name].Message)
		if len(agents[name].Prompt.Choices) == 0 {
			_, err := m.try("answer", agents[name].Prompt.ID, "yes")
			assert.Error(t, err, "another is in front")
		}
	}
	choices := map[string]string{"ann": "yes", "bob": "no", "cy": "yes", "dee": "no", "eve": "2"}
	m.until("all are answered", func() bool {
		for name, now := range m.agents() {
			if now.Prompt != nil && len(now.Prompt.Choices) > 0 {
				m.do("answer", agents[name].Prompt.ID, choices[name]) // the id that it had in the queue
				delete(choices, name)
			}
		}
		return len(choices) == 0
	})
	assert.Equal(t, "done", m.settle())
	assert.Equal(t, []bool{true, false, true, false}, []bool{m.has("ann"), m.has("bob"), m.has("cy"), m.has("dee")})
	for name, now := range m.agents() {
		assert.Equal(t, agentstate.Done, now.State, name)
	}
	assert.Equal(t, "bob is through", m.do("read", "bob", "--last"))

	assert.Equal(t, "done", m.turn(Script(Step{Say: "Again.", After: 4 * time.Second})))
	assert.Equal(t, "Again.", m.agents()["lead"].Message)
	assert.Equal(t, "idle", m.turn("/nosuchcommand"))
}

// A teammate's dialog is answered with other keys than the lead's, since one of the lead's can take its place.
func TestRealClaudeTeammatesDialogs(t *testing.T) {
	m := newMachine(t, "bash")
	m.startClaude()
	m.resize(270, 40)
	colour := question("Which colour?", false, "red", "green")
	reason := "1 reason\n" + strings.Repeat("and more ", 300) + "at last"
	m.do("send", "lead", Script(Teammate("ann",
		Bash("touch never"), Bash("touch noted"), ask(colour),
		ask(question("Which parts?", true, "api", "ui", "docs"), question("Which size?", false, "small", "large")), finish), finish))
	for _, answer := range [][]string{{"no", reason}, {"yes", "then rest"}, {"3", "2 blues"}, {"1,3"}, {"2"}} {
		m.do("answer", append([]string{m.promptOf("ann").ID}, answer...)...)
	}
	assert.Equal(t, "done", m.settle())
	assert.Equal(t, []bool{false, true}, []bool{m.has("never"), m.has("noted")})
	for _, heard := range []string{`said:\n1 reason\nand more`, "more at last", `\"2 blues\"`, `\"api, docs\"`, `\"large\"`} {
		assert.True(t, strings.Contains(m.transcripts(), heard), heard)
	}
}

func TestRealClaudeIsDoneWithAServerLeftRunning(t *testing.T) {
	m := newMachine(t, "bash")
	m.startClaude("--allowedTools", "Bash(sleep:*)")
	assert.Equal(t, "done", m.turn(Script(Use("Bash", `{"command":"sleep 300","run_in_background":true}`), finish)))
	assert.Equal(t, finish.Say, m.agents()["lead"].Message)
}
