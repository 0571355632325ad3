package tmux

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestLayoutIsFollowedOnceAndKeepsTheFocus(t *testing.T) {
	r := newRig(t)
	r.lay(row(1, leaf(0, 30), leaf(1, 70)))
	one := r.open(wire.Pane{})
	assert.Equal(t, "140x51+61+0", r.geometry(one.Local), "the pane starts at its size")
	two := r.open(wire.Pane{Beside: 1})

	r.lay(row(1, stack(1, leaf(2, 1), leaf(1, 1)), leaf(0, 3)))
	r.sync()
	assert.Equal(t, []string{"50x25+0+0", "50x25+0+26", "150x51+51+0"}, []string{r.geometry(two.Local), r.geometry(one.Local), r.geometry("%0")})
	assert.Equal(t, "1", r.show("%0", "#{pane_active}"))

	r.tmux("resize-pane", "-t", "%0", "-x", "20")
	one.Title = "new title"
	r.sync()
	assert.Equal(t, "20", r.show("%0", "#{pane_width}"), "the user's resize stays")
}

func TestUsersPanesAreLeftAlone(t *testing.T) {
	r := newRig(t)
	left := r.tmux("split-window", "-hb", "-l", "40", "-P", "-F", "#{pane_id}", "cat")
	below := r.tmux("split-window", "-f", "-l", "10", "-P", "-F", "#{pane_id}", "cat")
	before := []string{r.geometry(left), r.geometry(below)}
	one, two := r.open(wire.Pane{}), r.open(wire.Pane{Direction: relay.Down})
	r.scene.Windows[0] = wire.Window{Layout: new(row(1, leaf(0, 1), stack(2, leaf(1, 1), leaf(2, 2)))), Zoomed: &two.ID}
	r.scene.Focus = one.ID
	r.sync()
	assert.Equal(t, []string{"106x13+95+0", "106x26+95+14"}, []string{r.geometry(one.Local), r.geometry(two.Local)})
	assert.Equal(t, before, []string{r.geometry(left), r.geometry(below)})
	assert.Equal(t, "10", r.show(below, "#{pane_active}#{window_zoomed_flag}"))

	r.tmux("resize-pane", "-Z", "-t", below)
	three := r.open(wire.Pane{})
	r.lay(row(1, leaf(0, 1), leaf(1, 1), leaf(2, 1), leaf(3, 1)))
	r.sync()
	assert.Equal(t, "11", r.show(below, "#{pane_active}#{window_zoomed_flag}"), "the user's zoom stays")

	require.NoError(t, r.v.Dismiss(t.Context(), []string{one.Local, "%99", two.Local, three.Local}))
	assert.Equal(t, left+"\n%0\n"+below, r.tmux("list-panes", "-a", "-F", "#{pane_id}"))
	assert.Equal(t, before[0], r.geometry(left))
}

func TestFocusAndZoomFollowAmongOurPanes(t *testing.T) {
	r := newRig(t)
	one, other := r.open(wire.Pane{}), r.open(wire.Pane{Window: 1})
	focused := func() string { return r.show("0:", "#{pane_id} #{window_zoomed_flag}") }
	r.sync()
	assert.Equal(t, "%0 0", focused())
	r.scene.Windows[0] = wire.Window{Zoomed: &one.ID}
	r.sync()
	assert.Equal(t, one.Local+" 1", focused())
	r.scene.Windows[0] = wire.Window{}
	r.sync()
	assert.Equal(t, one.Local+" 0", focused())
	r.scene.Focus = other.ID
	r.sync()
	assert.Equal(t, other.Local+" 0", focused())

	own := r.tmux("new-window", "-P", "-F", "#{pane_id}", "cat")
	r.scene.Focus = relay.Lead
	r.sync()
	assert.Equal(t, own+" 0", focused())
}

func TestEachWindowIsATab(t *testing.T) {
	r := newRig(t)
	r.tmux("rename-window", "theirs")
	r.scene.Windows = map[wire.WindowID]wire.Window{0: {Name: "main", Session: "w"}, 1: {Name: "logs", Session: "w"}, 2: {Name: "x", Session: "swarm"}}
	one, two, three := r.open(wire.Pane{}), r.open(wire.Pane{Window: 1}), r.open(wire.Pane{Window: 1})
	tabs := func() string { r.sync(); return r.tmux("list-windows", "-F", "#{window_name} #{window_panes}") }
	assert.Equal(t, "theirs 2\nlogs 2", tabs())
	one.Window = 2
	assert.Equal(t, "theirs 1\nlogs 2\nswarm:x 1", tabs())
	two.Window = 0
	three.Window = 2
	assert.Equal(t, "theirs 2\nswarm:x 2", tabs())

	// The proxy's pane stays where it is, and the others move around it.
	r.scene.Panes[0].Window = 1
	assert.Equal(t, "theirs 1\nmain 1\nswarm:x 2", tabs())
	assert.Equal(t, "1", r.show("%0", "#{window_active}"))
}

