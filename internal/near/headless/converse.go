// Package headless joins the user's standard streams to a far process that has no terminal. A command gets
// exact bytes. A `claude -p` gets the user's lines as turns, and its events are passed on.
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

// Process is a far process that runs on pipes.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader
	// Stop asks for the process to be ended, and does not wait for that.
	Stop func()
	// Wait returns the exit status. It is called once.
	Wait func() (status int, err error)
}

// User is the near end of a conversation.
type User struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Prompt, if not empty, is a turn that comes before those on Stdin.
	Prompt string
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
	c := conversation{process: p, stderr: &lockedWriter{w: u.Stderr}, sentIDs: map[string]bool{}}
	if u.Prompt != "" {
		c.take(textTurn([]byte(u.Prompt)))
	}
	inputs := make(chan input)
	outbox := make(chan []byte)
	events := make(chan header)
	failures := make(chan error, 2)
	go func() {
		defer close(inputs)
		if err := readInputs(withoutOthersKeys(u.Stdin), inputs, done); err != nil {
			failures <- fmt.Errorf("read stdin: %w", err)
		}
	}()
	go writeLines(p.Stdin, outbox, done)

	exited := make(chan exit, 1)
	go func() {
		var stderr sync.WaitGroup
		stderr.Go(func() { copyText(c.stderr, p.Stderr) })
		err := copyEvents(u.Stdout, p.Stdout, func(h header) {
			select {
			case events <- h:
			case <-done:
			}
		})
		if err != nil {
			failures <- fmt.Errorf("the output is incomplete: %w", err)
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
		if c.wantsInput() {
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
				c.take(in)
			}
		case write <- head:
			c.queue = c.queue[1:]
		case h := <-events:
			c.observe(h)
		case <-c.silence:
			c.warn("claude ignored a message, probably because the conversation has its uuid already")
			c.finishTurn()
		case <-u.Interrupts:
			if c.stopped {
				return 0, fault.New("the host stops it by itself once the connection has been gone for a while", "%w", errAbandoned)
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

// errAbandoned means that the user pressed Ctrl-C again while the process was being stopped.
var errAbandoned = errors.New("gave up waiting for claude to stop")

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
