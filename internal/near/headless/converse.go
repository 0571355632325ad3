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
// A read of the user's stdin cannot be called off, so one may still be waiting on return.
func Converse(p Process, u User) (status int, err error) {
	done := make(chan struct{})
	defer close(done)
	c := conversation{process: p, stderr: &lockedWriter{w: u.Stderr}}
	inputs, outbox := make(chan input), make(chan []byte)
	results, failures := make(chan struct{}), make(chan error, 2)
	go func() {
		defer close(inputs)
		if err := readInputs(u.Stdin, inputs, done); err != nil {
			failures <- fmt.Errorf("read stdin: %w", err)
		}
	}()
	go feed(p.Stdin, outbox, done)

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
			write, head = outbox, c.queue[0]
		}
		select {
		case in, ok := <-read:
			if c.ended = !ok; ok {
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
	process Process
	stderr  io.Writer
	next    *input   // read, and waiting for its turn
	queue   [][]byte // to write; nil closes stdin
	ended   bool     // the user's stdin has
	closed  bool     // the process's stdin is, or will be
	busy    bool     // a result is due
	cut     bool     // this turn was interrupted
	armed   bool     // the next Ctrl-C stops the process
	stopped bool
	asked   int
}

func (c *conversation) advance() {
	switch {
	case c.stopped:
	case c.next != nil && (!c.busy || c.next.kind == control):
		c.queue = append(c.queue, c.next.line)
		c.busy, c.next = c.busy || c.next.kind == turn, nil
	case c.ended && !c.busy && !c.closed:
		c.queue, c.closed = append(c.queue, nil), true
	}
}

// finishTurn forgets an earlier Ctrl-C once a whole turn has run undisturbed.
func (c *conversation) finishTurn() {
	if c.busy && !c.cut {
		c.armed = false
	}
	c.busy, c.cut = false, false
}

func (c *conversation) interrupt() {
	switch {
	case c.armed:
		c.stop()
	case c.busy:
		c.asked++
		c.queue = append(c.queue, interruptLine(c.asked))
		c.armed, c.cut = true, true
		_, _ = io.WriteString(c.stderr, "tethermux: interrupting the turn; Ctrl-C again stops claude\n")
	default:
		c.armed = true
		_, _ = io.WriteString(c.stderr, "tethermux: no turn is running; Ctrl-C again stops claude\n")
	}
}

func (c *conversation) stop() {
	if !c.stopped {
		c.stopped, c.queue = true, nil
		c.process.Stop()
	}
}

// feed ignores write errors: a process that has stopped reading is about to tell why by its exit.
func feed(stdin io.WriteCloser, lines <-chan []byte, done <-chan struct{}) {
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
