package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
)

// load reads a screen that the real agent showed. `make test-claude` and `make test-agents` write them anew with UPDATE=1.
// The first line has the width, the cursor and the title. A row's colours follow it after a tab, where they matter.
func load(t testing.TB, name string) (*Profile, Screen) {
	data, err := os.ReadFile("testdata/" + name + ".txt")
	require.NoError(t, err)
	head, rows, _ := strings.Cut(strings.TrimSuffix(string(data), "\n"), "\n")
	var s Screen
	_, err = fmt.Sscanf(head, "%d %d %d %q", &s.Cols, &s.CursorX, &s.CursorY, &s.Title)
	require.NoError(t, err)
	for row := range strings.SplitSeq(rows, "\n") {
		text, quoted, _ := strings.Cut(row, "\t")
		styled, _ := strconv.Unquote(quoted)
		s.Rows = append(s.Rows, text)
		s.Styled = append(s.Styled, styled)
	}
	command, _, _ := strings.Cut(name, "-")
	return ByArgs([]string{command}), s
}

func dialogOf(t *testing.T, name string) Dialog {
	profile, s := load(t, name)
	d, _ := profile.Dialog(s)
	require.True(t, d.Whole, name)
	return d
}

func TestDialogs(t *testing.T) {
	const permission, question = agentstate.Permission, agentstate.Question
	for name, want := range map[string]struct {
		kind        agentstate.Kind
		tool, input string
		options     int
	}{
		"claude-bash":         {permission, "Bash", "touch one", 4},
		"claude-behind-draft": {permission, "Bash", "touch drafted", 4},
		"claude-write":        {permission, "Write", "new.txt", 3},
		"claude-edit":         {permission, "Edit", "old.txt", 3},
		"claude-read":         {permission, "Read", "/etc/shells", 3},
		"claude-fetch":        {permission, "WebFetch", "http://127.0.0.1:1/page", 3},
		"claude-mcp":          {permission, "shop — Order", `thing: "tea"`, 3},
		"claude-plan":         {permission, "ExitPlanMode", "Paint it", 3},
		"claude-question":     {question, QuestionTool, "Which colour is best?", 3},
		"claude-several":      {question, QuestionTool, "Which parts?", 4},
		"claude-do-startup":   {question, "", "Do you want to use this API key?", 2},
		"codex-shell":         {permission, "Shell", "touch refused", 3},
		"gemini-shell":        {permission, "Shell", "touch refused", 3},
		"opencode-shell":      {permission, "Shell", "touch refused", 3},
	} {
		d := dialogOf(t, name)
		assert.Equal(t, fmt.Sprint(want), fmt.Sprintf("{%s %s %s %d}", d.Kind, d.Tool, d.Input, len(d.Options)), name)
		assert.Equal(t, name == "claude-behind-draft", d.BehindDraft, name)
	}
	teammate := dialogOf(t, "claude-teammate")
	assert.Equal(t, "touch "+teammate.Asker, teammate.Input)

	long := dialogOf(t, "claude-bash-long")
	assert.True(t, long.Wrapped)
	assert.Contains(t, long.Input, "\ntouch '❯ 1. Yes'\n\n  touch last")
	assert.Equal(t, "Yes", long.Options[0].Label)
}

func TestADialogThatIsCutIsNotWhole(t *testing.T) {
	_, tiny := load(t, "claude-tiny")
	d, found := Claude.Dialog(tiny)
	assert.True(t, found && !d.Whole && d.Hidden > 0)

	for _, name := range []string{"claude-bash-long", "claude-plan", "claude-question", "codex-shell", "gemini-shell", "opencode-shell"} {
		profile, s := load(t, name)
		whole := dialogOf(t, name)
		for top := range s.Rows {
			cut := Screen{Rows: s.Rows[top:], Styled: s.Styled[top:], Cols: s.Cols, Title: s.Title}
			if d, _ := profile.Dialog(cut); d.Whole {
				assert.Equal(t, whole, d, "%s from row %d", name, top)
			}
		}
	}
}

func TestInputBoxes(t *testing.T) {
	for name, want := range map[string]string{
		"claude-idle": "", "claude-working": "", "codex-idle": "", "gemini-idle": "", "opencode-idle": "",
		"claude-draft": "half a thought", "codex-draft": "half a thought", "gemini-draft": "half a thought", "opencode-draft": "half a thought",
	} {
		profile, s := load(t, name)
		draft, hasBox := profile.Draft(s)
		assert.True(t, hasBox, name)
		assert.Equal(t, want, draft, name)
		_, asks := profile.Dialog(s)
		assert.False(t, asks, name)
	}
	for _, name := range []string{"claude-menu", "claude-bash", "claude-question", "claude-trust-startup", "codex-shell", "gemini-shell", "opencode-shell"} {
		profile, s := load(t, name)
		_, hasBox := profile.Draft(s)
		assert.False(t, hasBox, name)
	}
}

