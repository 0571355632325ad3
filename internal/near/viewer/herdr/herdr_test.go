package herdr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/herdrtest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

type args = herdrtest.Params

// rig is a fake herdr whose first pane stands for the proxy's, and a scene to show in it.
type rig struct {
	*testing.T
	herdr *herdrtest.Server
	v     *Viewer
	scene *viewer.Scene
	lead  *viewer.Pane
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, herdr: herdrtest.Start(t, nil)}
	r.lead = &viewer.Pane{Local: r.herdr.Run("cat")}
	r.herdr.Do("pane.rename", args{PaneID: r.lead.Local, Label: "mine"})
	var err error
	r.v, err = Attach(t.Context(), r.herdr.Socket, r.lead.Local)
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.v.Close(t.Context()) })
	r.scene = &viewer.Scene{Panes: []*viewer.Pane{r.lead}, Windows: map[wire.WindowID]wire.Window{}, Focus: relay.NoSurface}
	return r
}

func (r *rig) open(far wire.Pane) *viewer.Pane {
	r.Helper()
	far.ID = relay.SurfaceID(len(r.scene.Panes))
	p := &viewer.Pane{Pane: far, Bridge: []string{"cat", "-"}}
	r.scene.Panes = append(r.scene.Panes, p)
	var err error
	p.Local, err = r.v.Open(r.Context(), r.scene, p)
	require.NoError(r, err)
	return p
}

func (r *rig) sync() {
	r.Helper()
	require.NoError(r, r.v.Sync(r.Context(), r.scene))
	r.scene.Focus = relay.NoSurface
}

// tabs syncs, and draws herdr's tabs with each of our panes under its far id.
func (r *rig) tabs() string {
	r.Helper()
	r.sync()
	text := strings.Join(r.herdr.Tabs(), "; ")
	for _, p := range r.scene.Panes {
		text = strings.ReplaceAll(text, p.Local, p.ID.String())
	}
	return text
}

func (r *rig) focused() string {
	r.sync()
	for _, p := range r.herdr.Panes() {
		if p.Focused {
			return p.ID
		}
	}
	return ""
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	testrig.Until(r, what, holds)
}

func teamLayout(lead, first, second int) *wire.Layout {
	return &wire.Layout{Children: []wire.Layout{
		{Pane: 0, Weight: lead},
		{Weight: 100 - lead, Stacked: true, Children: []wire.Layout{{Pane: 1, Weight: first}, {Pane: 2, Weight: second}}},
	}}
}

func TestPanesOpenBesideTheLeadAndFollowRatios(t *testing.T) {
	r := newRig(t)
	r.scene.Windows[0] = wire.Window{Layout: teamLayout(30, 1, 1)}
	one, two := r.open(wire.Pane{}), r.open(wire.Pane{})
	assert.Equal(t, "theirs: (%0 right 0.3 (%1 down 0.5 %2))", r.tabs())
	assert.Equal(t, r.lead.Local, r.focused())
	assert.Equal(t, one.Bridge, r.herdr.Calls("layout.apply")[0].Root.Command)

	r.scene.Windows[0] = wire.Window{Layout: teamLayout(99, 1, 3)}
	assert.Equal(t, "theirs: (%0 right 0.9 (%1 down 0.25 %2))", r.tabs())
	r.herdr.Do("layout.set_split_ratio", args{TabID: r.herdr.Panes()[0].TabID, Ratio: 0.6})
	one.Title = "changed"
	assert.Equal(t, "theirs: (%0 right 0.6 (%1 down 0.25 %2))", r.tabs(), "the user's resize stays")

	require.NoError(t, r.v.Dismiss(t.Context(), []string{one.Local, two.Local}))
	assert.Equal(t, "theirs: %0", r.tabs())
}

func TestUsersPaneKeepsItsShareAndTheFocus(t *testing.T) {
	r := newRig(t)
	own := r.herdr.Run("cat")
	r.herdr.Do("pane.move", args{PaneID: own, Destination: herdrtest.Destination{
		Type: "tab", TabID: r.herdr.Panes()[0].TabID, TargetPaneID: r.lead.Local, Split: "right", Ratio: 0.8,
	}})
	r.herdr.Do("pane.focus", args{PaneID: own})
	one := r.open(wire.Pane{})
	_ = r.open(wire.Pane{Beside: 1, Direction: relay.Down})
	r.scene.Windows[0] = wire.Window{Layout: teamLayout(30, 1, 1), Zoomed: &one.ID}
	r.scene.Focus = one.ID
	assert.Equal(t, "theirs: ((%0 right 0.3 (%1 down 0.5 %2)) right 0.8 "+own+")", r.tabs())
	assert.Equal(t, own, r.focused())
}

func TestFocusAndZoomFollowAmongOurPanes(t *testing.T) {
	r := newRig(t)
	one := r.open(wire.Pane{})
	r.scene.Focus = one.ID
	assert.Equal(t, one.Local, r.focused())
	r.scene.Windows[0] = wire.Window{Name: "main", Zoomed: &one.ID}
	assert.Equal(t, "theirs: Z (%0 right 0.5 %1)", r.tabs())
	r.open(wire.Pane{})
	r.scene.Windows[0] = wire.Window{Name: "main"}
	assert.Equal(t, "theirs: (%0 right 0.5 %1); main: %2", r.tabs(), "a pane that cannot join a zoomed tab has its own")
}

