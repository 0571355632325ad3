package shim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

const (
	// maxInput bounds a file or standard input that is read whole.
	maxInput = 256 << 20
	// maxBackground bounds the -b commands that are waiting at once.
	maxBackground = 1000
	// flushAt is how much output a script may gather before it has to wait for its reader.
	flushAt = 16 << 20
)

// errReported fails a command that has already said why, or has nothing to say.
var errReported = errors.New("failed")

// errGone ends a script whose client or server has gone.
var errGone = errors.New("server exited")

// script is one sequence of commands: a client's, a hook's, or what is left of a -b command.
type script struct {
	*Server
	ctx context.Context
	inv shimapi.Invocation

	// current is the default target.
	current target
	status  int
	output  []chunk
	pending int // bytes in output
	hasTurn bool
	// paused, if set, is called whenever the script is about to wait.
	paused func()

	depth, steps int
	// hook is the hook that is running, if any. Its commands set off no after- hooks.
	hook *hookInfo
	// noHooks scripts set off no hooks at all, which is what keeps event hooks from recurring.
	noHooks bool
	// formatErr is the error of a format in the current command that passed a limit.
	formatErr error
	// attached is set once a command has attached the client's terminal.
	attached *client
}

// chunk is output that waits until the model is unlocked.
type chunk struct {
	stderr bool
	text   []byte
}

func (s *Server) newScript(ctx context.Context, inv shimapi.Invocation) *script {
	return &script{Server: s, ctx: ctx, inv: inv}
}

// runLocked runs body with the model locked, then gives up the turn and delivers the output.
func (sc *script) runLocked(body func()) {
	sc.mu.Lock()
	body()
	sc.publishChanges()
	hooksRan := sc.runEventHooks()
	sc.release()
	if hooksRan != nil {
		<-hooksRan
	}
}

// takeTurn waits for earlier changes, with the model unlocked. The script keeps the turn until it ends or waits.
func (sc *script) takeTurn() error {
	if sc.hasTurn {
		return nil
	}
	select {
	case sc.turn <- struct{}{}:
	default:
		sc.mu.Unlock()
		defer sc.mu.Lock()
		select {
		case sc.turn <- struct{}{}:
		case <-sc.ctx.Done():
			return errGone
		}
	}
	sc.hasTurn = true
	return nil
}

func (sc *script) release() {
	if sc.hasTurn {
		sc.hasTurn = false
		<-sc.turn
	}
	sc.mu.Unlock()
	for _, c := range sc.output {
		to := sc.inv.Stdout
		if c.stderr {
			to = sc.inv.Stderr
		}
		if to != nil {
			_, _ = to.Write(c.text) // a client that has gone is seen through ctx
		}
	}
	sc.output, sc.pending = nil, 0
}

// wait calls block without the lock or the turn. Afterwards anything in the model may have changed or gone.
func (sc *script) wait(block func()) {
	sc.publishChanges()
	sc.runEventHooks()
	sc.release()
	if sc.paused != nil {
		sc.paused()
	}
	block()
	sc.mu.Lock()
}

// detach goes on with body in a script of its own, which has no client.
func (sc *script) detach(body func(*script)) error {
	if sc.life.Err() != nil {
		return errGone
	}
	if sc.detached >= maxBackground {
		return fmt.Errorf("too many background commands (the limit is %d)", maxBackground)
	}
	child := sc.newScript(sc.life, shimapi.Invocation{Caller: sc.inv.Caller, Dir: sc.inv.Dir, Env: sc.inv.Env})
	child.current, child.depth, child.hook, child.noHooks = sc.currentTarget(), sc.depth+1, sc.hook, sc.noHooks
	sc.detached++
	sc.background.Go(func() {
		child.runLocked(func() {
			body(child)
			child.detached--
		})
	})
	return nil
}

// currentTarget returns the default target: the calling pane, until a command moves it.
func (sc *script) currentTarget() target {
	if sc.current = sc.current.renewed(); sc.current.session != nil {
		return sc.current
	}
	if pane := sc.callingPane(); pane != nil {
		sc.current = atPane(pane)
	} else if session := sc.model.Latest(); session != nil {
		// Not kept: a later command may make a newer session.
		return atSession(session)
	}
	return sc.current
}

// callingPane follows TMUX_PANE, as tmux does unless the client sits on a pane's terminal.
func (sc *script) callingPane() *workspace.Pane {
	caller := sc.model.Pane(sc.inv.Caller)
	if caller != nil && sc.inv.Console != nil {
		return caller
	}
	if id, err := relay.ParseSurfaceID(getenv(sc.inv.Env, "TMUX_PANE")); err == nil && sc.model.Pane(id) != nil {
		return sc.model.Pane(id)
	}
	return caller
}

func (sc *script) emit(stderr bool, text string) {
	if n := len(sc.output); n == 0 || sc.output[n-1].stderr != stderr {
		sc.output = append(sc.output, chunk{stderr: stderr})
	}
	last := &sc.output[len(sc.output)-1]
	last.text = append(last.text, text...)
	sc.pending += len(text)
}

// write sends text to the client's standard output as it is.
func (sc *script) write(text string) { sc.emit(false, text) }

// print sends lines to the client's standard output.
func (sc *script) print(lines ...string) {
	for _, line := range lines {
		sc.write(line)
		sc.write("\n")
	}
}

// report tells the client of an error, if there is one, and makes its exit status 1.
func (sc *script) report(err error) {
	if err == nil {
		return
	}
	sc.status = 1
	if !errors.Is(err, errReported) {
		sc.emit(true, err.Error()+"\n")
		if sc.inv.Stderr == nil {
			sc.logMessage(err.Error())
		}
	}
}

// path makes a file name absolute, from the client's directory.
func (sc *script) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(sc.workingDir(sc.currentTarget().session), "/") + "/" + name
}

// readAll reads a stream whole. It blocks, so it belongs inside wait.
func readAll(from io.Reader) (string, error) {
	if from == nil {
		return "", syscall.EBADF
	}
	var text strings.Builder
	if n, err := io.Copy(&text, io.LimitReader(from, maxInput+1)); err != nil {
		return "", err
	} else if n > maxInput {
		return "", syscall.EFBIG
	}
	return text.String(), nil
}

func readPath(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readAll(file)
}

// strerror words a system error as the C library does, which is how tmux prints it.
func strerror(err error) string {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err.Error()
	}
	text := errno.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}