func TestNoRoomMeansAnotherWindow(t *testing.T) {
	r := newRig(t)
	r.tmux("resize-window", "-x", "25", "-y", "6")
	for range 6 {
		r.open(wire.Pane{Direction: relay.Down})
	}
	r.sync()
	assert.Len(t, strings.Fields(r.tmux("list-panes", "-a", "-F", "#{pane_id}")), 7)
	assert.Equal(t, "2", r.show("%0", "#{window_panes}"))

	r.tmux("resize-window", "-t", "%0", "-x", "201", "-y", "51")
	r.lay(row(1, stack(1, leaf(0, 1), leaf(1, 1), leaf(2, 1)), stack(1, leaf(3, 1), leaf(4, 1), leaf(5, 1))))
	r.sync()
	assert.Equal(t, "6", r.show("%0", "#{window_panes}"), "panes come back when there is room")
	assert.NotEqual(t, r.window(r.scene.Panes[0]), r.window(r.scene.Panes[6]), "but not one that the far window left out")
	assert.Equal(t, "100x16+101+35", r.geometry(r.scene.Panes[5].Local))
}

func TestBridgeArgumentsArriveWhole(t *testing.T) {
	r := newRig(t)
	file := filepath.Join(t.TempDir(), "a #{b} 'c' $HOME;")
	_, err := r.v.Open(t.Context(), r.scene, &viewer.Pane{Pane: wire.Pane{ID: 1}, Bridge: []string{"touch", file}})
	require.NoError(t, err)
	assert.Eventually(t, func() bool { _, err := os.Stat(file); return err == nil }, 10*time.Second, 10*time.Millisecond)
}

func TestColoursAreForOurPanesAndCloseRestores(t *testing.T) {
	r := newRig(t)
	if !r.v.since(3, 3) {
		t.Skip("this tmux has no border format for each pane")
	}
	own := r.tmux("split-window", "-d", "-P", "-F", "#{pane_id}", "cat")
	r.tmux("set-option", "-g", "remain-on-exit", "on")
	r.tmux("set-option", "-g", "pane-border-style", "fg=cyan,bold")
	r.tmux("set-option", "-w", "pane-border-status", "bottom")
	r.tmux("set-option", "-p", "-t", "%0", "window-style", "bg=#101010")
	settings := func() []string {
		return []string{r.tmux("show-options", "-w"), r.tmux("show-options", "-p", "-t", "%0"), r.show("%0", "#{pane_title}")}
	}
	before := settings()

	r.scene.Panes[0].Pane = wire.Pane{Title: "lead", WindowStyle: "fg=red", ActiveBorderStyle: "fg=red"}
	r.scene.Windows[0] = wire.Window{BorderStatus: "top"}
	one, two := r.open(wire.Pane{BorderStyle: "fg=blue"}), r.open(wire.Pane{BorderStyle: "fg=#00ff00,bold"})
	r.sync()
	for local, want := range map[string]string{one.Local: "fg=blue", two.Local: "fg=#00ff00,bold", own: "fg=cyan,bold"} {
		assert.Equal(t, want, r.show(local, "#{E:pane-border-style}"))
	}
	assert.Equal(t, "lead top fg=red", r.show("%0", "#{pane_title} #{pane-border-status} #{window-style}"))
	assert.Empty(t, r.tmux("show-options", "-p", "-t", own))
	assert.Equal(t, "off", r.show(one.Local, "#{remain-on-exit}"))

	require.NoError(t, r.v.Close(t.Context()))
	assert.Equal(t, before, settings())
}

func TestCopyReusesOneBuffer(t *testing.T) {
	r := newRig(t)
	if !r.v.CanCopy() {
		t.Skip("this tmux cannot reach the clipboard")
	}
	require.NoError(t, r.v.Copy(t.Context(), "first"))
	require.NoError(t, r.v.Copy(t.Context(), "#(second);"))
	r.tmux("set-option", "-s", "set-clipboard", "off")
	require.NoError(t, r.v.Copy(t.Context(), "the user's setting keeps this out"))
	assert.Equal(t, "tethermux #(second);", r.tmux("list-buffers", "-F", "#{buffer_name} #{buffer_sample}"))
}

