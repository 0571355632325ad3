package tmux

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
)

func (r *rig) resize(cols, rows int) {
	r.tmux("resize-window", "-t", "%0", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows))
	r.sync()
}

func TestPanesKeepTheirSharesOfAWindowThatIsResized(t *testing.T) {
	r := newRig(t)
	r.lay(row(1, leaf(0, 30), leaf(1, 70)))
	r.open(wire.Pane{})
	r.resize(161, 45)
	r.resize(81, 24)
	assert.Equal(t, "24", r.show("%0", "#{pane_width}"))

	r.tmux("resize-pane", "-t", "%0", "-x", "60")
	r.sync()
	r.resize(161, 45)
	assert.Equal(t, "120", r.show("%0", "#{pane_width}"), "the share that the user chose")
}

func TestATeamInASmallWindowIsShownOnePaneAtATime(t *testing.T) {
	r := newRig(t)
	r.lay(row(1, leaf(0, 30), stack(70, leaf(1, 1), leaf(2, 1), leaf(3, 1), leaf(4, 1))))
	var mate *viewer.Pane
	for range 4 {
		mate = r.open(wire.Pane{Name: "mate"})
	}
	inFront := func() string { return r.show("0:", "#{pane_id} #{pane_width} #{window_zoomed_flag}") }
	r.resize(161, 45)
	assert.Equal(t, "%0 48 0", inFront())
	r.resize(101, 30)
	assert.Equal(t, "%0 40 0", inFront(), "the lead gets more than its share")
	r.resize(80, 24)
	assert.Equal(t, "%0 80 1", inFront())
	assert.Equal(t, "lead, 4 more: Ctrl-] n ", r.show("%0", "#{@tethermux-label},#{@tethermux-others}"))

	r.scene.Focus = mate.ID
	r.sync()
	r.sync()
	assert.Equal(t, mate.Local+" 80 1", inFront())
	r.resize(161, 45)
	assert.Equal(t, mate.Local+" 112 0", inFront())
}
