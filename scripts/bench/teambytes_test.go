package bench

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/mockapi"
)

const (
	// thinking is how long the model takes over each answer, during which Claude Code animates its status.
	thinking  = 3 * time.Second
	teamWatch = 40 * time.Second
)

// teamBytes runs the real Claude Code that `make bench` has installed, and never looks for another.
func teamBytes(r *rig) []figure {
	program := os.Getenv("TETHERMUX_TEST_CLAUDE")
	require.NotEmpty(r, program, "run this with `make bench`")
	r.shape(80*time.Millisecond, slowLink)
	mine, myTurns := teamBytesAnHour(r, ours, program)
	theirs, theirTurns := teamBytesAnHour(r, peer, program)
	return []figure{{
		work: "Bytes on the link in an hour of a team of four",
		ours: fmt.Sprintf("%.1f MB; %d turns", mine/1e6, myTurns), against: fmt.Sprintf("%s %.1f MB; %d turns", peer, theirs/1e6, theirTurns),
		value: mine / theirs, unit: times, reach: atMost(1), aim: atMost(0.5),
	}}
}

// busyTeam is a model whose agents never finish: each turn is a new paragraph and a command.
func busyTeam(turns *atomic.Int64) mockapi.Model {
	const paragraph = 6
	text := strings.Split(string(randomText(plain, 1000*paragraph)), "\n")
	team := mockapi.Team("echo")
	return func(request mockapi.Request) []mockapi.Block {
		blocks := team(request)
		if !slices.Contains(request.Tools, mockapi.Tool{Name: "Bash"}) || len(blocks) == 0 || blocks[0].Type != "text" {
			return blocks
		}
		time.Sleep(thinking)
		turn := int(turns.Add(1))
		words := text[turn%1000*paragraph:][:paragraph]
		return []mockapi.Block{
			{Type: "text", Text: strings.Join(words[1:], " ")},
			{Type: "tool_use", ID: fmt.Sprint("toolu_", turn), Name: "Bash", Input: fmt.Appendf(nil, `{"command":%q}`, "echo "+words[0])},
		}
	}
}

// claudeLead returns a script that starts Claude Code in a fresh home, with only the mock to talk to.
func (r *rig) claudeLead(program, api string) string {
	home := r.path("home")
	for name, text := range map[string]string{
		"project/README":        "",
		".claude/settings.json": `{"permissions":{"allow":["Bash(echo:*)"]}}`,
		".claude.json": fmt.Sprintf(`{"hasCompletedOnboarding":true,"theme":"dark","customApiKeyResponses":{"approved":[%q]},
			"projects":{"%s/project":{"hasTrustDialogAccepted":true}}}`, mockapi.Key[len(mockapi.Key)-20:], home),
	} {
		require.NoError(r, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(r, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	var script strings.Builder
	for name, value := range map[string]string{
		"HOME": home, "TMPDIR": home, "ANTHROPIC_BASE_URL": api, "ANTHROPIC_API_KEY": mockapi.Key, "DISABLE_AUTOUPDATER": "1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1",
	} {
		fmt.Fprintf(&script, "tmux set-environment -g %[1]s %[2]s; export %[1]s=%[2]s; ", name, quote(value))
	}
	return script.String() + fmt.Sprintf("cd %s/project && exec %s --teammate-mode tmux --permission-mode default", quote(home), quote(program))
}

// teamBytesAnHour also returns how many turns the agents took while they were watched.
func teamBytesAnHour(r *rig, s side, program string) (bytes float64, turns int64) {
	var taken atomic.Int64
	api := httptest.NewServer(mockapi.Handler(busyTeam(&taken)))
	defer api.Close()
	link := r.meter(r.sshd.WAN.Port)
	w := r.viewed(s, link.route)
	defer w.session.end()
	argv := w.argv(r.claudeLead(program, api.URL), "--viewer", "tmux")
	w.inViewer("new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(lines), quote(argv...)+"; exec cat")
	shows := func(text string) {
		r.until(text, func() bool { return strings.Contains(w.inViewer("capture-pane", "-p", "-t", "%0"), text) })
	}
	shows("for shortcuts")
	const order = "mock:spawn red green blue"
	w.inViewer("send-keys", "-t", "%0", "-l", order)
	shows(order)
	r.sleep(time.Second) // or the text and Enter could be taken for one paste
	w.inViewer("send-keys", "-t", "%0", "Enter")
	for range 4 { // each wait has its own limit
		goal := taken.Load() + 4
		r.until("the team is at work", func() bool { return taken.Load() >= goal })
	}

	bytesBefore := link.Load()
	turnsBefore := taken.Load()
	r.sleep(teamWatch)
	turns = taken.Load() - turnsBefore
	require.Greater(r, turns, int64(2*teamWatch/thinking), "%s: the teammates are not at work", s)
	return float64(link.Load()-bytesBefore) * float64(time.Hour/teamWatch), turns
}