func TestLongBatchesAreSplit(t *testing.T) {
	r := newRig(t)
	out, err := r.v.run(t.Context(), slices.Repeat([]command{{"display-message", "-p", strings.Repeat("x", 200)}}, 300)...)
	require.NoError(t, err)
	assert.Equal(t, 300, strings.Count(out, "\n"))
}

func TestAttachNeedsALivePane(t *testing.T) {
	r := newRig(t)
	for _, home := range []string{"", "%7", "-x"} {
		_, err := Attach(t.Context(), r.v.program, r.v.socket, home)
		assert.Error(t, err, home)
	}
}

// Every layout that fit gives must be one that tmux takes, exactly as it stands.
func TestFitGivesLayoutsThatTmuxAccepts(t *testing.T) {
	r := newRig(t)
	const panes = 6
	for range panes - 1 {
		r.open(wire.Pane{})
	}
	order := strings.Fields(r.tmux("list-panes", "-F", "#{pane_id}"))
	var draw func(t *rapid.T, from, to int) wire.Layout
	draw = func(t *rapid.T, from, to int) wire.Layout {
		node := wire.Layout{Pane: relay.SurfaceID(from), Weight: rapid.IntRange(1, 1<<16).Draw(t, "weight")}
		if to-from > 1 {
			cut := rapid.IntRange(from+1, to-1).Draw(t, "cut")
			node.Stacked = rapid.Bool().Draw(t, "stacked")
			node.Children = []wire.Layout{draw(t, from, cut), draw(t, cut, to)}
		}
		return node
	}
	rapid.Check(t, func(t *rapid.T) {
		layout := fit(new(draw(t, 0, panes)), [2]int{201, 51}, func(id relay.SurfaceID) string { return order[id] }).String()
		out, err := r.user.run(r.Context(), command{"select-layout", layout}, command{"display-message", "-p", "#{window_layout}"})
		require.NoError(t, err)
		require.Equal(t, layout, parseLayout(strings.TrimSpace(out)).String()) // tmux 3.8 prints JSON
	})
}

func TestBordersShowNamesAndStates(t *testing.T) {
	r := newRig(t)
	if !r.v.since(3, 3) {
		t.Skip("this tmux has no border format for each pane")
	}
	r.scene.Workspace = "proj"
	shell := r.open(wire.Pane{Command: "sh"})
	r.sync()
	assert.Equal(t, "proj off", r.show(shell.Local, "#{pane_title} #{pane-border-status}"))
	assert.Equal(t, "proj", r.show("%0", "#{pane_title}"))

	mate := r.open(wire.Pane{Name: "mate1", Title: "general-purpose", Agent: agentstate.Status{State: agentstate.Blocked}})
	r.sync()
	assert.Regexp(t, `^top .*yellow.* mate1 \[blocked\] `, r.show(mate.Local, "#{pane-border-status} #{E:pane-border-format}"))
	assert.Regexp(t, `yellow.*!#\[default\]0:proj`, r.show(mate.Local, "#{E:window-status-format}"))
	mate.Agent.State = agentstate.Working
	r.sync()
	assert.Regexp(t, `^0:proj`, r.show(mate.Local, "#{E:window-status-format}"))
	assert.Equal(t, "#[bold] mate1 [working] #[default]", r.show(mate.Local, "#{E:pane-border-format}"))
}

func TestUsersWindowIsNamedAfterTheWorkspaceUnlessTheyNameIt(t *testing.T) {
	r := newRig(t)
	r.scene.Workspace = "proj"
	r.sync()
	assert.Equal(t, "proj 1", r.show("%0", "#{window_name} #{automatic-rename}"))
	r.tmux("rename-window", "theirs")
	r.scene.Workspace = "other"
	r.sync()
	require.NoError(t, r.v.Close(t.Context()))
	assert.Equal(t, "theirs", r.show("%0", "#{window_name}"))
	assert.Equal(t, "automatic-rename off", r.tmux("show-options", "-w"))
}

func TestFocusThatTheUserAskedForLeavesTheirPane(t *testing.T) {
	r := newRig(t)
	other := r.open(wire.Pane{Window: 1})
	r.tmux("split-window", "-t", other.Local, "cat")
	r.scene.Focus = other.ID
	r.scene.FocusAsked = true
	r.sync()
	assert.Equal(t, other.Local, r.show("0:", "#{pane_id}"))
}
