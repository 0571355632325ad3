package viewer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestStyle(t *testing.T) {
	for style, want := range map[string]string{
		"bg=default,fg=blue":           "bg=default,fg=blue",
		"fg=Color208 bold,bg=#00ff00":  "fg=colour208,bold,bg=#00ff00",
		"fg=#(touch x),bold":           "bold",
		"#{?a,fg=#{b},range=window|1}": "",
		"fg=colour256,fg=red;":         "",
	} {
		assert.Equal(t, want, Style(style), style)
	}
}

func TestPruneRepairsAForgedLayout(t *testing.T) {
	forged := &wire.Layout{Children: []wire.Layout{
		{Pane: 1, Weight: -5},
		{Stacked: true, Weight: 1 << 30, Children: []wire.Layout{{Pane: 1}, {Pane: 2}, {Pane: 9}}},
	}}
	assert.Equal(t, &wire.Layout{Weight: 1, Children: []wire.Layout{{Pane: 1, Weight: 1}, {Pane: 2, Weight: maxWeight}}},
		Prune(forged, func(id relay.SurfaceID) bool { return id != 9 }))
	assert.Nil(t, Prune(forged, func(relay.SurfaceID) bool { return false }))
}

func TestPlace(t *testing.T) {
	lead := &Pane{Local: "a"}
	mate := &Pane{Pane: wire.Pane{ID: 1}}
	s := &Scene{Panes: []*Pane{lead, mate}, Windows: map[wire.WindowID]wire.Window{
		0: {Layout: &wire.Layout{Stacked: true, Children: []wire.Layout{{Pane: 1, Weight: 3}, {Pane: 0, Weight: 1}}}},
	}}
	place := func(cols, rows int) (Split, bool) { return s.Place(mate, func(*Pane) Size { return Size{cols, rows} }) }

	split, ok := place(100, 40)
	require.True(t, ok)
	assert.Equal(t, Split{Target: lead, Stacked: true, Before: true, Share: 0.75}, split)
	split, _ = place(100, 6)
	assert.Equal(t, Split{Target: lead, Share: 0.5}, split, "too low, but wide")
	_, ok = place(30, 6)
	assert.False(t, ok, "no room")
	mate.Window = 1
	_, ok = place(100, 40)
	assert.False(t, ok, "another window")
}

func TestLabelHasTheNameAndTheState(t *testing.T) {
	p := Pane{Pane: cleanPane(wire.Pane{Name: "#(mate)", Title: "✳ general-purpose", Agent: agentstate.Status{State: agentstate.Blocked}})}
	assert.Equal(t, "♯(mate) [blocked]", p.Label())
	p = Pane{Pane: cleanPane(wire.Pane{Command: "sh", Agent: agentstate.Status{State: "#(id)"}})}
	assert.Equal(t, "lead", p.Label())
	p.ID = 1
	assert.Equal(t, "sh", p.Label())
}

func TestTabsAreNamedAfterTheWorkspace(t *testing.T) {
	s := &Scene{Workspace: "box-proj", Panes: []*Pane{{}}, Windows: map[wire.WindowID]wire.Window{
		0: {Name: "claude", Session: "w"}, 1: {Name: "logs", Session: "w"}, 2: {Name: "x", Session: "swarm"},
	}}
	assert.Equal(t, []string{"box-proj", "box-proj:logs", "box-proj:swarm:x"}, []string{s.TabName(0), s.TabName(1), s.TabName(2)})
}