func TestStatesFromTheScreen(t *testing.T) {
	for name, want := range map[string]agentstate.State{
		"gemini-idle": agentstate.Idle, "gemini-shell": agentstate.Blocked, "opencode-idle": agentstate.Idle, "opencode-shell": agentstate.Blocked,
	} {
		profile, s := load(t, name)
		assert.Equal(t, want, profile.State(s), name)
		assert.Same(t, profile, BySigns("", s.Title), name)
	}
	for name, want := range map[string]bool{"claude-idle": false, "claude-draft": false, "claude-working": true} {
		_, s := load(t, name)
		busy, known := ClaudeIsBusy(s)
		assert.Equal(t, []bool{want, true}, []bool{busy, known}, name)
	}
}

func TestKeysOfAnAnswer(t *testing.T) {
	names := strings.NewReplacer(keyEnter, "Enter", keyTab, "Tab", keyDown, "Down", keyUp, "Up", keyRight, "Right", "\x1b[200~", "(", "\x1b[201~", ")", keyEscape, "Esc")
	for _, c := range []struct{ screen, choice, text, want string }{
		{"claude-bash", Yes, "", "1"},
		{"claude-bash", No, "", "4"},
		{"claude-bash", No, "use 2", "Down Down Down Tab (use 2) Enter"},
		{"claude-bash", "2", "why", `takes no text`},
		{"claude-bash", "5", "", "a number from 1 to 4"},
		{"claude-bash", "1,4", "", "one choice"},
		{"claude-bash", No, "\x1b[A\r", "control characters"},
		{"claude-teammate", Yes, "", "Down UpEnter"},
		{"claude-teammate", No, "", "UpEnter"},
		{"claude-teammate", No, "why", "UpTab(why)Enter"},
		{"claude-fetch", No, "why", "takes no text"},
		{"claude-plan", Yes, "", "2"},
		{"claude-plan", No, "", "Esc"},
		{"claude-plan", No, "again", "Down Down (again) Enter"},
		{"claude-question", Yes, "", "no plain yes"},
		{"claude-question", "3", "", "needs a text"},
		{"claude-several", "3,1", "", "Space Down Down Space Down Down Enter"},
		{"claude-trust-startup", Yes, "", "Down Enter"},
		{"codex-shell", No, "", "3"},
		{"gemini-shell", Yes, "", "1"},
		{"opencode-shell", Yes, "", "Enter"},
		{"opencode-shell", No, "", "Right Right Enter"},
	} {
		steps, err := dialogOf(t, c.screen).Answer(c.choice, c.text)
		if err != nil {
			assert.ErrorContains(t, err, c.want, c)
			continue
		}
		var keys []string
		for _, step := range steps {
			keys = append(keys, cmp.Or(strings.TrimSpace(names.Replace(step.Keys)), "Space"))
		}
		assert.Equal(t, c.want, strings.Join(keys, " "), c)
	}
}

func TestProcesses(t *testing.T) {
	for line, want := range map[string]*Profile{
		"/home/u/.local/share/claude/versions/2.1.358 --agent-name ann": &Claude,
		"node --max-old-space-size=1 /usr/bin/gemini":                   &Gemini,
		"/bin/sh /usr/bin/claude":                                       nil,
		"node":                                                          nil,
	} {
		assert.Same(t, want, ByArgs(strings.Fields(line)), line)
	}
	for line, want := range map[string]bool{"-zsh": true, "bash --norc": true, "bash --rcfile x -i": true, "sh -c make": false, "bash build.sh": false, "vim": false} {
		assert.Equal(t, want, IsInteractiveShell(strings.Fields(line)), line)
	}
}

// Any program can draw anything, so no screen may make a profile panic.
func FuzzScreens(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		_, s := load(f, strings.TrimSuffix(filepath.Base(path), ".txt"))
		f.Add(strings.Join(s.Rows, "\n"), s.Title, uint8(s.CursorY), uint8(0), uint8(0))
	}
	f.Fuzz(func(_ *testing.T, text, title string, cursor, cutFrom, cutRows uint8) {
		rows := strings.Split(text, "\n")
		from := int(cutFrom) % len(rows)
		rows = slices.Delete(rows, from, min(from+int(cutRows), len(rows)-1))
		s := Screen{Rows: rows, Styled: rows, Cols: 80, CursorY: int(cursor) % len(rows), Title: title}
		ClaudeIsBusy(s)
		for _, profile := range profiles() {
			profile.Draft(s)
			if profile.State != nil {
				profile.State(s)
			}
			if d, _ := profile.Dialog(s); d.Whole {
				for _, choice := range []string{Yes, No, "1", "1,2"} {
					_, _ = d.Answer(choice, "text")
					_, _ = d.Answer(choice, "")
					d.DecisionOf(keyEnter)
				}
			}
		}
	})
}
