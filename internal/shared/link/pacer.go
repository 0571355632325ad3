package link

import "time"

const (
	// The target is how long bulk data may delay a key or a verdict on the link. It is a fifth of
	// the round trip, within these bounds: the window can grow only by that share in each trip.
	minTarget   = 30 * time.Millisecond
	maxTarget   = 50 * time.Millisecond
	minInFlight = 8 << 10
	firstWindow = 16 << 10
	maxInFlight = 8 << 20
	// startGrowth is the window's growth in each round trip, until a queue first forms.
	startGrowth = 3
)

// pacer bounds the data that is on its way to the peer. Sending other frames first would not
// be enough: ssh, the kernel and the network each hold a queue that nothing can overtake. So the
// window follows what the link delivers in its shortest round trip plus the target.
type pacer struct {
	window      int
	sent, acked uint64
	inFlight    []flight
	base        time.Duration // the shortest round trip
	queued      bool          // a queue has been seen

	// lateSince is when round trips began to exceed the target, and lateBest their best estimate.
	lateSince time.Time
	lateBest  int
}

// flight is the bytes up to a ping that has not been answered.
type flight struct {
	end   uint64
	ahead int // bytes in flight when it was sent, its own included
	at    time.Time
	// spread is the time over which those bytes were sent.
	spread time.Duration
}

func newPacer() pacer { return pacer{window: firstWindow} }

func (p *pacer) target() time.Duration { return min(max(p.base/5, minTarget), maxTarget) }

func (p *pacer) send(n int, now time.Time) {
	p.sent += uint64(n)
	f := flight{end: p.sent, ahead: int(p.sent - p.acked), at: now}
	if len(p.inFlight) > 0 {
		f.spread = now.Sub(p.inFlight[0].at)
	}
	p.inFlight = append(p.inFlight, f)
}

// acknowledge takes the total of bytes that the peer has received.
func (p *pacer) acknowledge(total uint64, now time.Time) {
	for len(p.inFlight) > 0 && p.inFlight[0].end <= total {
		f := p.inFlight[0]
		p.inFlight = p.inFlight[1:]
		p.acked = f.end
		p.adjust(f, now)
	}
}

func (p *pacer) adjust(f flight, now time.Time) {
	trip := max(now.Sub(f.at), time.Microsecond)
	if p.base == 0 || trip < p.base {
		p.base = trip
	}
	target := p.target()
	// Receipts that come in a bunch make a link look faster than it is, but it cannot outrun the sending.
	gain := min(float64(p.base+target)/float64(max(trip, f.spread)), startGrowth)
	p.queued = p.queued || trip-p.base > target/2
	if !p.queued {
		gain = startGrowth
	}
	estimate := min(max(int(float64(f.ahead)*gain), minInFlight), maxInFlight)
	if trip <= p.base+target {
		p.window = max(p.window, estimate)
		p.lateSince = time.Time{}
		return
	}
	// One late frame may be jitter, so the window shrinks only after a whole round trip of them.
	if p.lateSince.IsZero() {
		p.lateSince = now
		p.lateBest = 0
	}
	p.lateBest = max(p.lateBest, estimate)
	if now.Sub(p.lateSince) < p.base+target {
		return
	}
	if p.window == minInFlight && f.ahead <= 2*minInFlight { // the delay is not of our making: the path has changed
		p.base = trip
	}
	p.window = min(p.window, p.lateBest)
	p.lateSince = time.Time{}
}
