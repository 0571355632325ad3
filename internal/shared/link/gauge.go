package link

import "time"

const (
	// fastWindow is the least window of a fast network, whose round trips tell more of the processors than of a queue.
	fastWindow = 256 << 10
	// minPingStep keeps a key's echo from costing a ping.
	minPingStep = 2 << 10

	// A network is fast once it delivers fastRate bytes a second, which deflate could not feed, or answers in fastTrip.
	fastRate = 10e6
	fastTrip = time.Millisecond
	// It is slow after slowPongs in a row that took slowTrip, or after one that took verySlowTrip.
	slowPongs    = 4
	slowTrip     = 3 * time.Millisecond
	verySlowTrip = 60 * time.Millisecond
)

// Load is what one end knows of the network.
type Load struct {
	// Window is how many bytes in flight keep the network busy and its queue short.
	Window int
	// Fast is set if the network has shown that it is not the limit, and Slow if it has shown that it is.
	Fast, Slow bool
	// RTT is the shortest round trip so far. RecentRTT is the shorter of the last two, so that one late
	// answer does not make a network slow. Each is zero until it has been measured.
	RTT, RecentRTT time.Duration
	// Moved is when the last pong came.
	Moved time.Time
}

// Load tells the state of the network.
func (c *Conn) Load() Load {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := &c.sender.gauge
	return Load{Window: g.window(), Fast: g.fast, Slow: g.slow, RTT: g.pacer.base, RecentRTT: min(g.trips[0], g.trips[1]), Moved: g.moved}
}

// gauge measures a network with pings, each of which asks for a receipt of the bytes before it.
type gauge struct {
	pacer pacer
	// unasked counts the bytes since the last ping.
	unasked      int
	asked, moved time.Time
	trips        [2]time.Duration
	// At first the network is neither fast nor slow.
	fast, slow bool
	slowRun    int
}

func (g *gauge) window() int {
	if g.fast {
		return max(g.pacer.window, fastWindow)
	}
	return g.pacer.window
}

// step is the most bytes in one frame, and between two pings. The network passes them in half of the
// target at most. Larger steps would look like a queue, and so keep the window from filling a long path.
func (g *gauge) step() int {
	target := g.pacer.target()
	share := min(float64(target/2)/float64(g.pacer.base+target), 0.25)
	return max(int(share*float64(g.window())), minPingStep)
}

func (g *gauge) inFlight() int { return int(g.pacer.sent-g.pacer.acked) + g.unasked }

func (g *gauge) lacksPing() bool { return len(g.pacer.inFlight) == 0 }

// count notes that n bytes were sent, and reports whether a ping should follow them.
func (g *gauge) count(n int) bool {
	g.unasked += n
	return g.unasked >= minPingStep && (g.unasked >= g.step() || time.Since(g.asked) >= minTarget)
}

// ping counts its own bytes too, so that each has another number.
func (g *gauge) ping() frame {
	g.asked = time.Now()
	g.pacer.send(g.unasked+headerSize, g.asked)
	g.unasked = 0
	return numberFrame(kindPing, 0, g.pacer.sent, "")
}

func (g *gauge) receive(total uint64) {
	if g.lacksPing() || g.pacer.inFlight[0].end > total {
		return
	}
	oldest := g.pacer.inFlight[0]
	g.moved = time.Now()
	g.pacer.acknowledge(total, g.moved)
	trip := g.moved.Sub(oldest.at)
	g.trips = [2]time.Duration{trip, g.trips[0]}
	switch {
	case trip < fastTrip || float64(oldest.ahead) > fastRate*trip.Seconds():
		g.fast, g.slow = true, false
		g.slowRun = 0
	case trip < slowTrip:
		g.slowRun = 0
	default:
		g.slowRun++
		if g.slowRun >= slowPongs || trip > verySlowTrip {
			g.fast, g.slow = false, true
		}
	}
}
