package prompt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/near/self"
	"tethermux/internal/near/transport/failure"
)

// AskpassName is the name under which the system ssh runs this program to ask the user something.
// The main function must then call Askpass.
const AskpassName = "tethermux-askpass"

const (
	askpassSocket = "s"
	noAnswer      = "null\n"
)

// askpassRequest is ssh's prompt, and its SSH_ASKPASS_PROMPT: "confirm", "none" or empty.
type askpassRequest struct{ Text, Style string }

// Askpass passes ssh's prompt to the Dialer that started ssh, prints the answer, and returns the
// exit status. args is os.Args.
func Askpass(args []string) int {
	conn, err := net.Dial("unix", filepath.Join(filepath.Dir(args[0]), askpassSocket))
	if err != nil {
		return 1
	}
	defer conn.Close()
	var answer *string // nil to do without
	request := askpassRequest{Text: strings.Join(args[1:], " "), Style: os.Getenv("SSH_ASKPASS_PROMPT")}
	_ = json.NewEncoder(conn).Encode(request) // if that fails, so does the read
	if err := json.NewDecoder(conn).Decode(&answer); err != nil {
		killParent()
	}
	if answer == nil {
		return 1
	}
	fmt.Println(*answer)
	return 0
}

// killParent ends the ssh whose question went unanswered, as Ctrl-C at its own prompt would. Left
// alone it would send empty passwords, and enough of those lock an account.
func killParent() {
	parent := os.Getppid()
	// The write fails if ssh has gone, in which case parent is whatever adopted us.
	if _, err := fmt.Println(); err == nil && parent > 1 {
		_ = syscall.Kill(parent, syscall.SIGTERM)
	}
}

// AskpassServer answers a child's askpass calls. That way the terminal is taken only when there is a
// question, and a reconnect can be answered from memory.
type AskpassServer struct {
	questions *Questions
	abort     func(error) // ends the login

	mu  sync.Mutex
	err error
}

// NewAskpassServer returns a server that calls abort when a question has gone unanswered for good.
func NewAskpassServer(asks *Questions, abort func(error)) *AskpassServer {
	return &AskpassServer{questions: asks, abort: abort}
}

// Listen returns the value for SSH_ASKPASS, which works until stop is called.
func (p *AskpassServer) Listen(ctx context.Context) (program string, stop func(), err error) {
	executable, err := self.Path()
	if err != nil {
		return "", nil, err
	}
	parent := os.TempDir()
	if len(parent) > 64 { // a socket's path has about 100 bytes
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "tethermux-ask")
	if err != nil {
		return "", nil, err
	}
	program = filepath.Join(dir, AskpassName)
	var listener net.Listener
	err = os.Symlink(executable, program)
	if err == nil {
		listener, err = net.Listen("unix", filepath.Join(dir, askpassSocket))
	}
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(dir))
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { p.serve(ctx, conn) })
		}
	})
	return program, func() {
		cancel()
		_ = listener.Close()
		serving.Wait()
		_ = os.RemoveAll(dir)
	}, nil
}

func (p *AskpassServer) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	var request askpassRequest
	if json.NewDecoder(io.LimitReader(conn, 1<<20)).Decode(&request) != nil {
		return
	}
	if request.Style == "none" { // such as "Confirm user presence for key"
		p.questions.asking(Question{})()
		p.questions.Notice(failure.Quote(request.Text))
		_, _ = io.WriteString(conn, noAnswer)
		return
	}
	q := Question{Text: request.Text, Echo: request.Style == "confirm" || strings.Contains(request.Text, "(yes/no") ||
		strings.HasPrefix(request.Text, "Please type 'yes'")}
	q.Near = askedByNear(q.Text)
	if Reusable(q.Text) {
		q.Key = q.Text
	}
	answer, err := p.questions.Ask(ctx, q)
	switch {
	case err == nil:
		_ = json.NewEncoder(conn).Encode(answer)
	case ctx.Err() != nil:
	case errors.Is(err, ErrNoTerminal) && strings.HasPrefix(q.Text, "Enter passphrase for"):
		_ = p.fail(q, err)
		_, _ = io.WriteString(conn, noAnswer) // ssh tries its next key
	default:
		p.abort(p.fail(q, err))
	}
}

func (p *AskpassServer) fail(q Question, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, ErrNoTerminal) {
		err = q.Unasked()
	}
	if p.err == nil {
		p.err = err
	}
	return err
}

// Failure is why a question went unanswered, if one did.
func (p *AskpassServer) Failure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}
