package viewer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// recorder is a backend with every extra.
type recorder struct {
	mu       sync.Mutex
	calls    []string
	scenes   []*Scene
	warnings []error
	opens    int
	// opening runs inside Open, which was given pane.
	pane    *Pane
	opening func(context.Context) error
}

func (r *recorder) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, fmt.Sprintf(format, args...))
}

func (r *recorder) Open(ctx context.Context, _ *Scene, p *Pane) (string, error) {
	r.note("open %s in @%d", p.ID, p.Window)
	r.pane = p
	if r.opening != nil {
		if err := r.opening(ctx); err != nil {
			return "", err
		}
	}
	r.opens++
	return fmt.Sprint("local", r.opens), nil
}

func (r *recorder) Sync(_ context.Context, s *Scene) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scenes = append(r.scenes, s)
	if s.Focus != relay.NoSurface {
		r.calls = append(r.calls, "focus "+s.Pane(s.Focus).Local)
	}
	return nil
}

func (r *recorder) Dismiss(_ context.Context, locals []string) error {
	r.note("dismiss %v", slices.Sorted(slices.Values(locals)))
	return nil
}

func (r *recorder) Copy(_ context.Context, text string) error { r.note("copy %s", text); return nil }
func (r *recorder) Close(context.Context) error               { r.note("close"); return nil }
func (r *recorder) Home() string                              { return "home" }
func (r *recorder) CanCopy() bool                             { return true }

// after lets time pass and returns the calls made meanwhile.
func (r *recorder) after(wait time.Duration) []string {
	time.Sleep(wait)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls = nil
	return calls
}

// driverTest runs on a fake clock.
func driverTest(t *testing.T, name string, test func(*testing.T, *Driver, *recorder)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &recorder{}
			d := Start(r, "w", func(err error) {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.warnings = append(r.warnings, err)
			})
			defer d.Close()
			d.Lead(relay.Lead)
			test(t, d, r)
		})
	})
}

const moment = 500 * time.Millisecond

func show(d *Driver, id relay.SurfaceID) {
	d.Update(wire.Update{Panes: []wire.Pane{{ID: id}}})
	d.Show(id, []string{"bridge", id.String()})
}

func TestDriver(t *testing.T) {
	driverTest(t, "a pane opens once, and again only when asked", func(t *testing.T, d *Driver, r *recorder) {
		show(d, 0)
		show(d, 1)
		assert.Equal(t, []string{"open %1 in @0"}, r.after(moment))
		show(d, 1)
		d.CheckedIn(1, nil)
		show(d, 1)
		assert.Empty(t, r.after(moment))
		d.Gone(1)
		d.Update(wire.Update{Panes: []wire.Pane{{ID: 1, Title: "still running"}}})
		assert.Equal(t, []string{"dismiss [local1]"}, r.after(time.Hour))
		show(d, 1)
		assert.Equal(t, []string{"open %1 in @0"}, r.after(moment))
		d.Close()
		assert.Equal(t, []string{"dismiss [local2]", "close"}, r.after(0))
		assert.Empty(t, r.warnings)
	})
	driverTest(t, "a pane waits a little to learn its window", func(t *testing.T, d *Driver, r *recorder) {
		d.Show(1, []string{"bridge"})
		d.Show(2, []string{"bridge"})
		assert.Empty(t, r.after(moment))
		d.Update(wire.Update{Panes: []wire.Pane{{ID: 1, Window: 7}}, Focus: new(relay.SurfaceID(2))})
		assert.Equal(t, []string{"open %1 in @7"}, r.after(moment/2))
		assert.Equal(t, []string{"open %2 in @0", "focus local2"}, r.after(moment))
	})
	driverTest(t, "a pane removed while it opens is closed", func(t *testing.T, d *Driver, r *recorder) {
		r.opening = func(context.Context) error {
			assert.False(t, r.pane.Withdrawn())
			d.Remove(1)
			assert.True(t, r.pane.Withdrawn())
			return nil
		}
		show(d, 1)
		assert.Equal(t, []string{"open %1 in @0", "dismiss [local1]"}, r.after(moment))
	})
	driverTest(t, "the proxy's terminal takes over a pane", func(t *testing.T, d *Driver, r *recorder) {
		show(d, 1)
		r.after(moment)
		d.Remove(0)
		d.Lead(1)
		d.Gone(1)
		assert.Equal(t, []string{"dismiss [local1]"}, r.after(moment))
		assert.Equal(t, "home", r.scenes[len(r.scenes)-1].Pane(1).Local)
	})
	driverTest(t, "failures warn once and can be retried", func(t *testing.T, d *Driver, r *recorder) {
		r.opening = func(context.Context) error { return errors.New("broken") }
		show(d, 1)
		show(d, 2)
		assert.Len(t, r.after(time.Hour), 2)
		require.Len(t, r.warnings, 1)
		assert.EqualError(t, r.warnings[0], "viewer: cannot show pane %1: broken")
		assert.Contains(t, fault.Hint(r.warnings[0]), "tethermux attach")
		show(d, 2)
		assert.Equal(t, []string{"open %2 in @0"}, r.after(moment))
	})
	driverTest(t, "a bridge that never checks in is told of and replaced", func(t *testing.T, d *Driver, r *recorder) {
		show(d, 1)
		r.after(checkInTimeout + moment)
		require.Len(t, r.warnings, 1)
		assert.ErrorContains(t, r.warnings[0], "%1 did not start")
		show(d, 1)
		assert.Equal(t, []string{"dismiss [local1]", "open %1 in @0"}, r.after(moment))
	})
	driverTest(t, "a stuck backend holds nobody up", func(t *testing.T, d *Driver, r *recorder) {
		r.opening = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		show(d, 1)
		r.after(moment)
		start := time.Now()
		show(d, 2)
		assert.Zero(t, time.Since(start))
		d.Close()
		assert.LessOrEqual(t, time.Since(start), closeTimeout)
		assert.Empty(t, r.warnings)
	})
	driverTest(t, "a flood of titles is coalesced and idling is free", func(t *testing.T, d *Driver, r *recorder) {
		for id := range relay.SurfaceID(200) {
			show(d, id)
		}
		assert.Len(t, r.after(time.Second), 199)
		for id := range relay.SurfaceID(200) {
			d.CheckedIn(id, nil)
		}
		r.after(moment)
		before := len(r.scenes)
		for n := range 1000 {
			d.Update(wire.Update{Panes: []wire.Pane{{ID: 1, Title: fmt.Sprint(n)}}})
			time.Sleep(time.Millisecond)
		}
		r.after(moment)
		settled := len(r.scenes)
		assert.LessOrEqual(t, settled-before, 5)
		assert.Equal(t, "999", r.scenes[settled-1].Pane(1).Title)
		d.Update(wire.Update{Panes: []wire.Pane{{ID: 1, Title: "999", Active: 12345}}})
		d.Show(1, []string{"the bridge of a respawn"})
		r.after(time.Hour)
		assert.Len(t, r.scenes, settled)
	})
	driverTest(t, "text goes to the clipboard", func(t *testing.T, d *Driver, r *recorder) {
		assert.True(t, d.Clipboard("text"))
		assert.Equal(t, []string{"copy text"}, r.after(moment))
	})
}

func TestNilDriverDoesNothing(t *testing.T) {
	d := Start(nil, "w", nil)
	require.Nil(t, d)
	show(d, 1)
	assert.False(t, d.Clipboard("text"))
	d.Close()
}
