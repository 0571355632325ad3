package viewer

import (
	"context"
	"time"

	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

// lookTimeout is short because a program on the host may be waiting for the answer.
const lookTimeout = 2 * time.Second

// maxLooking bounds the questions that wait for the viewer, as the host can ask too.
const maxLooking = 16

// Looker is a Mirror that can tell which of its panes the user can see.
type Looker interface {
	Look(ctx context.Context) (Visibility[string], error)
}

// Visibility names the panes that are surely out of view, and the one that has the keyboard, if that is known.
type Visibility[ID comparable] struct {
	Hidden, Focused map[ID]bool
}

// NewVisibility returns a Visibility to fill in.
func NewVisibility[ID comparable]() Visibility[ID] {
	return Visibility[ID]{Hidden: map[ID]bool{}, Focused: map[ID]bool{}}
}

// Look asks the viewer what is in view now, and gives the result to answer, which must not block.
// Where the viewer cannot tell, nothing is hidden.
func (d *Driver) Look(answer func(Visibility[relay.SurfaceID])) {
	if d == nil {
		answer(Visibility[relay.SurfaceID]{})
		return
	}
	d.mu.Lock()
	hasRoom := len(d.looking) < maxLooking
	if hasRoom {
		d.looking = append(d.looking, answer)
	}
	d.mu.Unlock()
	if !hasRoom {
		answer(Visibility[relay.SurfaceID]{})
	}
	syncutil.TrySend(d.lookWake, struct{}{})
}

func (d *Driver) look(ctx context.Context) {
	d.mu.Lock()
	answers := d.looking
	d.looking = nil
	d.mu.Unlock()
	if answers == nil {
		return
	}
	visibility := NewVisibility[relay.SurfaceID]()
	for _, answer := range answers {
		defer answer(visibility)
	}
	looker, ok := d.backend.(Looker)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	local, err := looker.Look(ctx)
	if err != nil { // with every pane taken for seen, nothing is lost
		return
	}
	home := d.mirror.Home()
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, e := range d.panes {
		at := e.Local
		if at == "" && id == d.lead {
			at = home
		}
		visibility.Hidden[id] = at != "" && local.Hidden[at]
		visibility.Focused[id] = at != "" && local.Focused[at]
	}
}
