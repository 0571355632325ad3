package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/near/self"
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
	if json.NewEncoder(conn).Encode(request) != nil || json.NewDecoder(conn).Decode(&answer) != nil {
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

// askpassServer answers a child's askpass calls. That way the terminal is taken only when there is a
// question, and a reconnect can be answered from memory.
type askpassServer struct {
	questions *questions
	abort     func(error) // ends the attempt

	mu  sync.Mutex
	err error
}

// serveAskpass lets cmd reach the user until the login is over.
func (a *attempt) serveAskpass(ctx context.Context, cmd *exec.Cmd) *askpassServer {
	p := &askpassServer{questions: a.newQuestions(), abort: a.abort}
	// sudo, a ProxyCommand or an ssh before 8.4 opens the terminal itself.
	if a.first {
		_, giveBack, err := a.asker.borrow()
		a.asker.headless.Store(err != nil)
		if err == nil {
			a.loggedIn = append(a.loggedIn, giveBack)
		}
	}
	if a.unattended() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it has no terminal to open
	} else if prefersOwnAskpass() || os.Getenv("SSH_ASKPASS") != "" && a.asker.headless.Load() {
		return p // ssh would use the user's own program
	}
	// Without the socket, ssh still has the terminal.
	if program, stop, err := p.listen(ctx); err == nil {
		cmd.Env = append(os.Environ(), "SSH_ASKPASS="+program, "SSH_ASKPASS_REQUIRE=force")
		a.loggedIn = append(a.loggedIn, stop)
	}
	return p
}

func prefersOwnAskpass() bool {
	require := os.Getenv("SSH_ASKPASS_REQUIRE")
	return os.Getenv("SSH_ASKPASS") != "" && (require == "force" || require == "prefer")
}

func (p *askpassServer) listen(ctx context.Context) (program string, stop func(), err error) {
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

func (p *askpassServer) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	var request askpassRequest
	if json.NewDecoder(io.LimitReader(conn, 1<<20)).Decode(&request) != nil {
		return
	}
	if request.Style == "none" { // such as "Confirm user presence for key"
		p.questions.attempt.attended.Store(true)
		p.questions.notice(quote(request.Text))
		_, _ = io.WriteString(conn, noAnswer)
		return
	}
	q := question{text: request.Text, echo: request.Style == "confirm" || strings.Contains(request.Text, "(yes/no") ||
		strings.HasPrefix(request.Text, "Please type 'yes'")}
	q.near = askedByNear(q.text)
	if reusable(q.text) {
		q.key = q.text
	}
	answer, err := p.questions.ask(ctx, q)
	switch {
	case err == nil:
		_ = json.NewEncoder(conn).Encode(answer)
	case ctx.Err() != nil:
	case errors.Is(err, errNoTerminal) && strings.HasPrefix(q.text, "Enter passphrase for"):
		_ = p.fail(q, err)
		_, _ = io.WriteString(conn, noAnswer) // ssh tries its next key
	default:
		p.abort(p.fail(q, err))
	}
}

func (p *askpassServer) fail(q question, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, errNoTerminal) {
		err = noTerminalError(q)
	}
	if p.err == nil {
		p.err = err
	}
	return err
}

// failure is why a question went unanswered, if one did.
func (p *askpassServer) failure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// noTerminalError is the error for a question when there is no terminal.
func noTerminalError(q question) error {
	if strings.Contains(q.text, "The authenticity of host") {
		return errUnknownKeyNoTerminal
	}
	return permanent("run this in a terminal, or load a key with ssh-add", "the login asks %q, and %w", quote(q.text), errNoTerminal)
}
