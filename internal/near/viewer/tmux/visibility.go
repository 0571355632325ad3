package tmux

import (
	"context"
	"strings"

	"tethermux/internal/near/viewer"
)

// A session that nobody has ever attached is taken for a script's, which reads the current window.
// A pane with pipe-pane on is being read too.
const visibilityFormat = "#{pane_id} #{session_id} #{pane_active} #{pane_pipe} " +
	"#{&&:#{||:#{session_attached},#{?session_last_attached,0,1}},#{&&:#{window_active},#{||:#{pane_active},#{?window_zoomed_flag,0,1}}}}"

// Look implements viewer.Looker.
func (v *Viewer) Look(ctx context.Context) (viewer.Visibility[string], error) {
	out, err := v.run(ctx,
		command{"list-clients", "-F", "#{?client_control_mode,#{session_id},}"},
		command{"list-panes", "-a", "-F", visibilityFormat})
	visibility := viewer.NewVisibility[string]()
	// A client in control mode gets every window of its session, and may show any.
	controlled := map[string]bool{}
	seen := map[string]bool{}
	for line := range strings.Lines(out) {
		switch f := strings.Fields(line); len(f) {
		case 1:
			controlled[f[0]] = true
		case 5: // once for each session that the pane's window is linked into
			id := f[0]
			inFront := f[4] == "1"
			seen[id] = seen[id] || inFront || f[3] == "1" || controlled[f[1]]
			visibility.Hidden[id] = !seen[id]
			visibility.Focused[id] = visibility.Focused[id] || inFront && f[2] == "1"
		}
	}
	return visibility, err
}

// Look implements viewer.Looker.
func (p *Private) Look(ctx context.Context) (visibility viewer.Visibility[string], err error) {
	err = p.whileRunning(ctx, func() (err error) {
		visibility, err = p.inner.Look(ctx)
		return err
	})
	return visibility, err
}
