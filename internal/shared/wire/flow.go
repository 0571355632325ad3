package wire

import "time"

// Flow says that the proxy answers KindReceipt and KindSight.
type Flow struct {
	// Compress lets the daemon send KindDeflated.
	Compress bool `json:"compress,omitempty"`
	// Nearby says that the daemon answered the greeting at once, so that the link is unlikely to be slow.
	Nearby bool `json:"nearby,omitempty"`
}

// Sight names views by their streams. Those that it leaves out are in view, or may be.
type Sight struct {
	Hidden  []uint32 `json:"hidden,omitempty"`
	Focused uint32   `json:"focused,omitempty"`
}

const (
	minOutputInFlight = 8 << 10
	// fastInFlight is the least window of a fast link, whose round trips tell more of the processors than of a queue.
	fastInFlight = 256 << 10
	// minReceiptStep keeps a key's echo from costing a receipt. It is below any limit on what is
	// in flight, so whoever waits for room has a receipt coming.
	minReceiptStep = 2 << 10
	// maxGather is the longest that output waits to share a packet.
	maxGather = 50 * time.Millisecond

	// A link is fast once it delivers fastRate bytes a second, which deflate could not feed, or answers in fastTrip.
	fastRate = 10e6
	fastTrip = time.Millisecond
	// It is slow after slowReceipts in a row that took slowTrip, or after one that took verySlowTrip.
	slowReceipts = 4
	slowTrip     = 3 * time.Millisecond
	verySlowTrip = 60 * time.Millisecond
)

// Load is what the sender knows of a link.
type Load struct {
	// InFlight bytes have no receipt yet. Up to Window of them keep the link busy, and its queue short.
	InFlight, Window int
	// Fast is set if the link has shown that it is not the limit, and Slow if it has shown that it is.
	Fast, Slow bool
	// Moved is when the last receipt came.
	Moved time.Time
}

// gauge measures a link by asking for receipts. It leaves out stream data, which a Mux paces.
type gauge struct {
	pacer pacer
	// unasked counts the bytes since the last request for a receipt.
	unasked      int
	asked, moved time.Time
	// At first the link is neither fast nor slow.
	fast, slow bool
	slowRun    int
}

func (g *gauge) window() int {
	if g.fast {
		return max(g.pacer.window, fastInFlight)
	}
	return g.pacer.window
}

// add counts n bytes, and reports whether to ask for a receipt of the total.
func (g *gauge) add(n int, now time.Time) (total uint64, ask bool) {
	g.unasked += n
	if g.unasked < minReceiptStep || g.unasked < g.window()/4 && now.Sub(g.asked) < minTarget {
		return 0, false
	}
	g.pacer.send(g.unasked, now)
	g.unasked = 0
	g.asked = now
	return g.pacer.sent, true
}

func (g *gauge) receive(total uint64, now time.Time) {
	if len(g.pacer.inFlight) == 0 || g.pacer.inFlight[0].end > total {
		return
	}
	oldest := g.pacer.inFlight[0]
	g.pacer.acknowledge(total, now)
	g.moved = now
	switch trip := now.Sub(oldest.at); {
	case trip < fastTrip || float64(oldest.ahead) > fastRate*trip.Seconds():
		g.fast, g.slow = true, false
		g.slowRun = 0
	case trip < slowTrip:
		g.slowRun = 0
	default:
		g.slowRun++
		if g.slowRun >= slowReceipts || trip > verySlowTrip {
			g.fast, g.slow = false, true
		}
	}
}

// StartFlow has the connection measure the link from now on and, if flow allows, compress while that is slow.
// The caller passes each KindReceipt to Receipt.
func (c *Conn) StartFlow(flow Flow) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gauge == nil {
		c.gauge = &gauge{pacer: newPacer(minOutputInFlight)}
	}
	c.compress = flow.Compress
}

// Receipt takes a KindReceipt that has come back.
func (c *Conn) Receipt(f Frame) error {
	total, _, err := f.Number()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gauge == nil {
		return err
	}
	c.gauge.receive(total, time.Now())
	if c.gauge.fast {
		c.deflater = nil // it holds most of a megabyte
	}
	return err
}

// Load tells the state of the link. Before StartFlow that is fast, and never full.
func (c *Conn) Load() Load {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.gauge
	if g == nil {
		return Load{Window: maxInFlight, Fast: true}
	}
	return Load{InFlight: int(g.pacer.sent-g.pacer.acked) + g.unasked, Window: g.window(), Fast: g.fast, Slow: g.slow, Moved: g.moved}
}

// SendNumberSoon is SendNumber, but on a slow link a small frame waits a little for others. A packet
// costs more than a spinner's next step, and a team has several spinners.
func (c *Conn) SendNumberSoon(kind Kind, stream uint32, n uint64, rest []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	start := len(c.queue)
	c.queue = appendNumber(c.queue, kind, stream, n, rest)
	c.finishFrameLocked(start)
	switch g := c.gauge; {
	case g == nil || !g.slow || g.unasked == 0 || len(rest) >= minReceiptStep: // a receipt's trip is timed from now
		c.pushLocked()
	case !c.gathering:
		c.gathering = true
		time.AfterFunc(min(g.pacer.base/2, maxGather), c.pushGathered)
	}
}

func (c *Conn) pushGathered() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathering = false
	if len(c.queue) > 0 {
		c.pushLocked()
	}
}

// finishFrameLocked compresses and counts the frame that the queue ends with, which begins at start.
func (c *Conn) finishFrameLocked(start int) {
	// What a forwarded port carries is often a stranger's, who must not learn from sizes what the panes show.
	if c.gauge == nil || Kind(c.queue[start]).IsStream() || c.err != nil {
		return
	}
	if size := len(c.queue) - start; c.compress && c.gauge.slow && size >= minDeflated && size <= maxDeflated {
		c.deflateLocked(start)
	}
	total, ask := c.gauge.add(len(c.queue)-start, time.Now())
	if ask {
		c.queue = appendNumber(c.queue, KindReceipt, 0, total, nil)
	}
}
