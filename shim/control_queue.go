package shim

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"tethermux/relay"
)

const (
	// maxControlBacklog is how far a control client may fall behind with output and notifications.
	maxControlBacklog = 32 << 20
	// maxControlReplies is how much of its replies may be unread before its next command waits.
	maxControlReplies = 1 << 20
	// controlBatch is about how much is written to it at a time.
	controlBatch = 64 << 10
	// controlItemCost is what an item takes beyond its text.
	controlItemCost = 64
)

// controlItem is whole lines for a control client, or with a stream the bytes that a pane wrote.
type controlItem struct {
	text   string
	reply  bool
	stream *controlStream
	at     time.Time
}

// controlStream is one pane's output to one control client.
type controlStream struct {
	queue *controlQueue
	pane  relay.SurfaceID
	// denied is set while the policy keeps it back. The model's lock guards it.
	denied bool
	// The queue's lock guards these.
	off, paused bool
}

// controlQueue holds what a control client has yet to read. Adding never blocks, and needs no other lock.
type controlQueue struct {
	// overflowed is called once the backlog has passed its limit. It must not block.
	overflowed func()

	mu      sync.Mutex
	changed sync.Cond
	items   []controlItem
	// deferred items wait for the replies to the line that is running.
	deferred         []controlItem
	deferring        bool
	backlog, replies int
	// pauseAfter is the age at which output pauses its pane, if pauses is set.
	pauses        bool
	pauseAfter    time.Duration
	behind, ended bool
}

func newControlQueue(overflowed func()) *controlQueue {
	q := &controlQueue{overflowed: overflowed}
	q.changed.L = &q.mu
	return q
}

func (q *controlQueue) setPauseAfter(pauses bool, age time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pauses = pauses
	q.pauseAfter = age
}

// deferOthers keeps notifications and output back until release. As in tmux, they follow the replies to a whole line.
func (q *controlQueue) deferOthers() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.deferring = true
}

func (q *controlQueue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, q.deferred...)
	q.deferred = nil
	q.deferring = false
	q.changed.Broadcast()
}

func (q *controlQueue) reply(text string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if text != "" && !q.ended {
		q.items = append(q.items, controlItem{text: text, reply: true})
		q.replies += len(text) + controlItemCost
		q.changed.Broadcast()
	}
}

func (q *controlQueue) notify(line string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.addLocked(controlItem{text: line + "\n"})
}

func (q *controlQueue) addLocked(item controlItem) {
	switch {
	case q.behind, q.ended:
		return
	case q.backlog > maxControlBacklog:
		q.behind = true
		q.dropLocked(func(item controlItem) bool { return !item.reply })
		q.overflowed()
		return
	case q.deferring:
		q.deferred = append(q.deferred, item)
	default:
		q.items = append(q.items, item)
		q.changed.Broadcast()
	}
	q.backlog += len(item.text) + controlItemCost
}

func (q *controlQueue) forgetLocked(item controlItem) {
	if item.reply {
		q.replies -= len(item.text) + controlItemCost
	} else {
		q.backlog -= len(item.text) + controlItemCost
	}
}

func (q *controlQueue) dropLocked(unwanted func(controlItem) bool) {
	drop := func(item controlItem) bool {
		if !unwanted(item) {
			return false
		}
		q.forgetLocked(item)
		return true
	}
	q.items = slices.DeleteFunc(q.items, drop)
	q.deferred = slices.DeleteFunc(q.deferred, drop)
}

func (s *controlStream) write(data []byte) {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case s.off, s.paused, len(data) == 0:
	case q.pauses && q.backlog > maxControlBacklog/2:
		s.pauseLocked()
	default:
		q.addLocked(controlItem{text: string(data), stream: s, at: time.Now()})
	}
}

func (s *controlStream) pauseLocked() {
	s.paused = true
	s.queue.dropLocked(func(item controlItem) bool { return item.stream == s })
	s.queue.addLocked(controlItem{text: "%pause " + s.pane.String() + "\n"})
}

// setState takes a state of refresh-client -A, and reports whether it is one.
func (s *controlStream) setState(state string) bool {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	switch state {
	case "on", "off":
		s.off = state == "off"
	case "pause":
		if !s.paused {
			s.pauseLocked()
		}
	case "continue":
		if s.paused {
			s.paused = false
			s.queue.addLocked(controlItem{text: "%continue " + s.pane.String() + "\n"})
		}
	default:
		return false
	}
	return true
}

// next waits for text to write. It returns none once the queue has ended and is empty.
func (q *controlQueue) next() (text []byte) {
	for len(text) == 0 {
		items, extended := q.take()
		if len(items) == 0 {
			break
		}
		for _, item := range items {
			text = item.appendTo(text, extended)
		}
	}
	return text
}

func (q *controlQueue) take() (items []controlItem, extended bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.changed.Broadcast()
	for size := 0; size < controlBatch; {
		if len(q.items) == 0 {
			if len(items) > 0 || q.ended {
				break
			}
			q.changed.Wait()
			continue
		}
		item := q.items[0]
		if item.stream != nil && q.pauses && time.Since(item.at) > q.pauseAfter {
			item.stream.pauseLocked()
			continue
		}
		q.items[0] = controlItem{}
		q.items = q.items[1:]
		q.forgetLocked(item)
		items = append(items, item)
		size += len(item.text)
	}
	return items, q.pauses
}

func (item controlItem) appendTo(text []byte, extended bool) []byte {
	switch {
	case item.stream == nil:
		return append(text, item.text...)
	case extended:
		text = fmt.Appendf(text, "%%extended-output %s %d : ", item.stream.pane, time.Since(item.at).Milliseconds())
	default:
		text = fmt.Appendf(text, "%%output %s ", item.stream.pane)
	}
	for _, b := range []byte(item.text) {
		if b < ' ' || b == '\\' {
			text = append(text, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		} else {
			text = append(text, b)
		}
	}
	return append(text, '\n')
}

// full reports whether so many replies are unread that no command should run.
func (q *controlQueue) full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.replies > maxControlReplies
}

func (q *controlQueue) waitForRoom() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.replies > maxControlReplies && !q.ended {
		q.changed.Wait()
	}
}

// end adds the last line, and takes nothing more.
func (q *controlQueue) end() {
	q.release()
	q.mu.Lock()
	defer q.mu.Unlock()
	last := "%exit\n"
	if q.behind {
		last = "%exit too far behind\n"
	}
	if !q.ended {
		q.items = append(q.items, controlItem{text: last})
	}
	q.ended = true
	q.changed.Broadcast()
}

// close takes nothing more, and adds no last line, since the client goes on with the next daemon.
func (q *controlQueue) close() {
	q.release()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended = true
	q.changed.Broadcast()
}
