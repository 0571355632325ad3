package shim

import (
	"context"
	"errors"
	"fmt"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
)

const (
	// maxBackground bounds the -b commands that are waiting at once.
	maxBackground = 1000
	// flushAt is how much output a script may gather before it has to wait for its reader.
	flushAt = 16 << 20
)

// errReported fails a command that has already said why, or has nothing to say.
var errReported = errors.New("failed")

// errGone ends a script whose client or server has gone.
var errGone = errors.New("server exited")

var errPanicked = errors.New("tethermux: internal error")

// script is one sequence of commands: a client's, a hook's, or what is left of a -b command.
type script struct {
	server *Server
	ctx    context.Context
	inv    shimapi.Invocation

	// current is the default target.
	current target
	status  int
	output  []chunk
	pending int // bytes in output
	hasTurn bool
	// unsaved is set if the script may have made a change since the servers were last saved.
	unsaved bool
	// position counts the commands of the call's own arguments. The first skipped of them ran in the daemon before.
	position, skipped int
	// hasMoved is set once the call is to go on in the next daemon.
	hasMoved bool
	// keepsTurn is set once a command has tested or set what later ones may rely on, until the turn is next released.
	keepsTurn bool
	// hold is nil while the script holds no pane.
	hold *hold
	// paused is called whenever the script is about to wait.
	paused func()

	// depth counts the lists that are running, and nested those of them that this script started.
	depth, nested, steps int
	// background is set for what is left of a -b command.
	background bool
	// hook is the hook that is running, if any. Its commands set off no after- hooks.
	hook hookVariables
	// noHooks stops event hooks from firing recursively.
	noHooks bool
	// configuring is set while a new server's files are read.
	configuring bool
	// formatErr is the error of a format in the current command that passed a limit.
	formatErr error
	// attached is set once a command has attached the client's terminal.
	attached *client
	// control is set in control mode, and takes the output.
	control *control
}

// chunk is output that waits until the model is unlocked.
type chunk struct {
	stderr bool
	text   []byte
}

func (s *Server) newScript(ctx context.Context, inv shimapi.Invocation) *script {
	return &script{server: s, ctx: ctx, inv: inv, paused: func() {}}
}

// run takes the lock for body and reports its error. Then it releases the turn and delivers the output.
func (sc *script) run(body func() error) error {
	sc.server.lock.Lock()
	sc.server.servers.work.add(1)
	err := sc.recovering(body)
	sc.report(err)
	sc.report(sc.recovering(func() error {
		sc.publishChanges()
		return nil
	}))
	sc.releaseOutput()
	sc.releasePanes()
	hooksRan := sc.runEventHooks()
	sc.server.servers.endIfUnused(sc.server)
	sc.save()
	sc.releaseTurn()
	sc.server.servers.work.add(-1)
	sc.server.lock.Unlock()
	sc.flush()
	if hooksRan != nil {
		<-hooksRan
	}
	return err
}

// recovering turns a panic in body into an error, and tells the daemon of it.
func (sc *script) recovering(body func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", errPanicked, value)
			sc.server.lock.without(func() { sc.server.host.Panicked("ended a tmux command", value) })
		}
	}()
	return body()
}

// takeTurn waits for earlier changes, with the model unlocked. The script keeps the turn until it ends or waits.
func (sc *script) takeTurn() error {
	sc.hasTurn = sc.hasTurn || sc.server.lock.takeTurnLocked(sc.ctx)
	if !sc.hasTurn {
		return errGone
	}
	sc.unsaved = true
	return nil
}

func (sc *script) releaseTurn() {
	sc.keepsTurn = false
	if sc.hasTurn {
		sc.hasTurn = false
		sc.server.lock.releaseTurn()
	}
}

// flush delivers the output, and so may block.
func (sc *script) flush() {
	for _, c := range sc.output {
		to := sc.inv.Stdout
		if c.stderr {
			to = sc.inv.Stderr
		}
		if to != nil {
			_, _ = to.Write(c.text) // a client that has gone is seen through ctx
		}
	}
	sc.output = nil
	sc.pending = 0
}

// wait calls block without the lock or the turn. Afterwards anything in the model may have changed or gone.
func (sc *script) wait(block func()) {
	sc.publishChanges()
	sc.releaseOutput()
	sc.releasePanes()
	sc.runEventHooks()
	sc.save()
	sc.releaseTurn()
	sc.server.lock.without(func() {
		sc.flush()
		sc.paused()
		block()
	})
}

// waited is called after a delay or a job. A background script that has waited starts anew, so that it may schedule itself for ever.
func (sc *script) waited() {
	if sc.background {
		sc.depth = sc.nested
	}
}

// await is wait for a channel. It fails if the script's client goes.
func (sc *script) await(wake <-chan struct{}) error {
	sc.wait(func() {
		select {
		case <-wake:
		case <-sc.ctx.Done():
		}
	})
	if sc.ctx.Err() != nil {
		return errGone
	}
	return nil
}

// onDisk is wait for a block that is quick unless a disk is slow. A script that had the turn has it afterwards.
func (sc *script) onDisk(block func()) {
	if !sc.hasTurn {
		sc.wait(block)
		return
	}
	sc.publishChanges()
	sc.server.lock.withoutTurn(block, sc.paused)
}

// inBackground goes on with body in a script of its own, which has no client.
func (sc *script) inBackground(body func(*script) error) error {
	server := sc.server
	if server.ctx.Err() != nil {
		return errGone
	}
	if server.backgroundScripts >= maxBackground {
		return fmt.Errorf("too many background commands (the limit is %d)", maxBackground)
	}
	child := server.newScript(server.ctx, shimapi.Invocation{Caller: sc.inv.Caller, Dir: sc.inv.Dir, Env: sc.inv.Env})
	child.current = sc.currentTarget()
	child.depth = sc.depth + 1
	child.hook = sc.hook
	child.background = true
	child.noHooks = sc.noHooks
	server.backgroundScripts++
	server.background.Go(func() {
		_ = child.run(func() error { // the error goes to show-messages
			defer func() { server.backgroundScripts-- }()
			err := body(child)
			if errors.Is(err, errTooDeep) || errors.Is(err, errTooLong) {
				child.record(nil, wire.Entry{What: wire.Failed, Detail: "a background command stopped: " + err.Error()})
			}
			return err
		})
	})
	return nil
}

func (sc *script) emit(stderr bool, text string) {
	if sc.control != nil {
		sc.control.write(text)
		return
	}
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
			sc.server.logMessage(err.Error())
		}
	}
}
