package board

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/listing"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func pane(id relay.SurfaceID, name string, state agentstate.State, age time.Duration, message string) listing.Pane {
	return listing.Pane{ID: id, Name: name, Command: "bash", Agent: listing.Agent{State: state, Since: now.Add(-age), Message: message}}
}

func sample() []listing.Workspace {
	return []listing.Workspace{
		{Name: "api", Panes: []listing.Pane{
			pane(0, "", agentstate.Working, time.Hour, ""),
			pane(1, "tester", agentstate.Blocked, 5*time.Second, "approve Bash: "+strings.Repeat("make ", 20)+"all"),
			pane(2, "", agentstate.Unknown, time.Minute, ""),
		}},
		{Name: "gpu", Error: "no answer", Seen: now.Add(-3 * time.Hour), Panes: []listing.Pane{pane(0, "", agentstate.Done, 4*time.Hour, "")}},
		{Name: "web", Panes: []listing.Pane{pane(4, "日本語", agentstate.Blocked, 2*time.Minute, "answer: Which db?")}},
	}
}

func TestTablePutsTheLongestWaitFirst(t *testing.T) {
	var text strings.Builder
	require.NoError(t, Write(&text, sample(), 80, false, now))
	assert.Equal(t, `  STATE       FOR  WORKSPACE  PANE    REASON
! blocked      2m  web        日本語  answer: Which db?
! blocked      5s  api        tester  approve Bash: make make make make make ma…
✓ done      4h00m  gpu        lead
▸ working   1h00m  api        lead
  unknown      1m  api        %2      bash
gpu, as seen 3h00m ago: no answer
`, text.String())

	text.Reset()
	require.NoError(t, Write(&text, sample(), 0, false, now))
	assert.Contains(t, text.String(), "make all\n", "a pipe gets the whole reason")
}

func TestPageFitsAnyTerminal(t *testing.T) {
	workspaces := sample()
	workspaces[0].Name = strings.Repeat("long", 15)
	for _, width := range []int{1, 9, 30, 80, 200} {
		for _, height := range []int{1, 5, 8, 24} {
			p := &page{colour: true}
			p.set(workspaces)
			lines := p.lines(width, height, now)
			assert.Len(t, lines, height)
			for _, line := range lines {
				s := screen.New(300, 1, 0)
				s.Write([]byte(line))
				shown := strings.TrimSuffix(string(s.Capture(screen.CaptureOptions{})), "\n")
				assert.LessOrEqual(t, uniseg.StringWidth(shown), max(width, stateWidth), "%q", shown)
			}
		}
	}
}

func TestSelectionStaysWithItsPaneAndInView(t *testing.T) {
	w := listing.Workspace{Name: "big"}
	for id := range relay.SurfaceID(40) {
		w.Panes = append(w.Panes, pane(id, fmt.Sprintf("mate%02d", id), agentstate.Working, 0, ""))
	}
	p := &page{}
	p.set([]listing.Workspace{w})
	assert.Equal(t, stay, p.press("\x1b[6~\x1b[6~\x1b[6~jj\x1bOA\x1b[1;5q"))
	w.Panes[35].Agent.State = agentstate.Blocked
	p.set([]listing.Workspace{w})
	assert.Equal(t, pick, p.press("\r"))
	place, _ := p.selected()
	assert.Equal(t, Place{"big", 31}, place)
	assert.Regexp(t, `\x1b\[7m.*mate31`, strings.Join(p.lines(80, 12, now), "\n"))
	assert.Equal(t, quit, p.press("q"))
}

func TestEnterOnAnEmptyBoardPicksNothing(t *testing.T) {
	assert.Equal(t, stay, new(page).press("j\r"))
}
