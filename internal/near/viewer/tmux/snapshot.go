package tmux

import (
	"context"
	"strconv"
	"strings"
)

// snapshot is the server's panes and windows at one moment, the user's among them.
type snapshot struct {
	panes   map[string]*localWindow
	windows map[string]*localWindow
}

type localWindow struct {
	id, session string
	// order is tmux's list of the panes, in which select-layout fills the cells.
	order  []string
	active string
	zoomed bool
	// current is true for the window that its session shows.
	current bool
	// attached is true if a client is attached to that session.
	attached bool
	// autoNamed is false once the window has been given a name.
	autoNamed    bool
	borderStatus string
	// root is nil if the layout cannot be read. leaves then has the sizes that the panes report.
	root   *cell
	leaves []*cell
}

func (v *Viewer) snapshot(ctx context.Context) (*snapshot, error) {
	out, err := v.run(ctx,
		command{"list-windows", "-a", "-F", "#{window_id} #{session_id} #{window_active} #{session_attached} #{window_zoomed_flag} #{?automatic-rename,1,0} #{pane-border-status} #{window_layout}"},
		command{"list-panes", "-a", "-F", "#{pane_id} #{window_id} #{pane_active} #{pane_width} #{pane_height}"})
	if err != nil {
		return nil, err
	}
	d := &snapshot{panes: map[string]*localWindow{}, windows: map[string]*localWindow{}}
	// A window is listed once for each session that it is linked into.
	for line := range strings.Lines(out) {
		switch f := strings.Fields(line); {
		case len(f) >= 7 && f[0][0] == '@':
			w := &localWindow{
				id: f[0], session: f[1], current: f[2] == "1", attached: f[3] != "0", zoomed: f[4] == "1",
				autoNamed: f[5] == "1", borderStatus: f[6],
			}
			w.root = parseLayout(strings.Join(f[7:], " "))
			if w.root != nil {
				w.leaves = w.root.leaves()
			}
			if known := d.windows[w.id]; known == nil || w.attached && (!known.attached || w.current) {
				d.windows[w.id] = w
			}
		case len(f) == 5 && f[0][0] == '%' && d.panes[f[0]] == nil && d.windows[f[1]] != nil:
			w := d.windows[f[1]]
			d.panes[f[0]] = w
			w.order = append(w.order, f[0])
			if w.root == nil {
				leaf := &cell{pane: f[0]}
				leaf.size[across], _ = strconv.Atoi(f[3])
				leaf.size[down], _ = strconv.Atoi(f[4])
				w.leaves = append(w.leaves, leaf)
			}
			if f[2] == "1" {
				w.active = f[0]
			}
		}
	}
	return d, nil
}

// keepZoom returns batch, whose commands unzoom w, followed by what zooms it again.
func (w *localWindow) keepZoom(batch ...command) []command {
	if w.zoomed && len(batch) > 0 {
		return append(batch, command{"resize-pane", "-Z", "-t", w.active})
	}
	return batch
}

// focused returns the pane that has the focus in w's session.
func (d *snapshot) focused(w *localWindow) string {
	for _, other := range d.windows {
		if other.current && other.session == w.session {
			return other.active
		}
	}
	return ""
}
