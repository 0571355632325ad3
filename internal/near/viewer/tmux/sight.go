package tmux

import (
	"context"
	"strings"

	"tethermux/internal/near/viewer"
)

// A session that nobody has ever attached is taken for a script's, which reads the current window.
// A pane with pipe-pane on is being read too.
const sightFormat = "#{pane_id} #{session_id} #{pane_active} #{pane_pipe} " +
	"#{&&:#{||:#{session_attached},#{?session_last_attached,0,1}},#{&&:#{window_active},#{||:#{pane_active},#{?window_zoomed_flag,0,1}}}}"

// Look implements viewer.Looker.
func (v *Viewer) Look(ctx context.Context) (viewer.Sight[string], error) {
	out, err := v.run(ctx,
		command{"list-clients", "-F", "#{?client_control_mode,#{session_id},}"},
		command{"list-panes", "-a", "-F", sightFormat})
	sight := viewer.NewSight[string]()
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
			sight.Hidden[id] = !seen[id]
			sight.Focused[id] = sight.Focused[id] || inFront && f[2] == "1"
		}
	}
	return sight, err
}

// Look implements viewer.Looker.
func (p *Private) Look(ctx context.Context) (sight viewer.Sight[string], err error) {
	err = p.whileRunning(ctx, func() (err error) {
		sight, err = p.inner.Look(ctx)
		return err
	})
	return sight, err
}
