//go:build claude

package mockapi

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/near/listing"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/test/testrig"
)

var update = flag.Bool("update", false, "write the screens that the agents show to package agent's testdata")

// try runs a command on the workspace, and returns all that it printed.
func (m *machine) try(command string, args ...string) (string, error) {
	out, err := m.command(m.Context(), append([]string{m.binary, command, "team"}, args...)...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (m *machine) do(command string, args ...string) string {
	m.Helper()
	out, err := m.try(command, args...)
	if err != nil {
		m.Fatalf("%s %.200q: %v: %s\n%s", command, args, err, out, m.describe())
	}
	return out
}

func (m *machine) tmux(args ...string) string {
	m.Helper()
	return m.do("tmux", append([]string{"--"}, args...)...)
}

func (m *machine) resize(cols, rows int) {
	m.tmux("resize-window", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows))
}

func (m *machine) describe() string {
	status, _ := m.try("status")
	screen, _ := m.try("read", "lead")
	return status + "\n" + screen
}

// startDetached starts a lead of 80x40 that nobody ever attaches to.
func (m *machine) startDetached(argv ...string) {
	m.Helper()
	out, err := m.command(m.Context(), argv...).CombinedOutput()
	require.NoError(m, err, string(out))
	m.resize(80, 40)
}

func (m *machine) startClaude(args ...string) {
	m.Helper()
	m.startDetached(append(append(m.launch("--detach"), "--"), args...)...)
	m.do("wait", "lead", "--until", "idle", "--timeout", "90s")
}

// turn sends a prompt to the lead, and returns the state that it leads to.
func (m *machine) turn(prompt string) string {
	m.Helper()
	return m.do("send", "lead", prompt, "--wait", "--timeout", "90s")
}

func (m *machine) settle() string {
	m.Helper()
	return m.do("wait", "lead", "--until", "idle,error", "--timeout", "90s")
}

func (m *machine) agents() map[string]listing.Agent {
	m.Helper()
	var workspaces []listing.Workspace
	require.NoError(m, json.Unmarshal([]byte(m.do("status", "--json")), &workspaces))
	agents := map[string]listing.Agent{}
	for _, pane := range workspaces[0].Panes {
		agents[pane.Label()] = pane.Agent
	}
	return agents
}

// promptOf waits until a pane has a prompt whose dialog is recognised.
func (m *machine) promptOf(pane string) (prompt *agentstate.Prompt) {
	m.Helper()
	m.until(pane+" asks", func() bool {
		prompt = m.agents()[pane].Prompt
		return prompt != nil && len(prompt.Choices) > 0
	})
	return prompt
}

func (m *machine) awaitScreen(text string) {
	m.Helper()
	m.until(text, func() bool { return strings.Contains(m.do("read", "lead"), text) })
}

func (m *machine) has(file string) bool {
	_, err := os.Stat(filepath.Join(m.home, "project", file))
	return err == nil
}

// transcripts returns all that Claude Code has written down.
func (m *machine) transcripts() (text string) {
	paths, _ := filepath.Glob(m.home + "/.claude/projects/*/*.jsonl")
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		text += string(data)
	}
	return text
}

// capture keeps the lead's screen under -update. The home's name is replaced by one of the same length.
func (m *machine) capture(name string) {
	m.Helper()
	if !*update {
		return
	}
	time.Sleep(time.Second) // nothing tells when an agent has finished drawing
	rows := func(flags string) []string {
		out, err := m.command(m.Context(), m.binary, "tmux", "team", "--", "capture-pane", flags, "-t", "%0").Output()
		require.NoError(m, err)
		text := strings.ReplaceAll(string(out), m.home, "/home/"+strings.Repeat("u", len(m.home)-len("/home/")))
		return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	s := agent.Screen{Rows: rows("-p"), Styled: rows("-pe"), Title: m.tmux("display", "-p", "-t", "%0", "#{pane_title}")}
	_, err := fmt.Sscan(m.tmux("display", "-p", "-t", "%0", "#{pane_width} #{cursor_x} #{cursor_y}"), &s.Cols, &s.CursorX, &s.CursorY)
	require.NoError(m, err)
	// Only these rows' colours are ever read.
	for y, row := range s.Rows {
		if y != s.CursorY && !strings.Contains(row, "Allow always") {
			s.Styled[y] = ""
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d %d %d %q\n", s.Cols, s.CursorX, s.CursorY, s.Title)
	for y, row := range s.Rows {
		if s.Styled[y] != "" {
			row += fmt.Sprintf("\t%q", s.Styled[y])
		}
		text.WriteString(row + "\n")
	}
	require.NoError(m, os.WriteFile("../../shared/agent/testdata/"+name+".txt", []byte(text.String()), 0o600))
}

func (m *machine) until(what string, holds func() bool) {
	m.Helper()
	testrig.Until(m, what, holds, m.describe)
}
