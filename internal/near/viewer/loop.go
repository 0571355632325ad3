package viewer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

const (
	// describeTimeout is how long a pane waits for the update that says where it goes.
	describeTimeout = time.Second
	checkInTimeout  = 15 * time.Second
	callTimeout     = 10 * time.Second
	closeTimeout    = 2 * time.Second

	// The pauses after a pass let changes pile up. Agents animate their titles.
	shortPause = 20 * time.Millisecond
	longPause  = 250 * time.Millisecond

	// opensPerPass keeps layouts and closes flowing while hundreds of panes open.
	opensPerPass = 16
)

func (d *Driver) reachHint(id relay.SurfaceID) string {
	return "the pane is still running; " + fault.Command("attach", d.workspace, id.String()) + " tries again, and `--viewer plain` needs no multiplexer"
}

func (d *Driver) run(ctx context.Context) {
	defer close(d.ended)
	// A call cut short could leave a pane or a setting that nobody knows of, so it gets time to end.
	calls, abort := context.WithCancel(context.Background())
	defer abort()
	defer d.finish()
	context.AfterFunc(ctx, func() { time.AfterFunc(closeTimeout/2, abort) })

	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.lookWake:
			d.look(ctx)
			pause(ctx, shortPause, nil) // The pause keeps a host from making the viewer busy.
			continue
		case <-d.urgentWake:
		case <-due:
		case <-d.wake:
			pause(ctx, longPause, d.urgentWake)
		}
		if ctx.Err() != nil {
			return
		}
		d.pass(ctx, calls)
		pause(ctx, shortPause, nil)
		due = d.nextDue()
	}
}

func pause(ctx context.Context, length time.Duration, cut <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-cut:
	case <-time.After(length):
	}
}

// work is what one pass has to do.
type work struct {
	scene     *Scene
	dismissed []string
	overdue   relay.SurfaceID
	clipboard *string
}

func (d *Driver) pass(ctx, calls context.Context) {
	call := func(do func(context.Context) error) {
		if ctx.Err() != nil {
			return
		}
		limited, cancel := context.WithTimeout(calls, callTimeout)
		defer cancel()
		if err := do(limited); ctx.Err() == nil {
			d.warnOnce(err)
		}
	}
	w := d.take()
	if w.overdue != relay.NoSurface {
		d.warnOnce(fault.New(d.reachHint(w.overdue), "the local pane for %s did not start within %v", w.overdue, checkInTimeout))
	}
	if d.mirror != nil && len(w.dismissed) > 0 {
		call(func(ctx context.Context) error { return d.mirror.Dismiss(ctx, w.dismissed) })
	}
	opened := 0
	for _, p := range w.scene.Panes {
		if opened == opensPerPass {
			break
		}
		if launch, ok := d.markOpening(p); ok {
			opened++
			call(func(ctx context.Context) error { return d.open(ctx, w.scene, p, launch) })
		}
	}
	if d.mirror != nil {
		w.scene.Focus = d.takeFocus(w.scene)
		call(func(ctx context.Context) error { return d.mirror.Sync(ctx, w.scene) })
	}
	if w.clipboard != nil {
		call(func(ctx context.Context) error { return d.backend.(Copier).Copy(ctx, *w.clipboard) })
	}
}

func (d *Driver) take() work {
	home := ""
	if d.mirror != nil {
		home = d.mirror.Home()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, wake := range []chan struct{}{d.wake, d.urgentWake} {
		select {
		case <-wake:
		default:
		}
	}
	d.dropEmptyWindowsLocked()
	w := work{
		scene:     &Scene{Workspace: d.workspace, Windows: maps.Clone(d.windows), Lead: d.lead, Focus: relay.NoSurface},
		dismissed: d.dismissed, clipboard: d.clipboard, overdue: relay.NoSurface,
	}
	for id, e := range d.panes {
		if e.state == opening && time.Since(e.since) >= checkInTimeout {
			e.state = stalled
			w.overdue = id
		}
		p := e.Pane
		if id == d.lead {
			p.Local = cmp.Or(p.Local, home)
		}
		if !e.described && d.panes[d.lead] != nil {
			p.Window = d.panes[d.lead].Window
		}
		w.scene.Panes = append(w.scene.Panes, &p)
	}
	slices.SortFunc(w.scene.Panes, func(a, b *Pane) int { return cmp.Compare(a.ID, b.ID) })
	d.dismissed = nil
	d.clipboard = nil
	return w
}

// markOpening marks p as opening if it is ready to be opened.
func (d *Driver) markOpening(p *Pane) (launch int, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.panes[p.ID]
	if e == nil || e.state != wanted || p.Local != "" || !p.described && time.Since(e.since) < describeTimeout {
		return 0, false
	}
	p.Bridge = e.Bridge
	e.state = opening
	e.since = time.Now()
	e.inOpen = true
	return e.launch, true
}

func (d *Driver) open(ctx context.Context, s *Scene, p *Pane, launch int) error {
	p.withdrawn = func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		e := d.panes[p.ID]
		return e == nil || e.launch != launch
	}
	local, err := d.backend.Open(ctx, s, p)
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.panes[p.ID]
	if e != nil {
		e.inOpen = false
	}
	switch {
	case e == nil || e.launch != launch:
		if local != "" {
			d.dismissed = append(d.dismissed, local)
			d.signal(true)
		}
	case err != nil && e.state == opening:
		e.state = stalled
		e.Local = local
	default:
		e.Local = cmp.Or(local, e.Local)
		p.Local = e.Local
	}
	if err != nil {
		return fault.New(cmp.Or(fault.Hint(err), d.reachHint(p.ID)), "cannot show pane %s: %w", p.ID, err)
	}
	return nil
}

// takeFocus holds a request back while its pane is on its way.
func (d *Driver) takeFocus(s *Scene) relay.SurfaceID {
	d.mu.Lock()
	defer d.mu.Unlock()
	id := d.focus
	e := d.panes[id]
	p := s.Pane(id)
	if p != nil && p.Local != "" {
		d.focus = relay.NoSurface
		s.FocusAsked = d.focusAsked
		return id
	}
	if e == nil || p != nil && e.Local == "" && (e.state == open || e.state == stalled || e.launch > 0 && e.state == hidden) {
		d.focus = relay.NoSurface
	}
	return relay.NoSurface
}

// nextDue returns nil when only a change can make work.
func (d *Driver) nextDue() <-chan time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	var next time.Time
	for _, e := range d.panes {
		due := e.since
		switch {
		case e.state == opening:
			due = due.Add(checkInTimeout)
		case e.state != wanted:
			continue
		case !e.described:
			due = due.Add(describeTimeout)
		}
		if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	if next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}

func (d *Driver) warnOnce(err error) {
	if err == nil || d.warned || errors.Is(err, ErrNotEntered) {
		return
	}
	d.warned = true
	d.warn(fault.New(cmp.Or(fault.Hint(err), "the panes are still running; `--viewer plain` needs no multiplexer"), "viewer: %w", err))
}

// finish reports nothing: the multiplexer has often gone first, which is why the proxy is ending.
func (d *Driver) finish() {
	if d.mirror == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	d.mu.Lock()
	for _, e := range d.panes {
		d.hideLocked(e)
	}
	dismissed := d.dismissed
	d.mu.Unlock()
	if len(dismissed) > 0 {
		half, cancel := context.WithTimeout(ctx, closeTimeout/2)
		defer cancel()
		_ = d.mirror.Dismiss(half, dismissed)
	}
	_ = d.mirror.Close(ctx)
}
