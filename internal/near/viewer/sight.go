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
	Look(ctx context.Context) (Sight[string], error)
}

// Sight names the panes that are surely out of view, and the one that has the keyboard, if that is known.
type Sight[ID comparable] struct {
	Hidden, Focused map[ID]bool
}

// NewSight returns a Sight to fill in.
func NewSight[ID comparable]() Sight[ID] {
	return Sight[ID]{Hidden: map[ID]bool{}, Focused: map[ID]bool{}}
}

// Look asks the viewer what is in view now, and gives the result to answer, which must not block.
// Where the viewer cannot tell, nothing is hidden.
func (d *Driver) Look(answer func(Sight[relay.SurfaceID])) {
	if d == nil {
		answer(Sight[relay.SurfaceID]{})
		return
	}
	d.mu.Lock()
	hasRoom := len(d.looking) < maxLooking
	if hasRoom {
		d.looking = append(d.looking, answer)
	}
	d.mu.Unlock()
	if !hasRoom {
		answer(Sight[relay.SurfaceID]{})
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
	sight := NewSight[relay.SurfaceID]()
	for _, answer := range answers {
		defer answer(sight)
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
		sight.Hidden[id] = at != "" && local.Hidden[at]
		sight.Focused[id] = at != "" && local.Focused[at]
	}
}
