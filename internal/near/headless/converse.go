package headless

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"tethermux/internal/shared/fault"
)

// Process is a running `claude -p` in stream-JSON mode.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader
	// Stop asks for the process to be ended, and does not wait for that.
	Stop func()
	// Wait returns the exit status. It is called once, after Stdout and Stderr have ended.
	Wait func() (status int, err error)
}

// User is the near end of a conversation.
type User struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Interrupts has a value for each Ctrl-C.
	Interrupts <-chan os.Signal
}

// Converse sends the user's lines as turns, each after the result of the one before, and copies
// the events back until the process has ended. It returns the process's status.
//
// A read of the user's stdin cannot be cancelled, so one may still be waiting on return.
func Converse(p Process, u User) (status int, err error) {
	done := make(chan struct{})
	defer close(done)
	c := conversation{process: p, stderr: &lockedWriter{w: u.Stderr}}
	inputs := make(chan input)
	outbox := make(chan []byte)
	results := make(chan struct{})
	failures := make(chan error, 2)
	go func() {
		defer close(inputs)
		if err := readInputs(u.Stdin, inputs, done); err != nil {
			failures <- fmt.Errorf("read stdin: %w", err)
		}
	}()
	go writeLines(p.Stdin, outbox, done)

	type exit struct {
		status int
		err    error
	}
	exited := make(chan exit, 1)
	go func() {
		var stderr sync.WaitGroup
		stderr.Go(func() { copyText(c.stderr, p.Stderr) })
		err := copyEvents(u.Stdout, p.Stdout, func() {
			select {
			case results <- struct{}{}:
			case <-done:
			}
		})
		if err != nil {
			failures <- fmt.Errorf("pass on events: %w", err)
			_, _ = io.Copy(io.Discard, p.Stdout)
		}
		stderr.Wait()
		status, err := p.Wait()
		exited <- exit{status, err}
	}()

	var failure error
	for {
		c.advance()
		var read <-chan input
		if c.next == nil && !c.ended && len(c.queue) == 0 {
			read = inputs
		}
		var write chan<- []byte
		var head []byte
		if len(c.queue) > 0 {
			write = outbox
			head = c.queue[0]
		}
		select {
		case in, ok := <-read:
			c.ended = !ok
			if ok {
				c.next = &in
			}
		case write <- head:
			c.queue = c.queue[1:]
		case <-results:
			c.finishTurn()
		case <-u.Interrupts:
			if c.stopped {
				return 0, fault.New("the host stops it by itself once the link has been gone for a while", "%w", ErrAbandoned)
			}
			c.interrupt()
		case err := <-failures:
			failure = cmp.Or(failure, err)
			c.stop()
		case e := <-exited:
			if failure == nil && len(failures) > 0 {
				failure = <-failures
			}
			return e.status, cmp.Or(failure, e.err)
		}
	}
}

// ErrAbandoned means that the user pressed Ctrl-C again while the process was being stopped.
var ErrAbandoned = errors.New("gave up waiting for claude to stop")

// conversation is the state of the turns. Only Converse's own goroutine touches it.
type conversation struct {
	process     Process
	stderr      io.Writer
	next        *input   // read, and waiting for its turn
	queue       [][]byte // to write; nil closes stdin
	ended       bool     // the user's stdin has ended
	closed      bool     // the process's stdin is closed, or will be
	busy        bool     // a result is due
	interrupted bool     // this turn was interrupted
	stopNext    bool     // the next Ctrl-C stops the process
	stopped     bool
	interrupts  int
}

func (c *conversation) advance() {
	switch {
	case c.stopped:
	case c.next != nil && (!c.busy || c.next.kind == control):
		c.queue = append(c.queue, c.next.line)
		c.busy = c.busy || c.next.kind == turn
		c.next = nil
	case c.ended && !c.busy && !c.closed:
		c.queue = append(c.queue, nil)
		c.closed = true
	}
}

// finishTurn forgets an earlier Ctrl-C once a whole turn has run undisturbed.
func (c *conversation) finishTurn() {
	if c.busy && !c.interrupted {
		c.stopNext = false
	}
	c.busy = false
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
		_, _ = io.WriteString(c.stderr, "tethermux: interrupting the turn; Ctrl-C again stops claude\n")
	default:
		c.stopNext = true
		_, _ = io.WriteString(c.stderr, "tethermux: no turn is running; Ctrl-C again stops claude\n")
	}
}

func (c *conversation) stop() {
	if !c.stopped {
		c.stopped = true
		c.queue = nil
		c.process.Stop()
	}
}

// writeLines ignores write errors: a process that has stopped reading is about to tell why by its exit.
func writeLines(stdin io.WriteCloser, lines <-chan []byte, done <-chan struct{}) {
	defer stdin.Close()
	for {
		select {
		case line := <-lines:
			if line == nil {
				return
			}
			_, _ = stdin.Write(line)
		case <-done:
			return
		}
	}
}

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
