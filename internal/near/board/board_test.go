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
	workspaces[0].Panes[1] = asks(1, "tester", "kqmx1", strings.Repeat("日本語 make\n", 9))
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
	assert.Equal(t, stay, p.press("\x1b[6~\x1b[6~\x1b[6~jj\x1bOA\x1b[1;5q", now))
	w.Panes[35].Agent.State = agentstate.Blocked
	p.set([]listing.Workspace{w})
	assert.Equal(t, pick, p.press("\r", now))
	place, _ := p.selected()
	assert.Equal(t, Place{"big", 31}, place)
	assert.Regexp(t, `\x1b\[7m.*mate31`, strings.Join(p.lines(80, 12, now), "\n"))
	assert.Equal(t, quit, p.press("q", now))
}

func TestEnterOnAnEmptyBoardPicksNothing(t *testing.T) {
	assert.Equal(t, stay, new(page).press("j\r", now))
}

func asks(id relay.SurfaceID, name, prompt, command string) listing.Pane {
	p := pane(id, name, agentstate.Blocked, time.Duration(10-id)*time.Second, "approve Bash: "+strings.ReplaceAll(command, "\n", " "))
	p.Agent.Kind = agentstate.Permission
	p.Agent.Prompt = &agentstate.Prompt{ID: prompt, Tool: "Bash", Input: command, Choices: []string{"Yes", "Yes, and switch to auto mode for this session", "No"}}
	return p
}

func team(panes ...listing.Pane) []listing.Workspace {
	return []listing.Workspace{{Name: "api", Panes: append(panes, pane(0, "", agentstate.Blocked, time.Minute, "shows the prompt of ann"))}}
}

func TestTheSelectedDialogShowsIn40Columns(t *testing.T) {
	p := &page{}
	p.set(team(asks(1, "ann", "kqmx1", "cd /srv/app && rm -rf build dist node_modules\nmake")))
	var shown []string
	for _, line := range p.lines(40, 18, now) {
		shown = append(shown, strings.TrimRight(strings.NewReplacer(selected, "", plain, "").Replace(line), " "))
	}
	assert.Equal(t, `tethermux   2 blocked

      FOR  WORKSPACE  PANE  REASON
!      9s  api        ann   approve Bas…
!      1m  api        lead  shows the p…

ann in api wants to use Bash
  cd /srv/app && rm -rf build dist node_
↪ modules
  make

  1. Yes
  2. Yes, and switch to auto mode for
     this session
  3. No
────────────────────────────────────────
prompt kqmx1, shown in %0
y  n  1-3  r reason  ↑↓  Enter  q`, strings.Join(shown, "\n"))
}

func TestAKeyAnswersOnlyADialogThatCouldBeRead(t *testing.T) {
	later := now.Add(time.Second)
	p := &page{}
	p.set(team(asks(2, "bob", "kqmx1", strings.Repeat("true\n", 20)+"rm -rf ~")))
	p.lines(80, 24, now)
	assert.Equal(t, stay, p.press("n", now), "it has only just come")
	assert.Equal(t, stay, p.press("y", later), "its end has not shown")
	p.press(" ", later)
	assert.Contains(t, p.lines(80, 24, later), "  rm -rf ~")
	assert.Equal(t, stay, p.press("yy", later), "a paste")

	p.set(team(asks(1, "ann", "bcdf2", "ls"), asks(2, "bob", "kqmx1", "ls")))
	p.lines(80, 24, later)
	require.Equal(t, answer, p.press("y", later))
	assert.Equal(t, Answer{Workspace: "api", Prompt: "kqmx1", Choice: "yes"}, p.answer, "another prompt does not take the selection")

	p.set(team(asks(1, "ann", "bcdf2", "ls")))
	p.lines(80, 24, later)
	assert.Equal(t, stay, p.press("y", later), "a second press was meant for the first prompt")
	for _, typed := range []string{"r", "use q", "x\x7f"} {
		assert.Equal(t, stay, p.press(typed, later.Add(time.Second)))
	}
	require.Equal(t, answer, p.press("\r", later))
	assert.Equal(t, Answer{Workspace: "api", Prompt: "bcdf2", Choice: "no", Text: "use q"}, p.answer)
}

func TestFoldersShowWhereTheReasonKeepsItsRoom(t *testing.T) {
	workspaces := sample()
	workspaces[2].Panes[0].Dir, workspaces[2].Panes[0].Branch = "/srv/shop", "fix-tax"
	for width, want := range map[int]string{0: "日本語  shop (fix-tax)  answer:", 80: "日本語  shop (fix-t…  answer:", 70: "日本語  answer:"} {
		var text strings.Builder
		require.NoError(t, Write(&text, workspaces, width, false, now))
		assert.Contains(t, text.String(), want)
	}
}
