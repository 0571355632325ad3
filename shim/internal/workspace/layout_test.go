package workspace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/relay"
)

// addWindow links a window whose one pane has this id.
func addWindow(s *Session, id relay.SurfaceID, cols, rows int) *Window {
	return s.LinkWindow(s.model.NewWindow(NewPane(id), "", cols, rows, time.Time{}), AnyIndex).Window
}

func windowOf(panes, cols, rows int) *Window {
	w := addWindow(New().NewSession("s", "/", time.Time{}), 0, cols, rows)
	for id := 1; id < panes; id++ {
		Split{Direction: relay.Down, Size: Half}.Insert(NewPane(relay.SurfaceID(id)), w.Panes[id-1])
	}
	return w
}

func signed(body string) string { return fmt.Sprintf("%04x,%s", checksum(body), body) }

// requireSound checks that the cells tile the window, and that cells and panes agree.
func requireSound(t *testing.T, w *Window, step string) {
	t.Helper()
	step += ": " + w.Layout()
	require.True(t, w.Root.consistent(), step)
	require.Equal(t, [2]int{w.Cols, w.Rows}, [2]int{w.Root.Cols, w.Root.Rows}, step)
	require.True(t, slices.Contains(w.Panes, w.Active), step)
	placed := 0
	for _, p := range w.Panes {
		require.Positive(t, min(p.Cols, p.Rows), step)
		if p.cell != nil {
			placed++
			require.Same(t, p, p.cell.Pane, step)
		}
	}
	require.Len(t, w.Root.leaves(nil), placed, step)
}

// The shim's tests compare roomy windows with tmux. These are too small for their panes, which tmux does not allow.
func TestCrampedLayoutsStaySound(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := windowOf(1, 1+r.IntN(20), 1+r.IntN(12))
		for id := range relay.SurfaceID(80) {
			p, other := w.Panes[r.IntN(len(w.Panes))], w.Panes[r.IntN(len(w.Panes))]
			split := Split{[]relay.Direction{relay.Left, relay.Right, relay.Up, relay.Down}[r.IntN(4)], r.IntN(8) - 1, r.IntN(4) == 0}
			action := r.IntN(13)
			switch action {
			case 0:
				if len(w.Panes) > 1 {
					p.Close()
				}
			case 1:
				p.ResizeTo(split.Axis(), r.IntN(20))
			case 2:
				w.Arrange(Preset(1 + r.IntN(5)))
			case 3:
				w.Resize(r.IntN(20), r.IntN(12))
			case 4:
				p.Spread()
			case 5:
				SwapPanes(p, other, true)
			case 6:
				if p != other {
					split.Join(p, other)
				}
			case 7:
				w.Rotate(split.Full)
			case 8:
				w.Options.Put("pane-border-status", []string{"top", "bottom", "off"}[r.IntN(3)])
				w.ApplyBorderStatus()
			default:
				fresh := NewPane(id + 1)
				cols, rows := split.Measure(p)
				split.Insert(fresh, p)
				require.Equal(t, [2]int{cols, rows}, [2]int{fresh.Cols, fresh.Rows}, "seed %d, step %d", seed, id)
			}
			requireSound(t, w, fmt.Sprintf("seed %d, step %d, action %d", seed, id, action))
		}
	}
}

func TestAPaneWithNoRoomTakesTheLastCell(t *testing.T) {
	w := windowOf(2, 10, 2)
	assert.Equal(t, signed("10x2,0,0,0"), w.Layout())
	w.Panes[0].Close()
	assert.Equal(t, signed("10x2,0,0,1"), w.Layout())
}

func TestSetLayout(t *testing.T) {
	for body, want := range map[string]string{
		"9x5,0,0{4x5,0,0,7,4x5,5,0,8}":         "9x5,0,0{4x5,0,0,0,4x5,5,0,1}",
		"9x5,0,0{4x5,0,0,4x5,5,0}":             "9x5,0,0{4x5,0,0,0,4x5,5,0,1}",
		"9x5,0,0[9x1,0,0,9x1,0,2,9x1,0,4]":     "9x5,0,0[9x1,0,0,0,9x3,0,2,1]",
		"9x5,0,0,3":                            "have 2 panes but need 1",
		"9x5,0,0{4x5,0,0,4x4,5,0}":             "size mismatch after applying layout",
		"9x5,0,0{99999x5,0,0,4x5,5,0}":         "size mismatch after applying layout",
		"9x5,0,0{4x5,0,0,4x5,5,0]":             "invalid layout",
		"9x5,0,0{4x5,0,0,4x5,5,0}trailing":     "invalid layout",
		"9x99999999999,0,0{4x5,0,0,4x5,5,0,1}": "invalid layout",
	} {
		w := windowOf(2, 80, 24)
		before := w.Layout()
		if err := w.SetLayout(signed(body)); err != nil {
			assert.EqualError(t, err, want+": "+signed(body))
			assert.Equal(t, before, w.Layout())
		} else {
			assert.Equal(t, signed(want), w.Layout())
		}
	}
	assert.ErrorIs(t, windowOf(1, 80, 24).SetLayout("0000,80x24,0,0,0"), errLayout)
}

func FuzzSetLayout(f *testing.F) {
	f.Add("9x5,0,0{4x5,0,0[4x2,0,0,1,4x2,0,3,2],4x5,5,0,3}")
	f.Add("9x5,0,0{9x5,0,0[9x2,0,0,9x2,0,3]}")
	f.Fuzz(func(t *testing.T, body string) {
		w := windowOf(2, 80, 24)
		_ = w.SetLayout(signed(body)) // taken or not, the window must be sound
		requireSound(t, w, body)
	})
}
