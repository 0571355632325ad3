package proxy

import (
	"time"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// This file is near's part in sharing out a slow link. The daemon decides what goes first.

// nearbyGreeting is the longest that a greeting takes on a local network.
const nearbyGreeting = 30 * time.Millisecond

// startFlow tells a daemon that can pace its views to do so.
func (l *link) startFlow(greeting time.Duration) {
	if l.features.Has(wire.FeaturePacing) {
		l.Conn.Send(wire.Message(wire.KindFlow, 0, wire.Flow{Compress: l.features.Has(wire.FeatureCompression), Nearby: greeting < nearbyGreeting}))
	}
}

func (l *link) returnReceipt(f wire.Frame) error {
	total, _, err := f.Number()
	l.Conn.SendNumber(wire.KindReceipt, 0, total, nil)
	return err
}

// tellSight answers the daemon's question of which views the user can see.
func (d *display) tellSight(l *link) {
	d.driver.Look(func(sight viewer.Sight[relay.SurfaceID]) {
		d.mu.Lock()
		defer d.mu.Unlock()
		var answer wire.Sight
		for _, local := range d.localPanesLocked() {
			switch {
			case local.link != l:
			case sight.Hidden[local.pane]:
				answer.Hidden = append(answer.Hidden, local.stream)
			case sight.Focused[local.pane]:
				answer.Focused = local.stream
			}
		}
		l.Conn.Send(wire.Message(wire.KindSight, 0, answer))
	})
}
