package headless

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/term"
)

// stopTimeout is how long the user waits for a command to stop. The host goes on stopping it after that.
const stopTimeout = 2 * time.Second

// Pass copies bytes between the user and a command until that has ended, and returns its status. Output to a
// terminal is made text, and any other is exact. Ctrl-C, or a stream that fails, stops the command.
//
// A read or write of the user's streams cannot be cancelled, so one may still be waiting on return.
func Pass(p Process, u User) (status int, err error) {
	failures := make(chan error, 3)
	go func() {
		input := &failureReader{Reader: withoutOthersKeys(u.Stdin)}
		_, _ = io.Copy(p.Stdin, input) // a command need not read all of its input
		if input.err != nil {
			failures <- fmt.Errorf("read stdin: %w", input.err)
			return
		}
		p.Stdin.Close()
	}()
	go copyOutput(u.Stdout, p.Stdout, failures)
	go copyOutput(u.Stderr, p.Stderr, failures)
	exited := make(chan exit, 1)
	go func() {
		status, err := p.Wait()
		exited <- exit{status, err}
	}()

	select {
	case e := <-exited:
		return e.status, e.err
	case <-u.Interrupts:
		status = 128 + int(syscall.SIGINT)
	case err = <-failures:
		if errors.Is(err, syscall.EPIPE) { // a reader such as head has had enough
			status, err = 128+int(syscall.SIGPIPE), nil
		}
	}
	p.Stop()
	select {
	case <-exited:
	case <-u.Interrupts:
	case <-time.After(stopTimeout):
	}
	return cmp.Or(status, 1), err
}

type exit struct {
	status int
	err    error
}

func copyOutput(to io.Writer, from io.Reader, failures chan<- error) {
	if file, ok := to.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		copyText(to, from)
	} else if _, err := io.Copy(to, from); err != nil {
		failures <- fmt.Errorf("the output is incomplete: %w", err)
	}
}

// failureReader keeps a read's error, which io.Copy would not tell from a write's.
type failureReader struct {
	io.Reader
	err error
}

func (r *failureReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
