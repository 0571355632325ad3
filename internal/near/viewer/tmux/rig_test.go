package tmux

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// rig is a real tmux whose first pane stands for the proxy's, and a scene to show in it.
type rig struct {
	*testing.T
	v     *Viewer
	scene *viewer.Scene
	// user runs the user's own commands.
	user *Viewer
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	program := testrig.Tool(t, "tmux")
	socket := filepath.Join(testrig.ShortDir(t), "s")
	r := &rig{T: t, user: newViewer(program, socket)}
	_, err := viewer.Tool{Path: program}.Run(t.Context(), "-S", socket, "-f", "/dev/null", "new-session", "-d", "-x", "201", "-y", "51", "cat")
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = r.user.run(context.Background(), command{"kill-server"}) })
	r.tmux("select-pane", "-T", "mine #1")
	r.v, err = Attach(t.Context(), program, socket, "%0")
	require.NoError(t, err)
	r.scene = &viewer.Scene{Panes: []*viewer.Pane{{Local: "%0"}}, Windows: map[wire.WindowID]wire.Window{}, Focus: relay.NoSurface}
	return r
}

func (r *rig) tmux(args ...string) string {
	r.Helper()
	out, err := r.user.run(r.Context(), args)
	require.NoError(r, err)
	return strings.TrimSuffix(out, "\n")
}

func (r *rig) show(target, format string) string {
	r.Helper()
	return r.tmux("display-message", "-p", "-t", target, format)
}

func (r *rig) geometry(local string) string {
	r.Helper()
	return r.show(local, "#{pane_width}x#{pane_height}+#{pane_left}+#{pane_top}")
}

func (r *rig) window(p *viewer.Pane) string { return r.show(p.Local, "#{window_id}") }

// open adds the next pane to the scene and shows it.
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

func (r *rig) lay(layout wire.Layout) { r.scene.Windows[0] = wire.Window{Layout: &layout} }

func leaf(id relay.SurfaceID, weight int) wire.Layout { return wire.Layout{Pane: id, Weight: weight} }

func row(weight int, children ...wire.Layout) wire.Layout {
	return wire.Layout{Weight: weight, Children: children}
}

func stack(weight int, children ...wire.Layout) wire.Layout {
	return wire.Layout{Weight: weight, Stacked: true, Children: children}
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	testrig.Until(r, what, holds)
}
