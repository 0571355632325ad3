package headless

import (
	"io"
	"slices"
	"time"

	"tethermux/internal/shared/agent"
)

const (
	// maxWaiting is how far stdin is read ahead of the turns, unless a request awaits its answer.
	maxWaiting = 16 << 20
	// maxRequests bounds the unanswered requests that the host can make us remember.
	maxRequests = 1024
)

// conversation is the state of the turns. Only Converse's own goroutine touches it.
type conversation struct {
	process      Process
	stderr       io.Writer
	waiting      []input // read, and waiting for their turn
	waitingBytes int
	queue        [][]byte // to write; nil closes stdin
	requests     []string // ids of the process's control requests that have no answer
	sentIDs      map[string]bool
	silence      <-chan time.Time // set until the turn's first event
	ended        bool             // the user's stdin has ended
	closed       bool             // the process's stdin is closed, or will be
	busy         bool             // a result is due
	interrupted  bool             // this turn was interrupted
	stopNext     bool             // the next Ctrl-C stops the process
	stopped      bool
	interrupts   int
}

func (c *conversation) wantsInput() bool {
	return !c.ended && !c.stopped && len(c.queue) == 0 && (c.waitingBytes < maxWaiting || len(c.requests) > 0)
}

// take accepts a line of the user's. A control line passes the turns that wait.
func (c *conversation) take(in input) {
	if in.kind == control {
		c.forget(in.answers)
		c.queue = append(c.queue, in.line)
		return
	}
	c.waiting = append(c.waiting, in)
	c.waitingBytes += len(in.line)
}

func (c *conversation) forget(request string) {
	c.requests = slices.DeleteFunc(c.requests, func(id string) bool { return id == request })
}

func (c *conversation) observe(event header) {
	c.silence = nil
	switch event.Type {
	case "result":
		c.finishTurn()
	case "control_request":
		if len(c.requests) < maxRequests && len(event.RequestID) <= 256 {
			c.requests = append(c.requests, event.RequestID)
		}
	case "control_cancel_request":
		c.forget(event.RequestID)
	}
}

// advance queues whatever can be sent now.
func (c *conversation) advance() {
	if c.stopped || c.closed {
		return
	}
	for !c.busy && len(c.waiting) > 0 {
		c.sendNext()
	}
	if !c.ended || len(c.queue) > 0 {
		return
	}
	for _, id := range c.requests {
		c.warn("claude asked for an answer after stdin had ended, and was refused")
		c.queue = append(c.queue, refusalLine(id))
	}
	c.requests = nil
	if !c.busy {
		c.queue = append(c.queue, nil)
		c.closed = true
	}
}

func (c *conversation) sendNext() {
	in := c.waiting[0]
	c.waiting[0] = input{}
	c.waiting = c.waiting[1:]
	c.waitingBytes -= len(in.line)
	c.queue = append(c.queue, in.line)
	switch {
	case in.uuid == "":
		c.busy = in.kind == turn
	case c.sentIDs[in.uuid]:
		c.warn("a message repeats an earlier uuid, so claude will ignore it")
	default:
		c.sentIDs[in.uuid] = true
		c.busy = true
		c.silence = time.After(agent.IgnoredAfter)
	}
}

func (c *conversation) warn(text string) { _, _ = io.WriteString(c.stderr, "tethermux: "+text+"\n") }

// finishTurn forgets an earlier Ctrl-C once a whole turn has run undisturbed.
func (c *conversation) finishTurn() {
	if c.busy && !c.interrupted {
		c.stopNext = false
	}
	c.busy = false
	c.silence = nil
	c.interrupted = false
}

func (c *conversation) interrupt() {
	switch {
	case c.stopNext:
		c.stop()
	case c.busy:
		c.interrupts++
		c.queue = append(c.queue, interruptLine(c.interrupts))
		c.stopNext = true
		c.interrupted = true
		c.warn("interrupting the turn; Ctrl-C again stops claude")
	default:
		c.stopNext = true
		c.warn("no turn is running; Ctrl-C again stops claude")
	}
}

func (c *conversation) stop() {
	if !c.stopped {
		c.stopped = true
		c.queue = nil
		c.process.Stop()
	}
}