func TestEachWindowIsATab(t *testing.T) {
	r := newRig(t)
	r.scene.Windows = map[wire.WindowID]wire.Window{0: {Name: "main"}, 1: {Name: "logs"}, 2: {Name: "more"}}
	one, two := r.open(wire.Pane{}), r.open(wire.Pane{Window: 1})
	assert.Equal(t, "theirs: (%0 right 0.5 %1); logs: %2", r.tabs())
	r.scene.Windows[1] = wire.Window{Name: "renamed"}
	one.Window = 2
	assert.Equal(t, "theirs: %0; renamed: %2; more: %1", r.tabs())
	two.Window = 0
	assert.Equal(t, "theirs: (%0 right 0.5 %2); more: %1", r.tabs())
}

func TestTitlesAndAgentsAreMirroredAndCloseRestores(t *testing.T) {
	r := newRig(t)
	r.lead.Command = "bash"
	one := r.open(wire.Pane{Command: "claude", Title: "⠂ testing"})
	sidebar := func(i int) string {
		r.sync()
		p := r.herdr.Panes()[i]
		return fmt.Sprintf("%s|%s|%s", p.Label, p.Agent, p.Status)
	}
	assert.Equal(t, "mine||unknown", sidebar(0), "a shell is no agent")
	assert.Equal(t, "⠂ testing|claude-remote|unknown", sidebar(1))
	one.Title = "✳ tested"
	assert.Equal(t, "✳ tested|claude-remote|unknown", sidebar(1), "that title is the same all through a turn")
	for state, want := range map[agentstate.State]string{"working": "working", "blocked": "blocked", "error": "blocked", "done": "idle"} {
		one.Agent.State = state
		assert.Equal(t, "✳ tested|claude-remote|"+want, sidebar(1))
	}
	one.Command = "$(odd)"
	one.Dead = true
	one.Status = 3
	assert.Equal(t, "✳ tested|remote|blocked", sidebar(1))
	r.lead.Command = "claude"
	r.lead.Title = "✳ lead"
	r.lead.Agent.State = agentstate.Idle
	assert.Equal(t, "✳ lead|claude-remote|idle", sidebar(0))

	require.NoError(t, r.v.Close(t.Context()))
	home := r.herdr.Panes()[0]
	assert.Equal(t, "mine", home.Label+home.Agent)
	r.eventually("the subscription ends", func() bool { return r.herdr.Subscribers() == 0 })
}

func TestNotifications(t *testing.T) {
	r := newRig(t)
	blocked := alert.Event{Pane: 3, Name: "mate3", State: agentstate.Blocked, Kind: agentstate.Permission, Message: "approve Bash"}
	assert.ErrorContains(t, r.v.Notify(t.Context(), blocked), "ui.toast.delivery", "they are off by default")
	r.herdr.AnswerNotifications("rate_limited")
	assert.ErrorIs(t, r.v.Notify(t.Context(), blocked), viewer.ErrBusy)
	r.herdr.AnswerNotifications("shown")
	require.NoError(t, r.v.Notify(t.Context(), alert.Event{Workspace: "w", Name: strings.Repeat("本", 200), State: agentstate.Done}))
	assert.Equal(t, []args{
		{Title: "mate3 needs permission", Body: "approve Bash"},
		{Title: "mate3 needs permission", Body: "approve Bash"},
		{Title: strings.Repeat("本", 50) + " is done", Body: "tethermux w"},
	}, r.herdr.Calls("notification.show"))
}

func TestPanesAreFollowedWhenMovedOrClosed(t *testing.T) {
	r := newRig(t)
	one, two := r.open(wire.Pane{}), r.open(wire.Pane{})
	r.eventually("it subscribes", func() bool { return r.herdr.Subscribers() == 1 })
	moveTo := func(workspace string) {
		r.herdr.Do("pane.move", args{PaneID: r.herdr.Panes()[1].ID, Destination: herdrtest.Destination{Type: "new_tab", WorkspaceID: workspace}})
	}
	followed := func() bool { info, _ := r.v.find(one.Local); return info.PaneID == r.herdr.Panes()[1].ID }
	moveTo("w2")
	r.eventually("an event tells of the move", followed)

	r.herdr.DropSubscribers()
	moveTo("w3")
	r.herdr.Do("pane.close", args{PaneID: two.Local})
	r.herdr.DropSubscribers()
	r.eventually("a snapshot tells of what was missed", func() bool { _, there := r.v.find(two.Local); return followed() && !there })
	r.eventually("there is one subscription again", func() bool { return r.herdr.Subscribers() == 1 })

	moveTo("w4")
	one.Title = "far away"
	two.Title = "gone"
	r.sync()
	assert.Equal(t, "far away", r.herdr.Panes()[1].Label)
	require.NoError(t, r.v.Dismiss(t.Context(), []string{one.Local, two.Local}))
	assert.Len(t, r.herdr.Panes(), 1)
}

func TestAttachNeedsALivePane(t *testing.T) {
	r := newRig(t)
	_, err := Attach(t.Context(), r.herdr.Socket, "w9:p9")
	assert.ErrorContains(t, err, "herdr has no pane")
	_, err = Attach(t.Context(), r.herdr.Socket+".gone", r.lead.Local)
	assert.ErrorContains(t, err, "cannot reach herdr")
}

// The fake checks every line in the other tests. This shows that the check can fail.
func TestSchemaIsInForce(t *testing.T) {
	if herdrtest.SchemaFile() == "" {
		t.Skip("set TETHERMUX_HERDR_SCHEMA to a file with the output of `herdr api schema --json`")
	}
	require.NoError(t, herdrtest.Validate("request", []byte(`{"id":"1","method":"pane.close","params":{"pane_id":"p"}}`)))
	assert.Error(t, herdrtest.Validate("request", []byte(`{"id":"1","method":"pane.close","params":{}}`)))
}
