package shim

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func withViewer(t *testing.T) *fakeHost {
	h := newHost(t)
	h.SetViewer(&shimapi.Client{TTY: "/dev/viewer", Cols: 200, Rows: 50})
	synctest.Wait()
	return h
}

// popUp opens a popup, and returns where its status will arrive.
func (h *fakeHost) popUp(args ...string) <-chan int {
	status := make(chan int, 1)
	go func() {
		_, _, code := h.try(append([]string{"popup"}, args...)...)
		status <- code
	}()
	synctest.Wait()
	return status
}

func TestTheViewerGetsAPopupInFrontAndThenTheWindowBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := withViewer(t)
		status := h.popUp("-E", "pick")
		assert.Equal(t, []relay.Method{relay.MethodSplit}, h.asked())
		assert.Equal(t, "%0", h.tmux("lsp", "-aF", "#D"))
		update := h.Changes(false)
		popup := new(relay.SurfaceID(1))
		assert.Equal(t, popup, update.Focus)
		assert.Equal(t, popup, update.Windows[0].Zoomed)
		assert.Contains(t, update.Panes, wire.Pane{ID: 1, Beside: 0, Direction: relay.Down, Popup: true})

		h.Exited(1, 1, shimapi.Exit{Code: 7})
		assert.Equal(t, 7, <-status)
		assert.True(t, h.terminals[1].closed)
		update = h.Changes(false)
		assert.Equal(t, new(relay.Lead), update.Focus)
		assert.Nil(t, update.Windows[0].Zoomed)
		assert.Equal(t, &wire.Layout{}, update.Windows[0].Layout)
	})
}

func TestEveryEndOfAPopupReleasesItsCaller(t *testing.T) {
	const hungUp = 129
	for name, test := range map[string]struct {
		end  func(*fakeHost) error
		want int
	}{
		"killed":               {func(h *fakeHost) error { return h.Kill(1) }, hungUp},
		"the workspace killed": {func(h *fakeHost) error { return h.Kill(relay.NoSurface) }, hungUp},
		"the last pane killed": {func(h *fakeHost) error { return h.Kill(0) }, hungUp},
		"Escape after a failure": {func(h *fakeHost) error {
			h.Exited(1, 1, shimapi.Exit{Code: 2})
			assert.False(h.t, h.terminals[1].closed)
			h.terminals[1].observer.Pressed([]byte("\x1b"), true)
			return nil
		}, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := withViewer(t)
			status := h.popUp("-EE", "pick")
			require.NoError(t, test.end(h), name)
			assert.Equal(t, test.want, <-status, name)
		})
	}
}

func TestADeniedPopupRunsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := withViewer(t)
		h.denied = []relay.Method{relay.MethodSplit}
		assert.Contains(t, h.fails("popup", "pick"), "denied by policy")
		assert.Len(t, h.terminals, 1)
	})
}
