package link

import (
	"io"
	"slices"
	"time"

	"tethermux/internal/shared/syncutil"
)

// Class says how soon a stream's messages should have the connection.
type Class uint8

// The classes, from the most urgent. Control goes before all others. Those share the connection,
// each getting less than the one before, so that none is starved.
const (
	// Control is for keys, their echo, verdicts and changes of layout.
	Control Class = iota
	// Command is for the user's own commands.
	Command
	// Focused is for the pane that has the keyboard, and Visible for the others in view.
	Focused
	Visible
	// Backlog is for a long journal, which verdicts wait behind.
	Backlog
	// Bulk is for ports, files and the clipboard. It is never compressed: what a port carries is often
	// a stranger's, who must not learn from sizes what the panes show.
	Bulk
	// History is for the scrollback that a pane in view has missed.
	History
	// Hidden is for panes out of view.
	Hidden
)

// classes has the price of a byte in each class's turns, and the part of the window that it may fill, in quarters.
// Nothing can overtake what has been sent, so the urgent classes have room that the others cannot take.
var classes = [...]struct{ price, quarters int }{
	Control: {0, 8}, Command: {1, 6}, Focused: {2, 5}, Visible: {4, 5}, Backlog: {6, 4}, Bulk: {8, 4}, History: {64, 4}, Hidden: {256, 4},
}

const (
	// hurryTime is how long after a key the network's queue is kept empty of what can wait.
	hurryTime = 2 * time.Second
	// maxGather is the longest that small writes wait for each other on a slow network, and localGather on any other connection.
	maxGather   = 50 * time.Millisecond
	localGather = 20 * time.Millisecond
)

// sender gives the streams of a connection their turns. The connection's lock guards it.
type sender struct {
	options *Options
	out     writer
	gauge   gauge
	// waiting has each class's streams that have a message and the credit for it, in the order of their turns.
	waiting [len(classes)][]*Stream
	// spent is the price of what each class has sent. The one that has spent least goes next, and clock is what that had spent.
	spent   [len(classes)]uint64
	clock   uint64
	hurried time.Time
}

func (q *sender) init(c *Conn) {
	q.options = &c.options
	q.gauge.pacer = newPacer()
	q.out.init(c)
}

// add gives a stream a place in its class, if it can send.
func (q *sender) add(s *Stream) {
	if s.waiting || len(s.queue) == 0 {
		return
	}
	if next := s.queue[0]; s.credit <= 0 && !next.started && next.kind != kindReply && next.kind != kindFail {
		return
	}
	s.waiting = true
	q.spent[s.class] = max(q.spent[s.class], q.clock) // A class saves up nothing while it is idle.
	q.waiting[s.class] = append(q.waiting[s.class], s)
}

func (q *sender) remove(s *Stream) {
	if s.waiting {
		s.waiting = false
		at := slices.Index(q.waiting[s.class], s)
		q.waiting[s.class] = slices.Delete(q.waiting[s.class], at, at+1)
	}
}

// schedule gives turns while there is room, and writes the frames. With gather, small ones may wait for more.
func (q *sender) schedule(gather bool) {
	for {
		s, blocked := q.next()
		if s != nil {
			asked := q.turn(s)
			gather = gather && s.gathers && !asked // A ping's round trip is timed from now.
			continue
		}
		if blocked && q.gauge.lacksPing() { // The window has shrunk, and only a pong can bring room.
			q.ping()
		}
		if delay := q.gatherDelay(); gather && delay > 0 {
			q.out.flushAfter(delay)
			return
		}
		full := q.out.full()
		q.out.flush()
		if !full || q.out.full() {
			return
		}
	}
}

// next returns the stream whose turn it is, or else whether one waits for the window.
func (q *sender) next() (s *Stream, blocked bool) {
	if q.out.full() {
		return nil, false
	}
	for class, streams := range q.waiting {
		switch {
		case len(streams) == 0:
		case s == nil && !q.hasRoom(Class(class)):
			return nil, true
		case Class(class) == Control:
			return streams[0], false
		case s == nil || q.spent[class] < q.spent[s.class]:
			s = streams[0]
		}
	}
	return s, false
}

func (q *sender) hasRoom(class Class) bool {
	quarters := classes[class].quarters
	if class >= History && !q.gauge.fast && time.Since(q.hurried) < hurryTime {
		quarters /= 2
	}
	return !q.options.Paced || q.gauge.inFlight() < q.gauge.window()*quarters/4
}

func (q *sender) gatherDelay() time.Duration {
	switch {
	case !q.options.Paced && q.out.size() < MaxChunk/2:
		return localGather
	case q.options.Paced && q.gauge.slow && q.out.size() < minPingStep && time.Since(q.hurried) > hurryTime:
		return min(q.gauge.pacer.base/2, maxGather)
	}
	return 0
}

// turn sends the next frame of a stream, and reports whether a ping follows it.
func (q *sender) turn(s *Stream) (asked bool) {
	q.remove(s)
	m := &s.queue[0]
	if !m.started {
		m.started = true
		s.credit -= cost(m.payload)
	}
	f := frame{m.kind, s.id, m.payload}
	piece := maxPayload
	if q.options.Paced && m.kind != kindFail {
		piece = min(q.gauge.step(), maxPayload)
	}
	if len(f.payload) > piece {
		f = frame{kindPart, s.id, m.payload[:piece]}
	}
	size := q.out.addCompressed(f, q.options.Compress && q.gauge.slow && s.class != Bulk)
	if s.class != Control {
		q.clock = q.spent[s.class]
		q.spent[s.class] += uint64(size * classes[s.class].price)
	}
	asked = q.options.Paced && q.gauge.count(size)
	if asked {
		q.out.add(q.gauge.ping())
	}
	s.sentLocked(f)
	q.add(s)
	return asked
}

// sentLocked takes a frame off the stream's queue.
func (s *Stream) sentLocked(f frame) {
	switch {
	case s.ended != nil: // Adding the frame has failed the connection.
	case f.kind == kindPart:
		s.queued -= len(f.payload)
		s.queue[0].payload = s.queue[0].payload[len(f.payload):]
	case f.kind == kindReply || f.kind == kindFail:
		s.endLocked(io.EOF)
	default:
		s.queued -= cost(f.payload)
		s.queue = slices.Delete(s.queue, 0, 1)
		if len(s.queue) == 0 {
			s.changed.Broadcast()
		}
		if len(s.queue) == 0 && s.delayed {
			s.delayed = false
			syncutil.TrySend(s.room, struct{}{})
		}
	}
}

func (q *sender) ping() {
	q.out.add(q.gauge.ping())
	q.out.flush()
}

func (q *sender) takePong(f frame) error {
	total, _, err := f.number()
	q.gauge.receive(total)
	if q.gauge.fast {
		q.out.deflater = nil // It holds most of a megabyte.
	}
	q.schedule(true)
	return err
}

// Hurry says that the user is typing, so that for a while nothing is gathered and what can wait leaves more room.
func (c *Conn) Hurry() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sender.hurried = time.Now()
}

// Flush writes what streams have gathered.
func (c *Conn) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sender.schedule(false)
}
