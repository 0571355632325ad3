package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/places"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// trialVariable has a daemon only say, by its exit status, whether it reads that version of the saved state.
	// Every release must agree on it.
	trialVariable = "TETHERMUX_TRIAL"
	trialTimeout  = wire.SilentAfter

	// finishTimeout is how long a hand-over waits for calls that cannot move, while the workspace works as ever.
	finishTimeout = wire.AnswerTimeout
	// moveTimeout is how long the panes stay paused for a client or a pipe that is slow to take its last bytes.
	moveTimeout = wire.CloseTimeout / 2
)

// passTrial is all that a daemon does with trialVariable set.
func passTrial(version string) error {
	if n, _ := strconv.Atoi(version); n > archive.Version {
		return fmt.Errorf("it reads saved state up to version %d, and the workspace has version %d", archive.Version, n)
	}
	return nil
}

// answerGreeting hands the workspace over if the greeting offers a later release, and otherwise describes this daemon.
func (c client) answerGreeting(sent io.Reader) {
	d := c.daemon
	offer, err := keeper.ReadGreeting(sent)
	if err != nil {
		return
	}
	d.upgrading.Lock()
	defer d.upgrading.Unlock()
	answer := keeper.Greeting{Protocol: wire.Version, Program: places.Program()}
	next := successor{Program: offer.Program, Release: wire.ParseRelease(offer.Release)}
	switch {
	case offer.Program == "" || !next.Release.After(d.memory.current().Release) || c.checkUser() != nil:
	case offer.Program == answer.Program: // The later release has the same host binary.
		d.memory.change(func(s *settings) { s.Release = next.Release })
	default:
		if err = d.checkSuccessor(next); err == nil {
			_, _ = c.socket.Write(keeper.Greeting{Protocol: wire.Version}.Line()) // The upgrade is right even if its caller has left.
			d.handOver(next)
			return
		}
		answer.Refusal = err.Error()
	}
	answer.Release = d.memory.current().Release.Text()
	_, _ = c.socket.Write(answer.Line()) // The caller may have left.
}

// checkSuccessor returns why a program cannot take the workspace over now, or nil.
func (d *Daemon) checkSuccessor(next successor) error {
	if failed := d.memory.current().Successor; failed != nil && failed.Program == next.Program {
		d.memory.change(func(s *settings) { s.Successor = nil }) // The next attach may try again.
		return fmt.Errorf("the new daemon could not take it over; see %s on the host", filepath.Join(d.log.dir, places.CrashLog))
	}
	switch {
	case d.pipes.Open():
		return errors.New("its lead's output belongs to a command that is still running")
	case !d.spawner.HasKeeper():
		return errors.New("its keeper process was killed")
	}
	ctx, cancel := context.WithTimeout(d.life, trialTimeout)
	defer cancel()
	var said strings.Builder
	exit, err := d.spawner.RunJob(ctx, shimapi.Job{
		Process: shimapi.Process{Command: []string{next.Program, "daemon"}, Exec: true, Env: []string{trialVariable + "=" + strconv.Itoa(archive.Version)}},
		From:    shimapi.Origin{Caller: relay.NoSurface}, Stderr: &said,
	})
	if err == nil && exit.Status() != 0 {
		first, _, _ := strings.Cut(said.String(), "\n")
		clip(&first)
		err = fmt.Errorf("the new daemon %s: %s", describeExit(exit), first)
	}
	return err
}

// handOver ends this process, for the keeper to start the next daemon. It returns only if the workspace is ending.
// All that was acknowledged is saved already, as it is for a crash. This saves the rest, and moves the calls.
func (d *Daemon) handOver(next successor) {
	within := func(limit time.Duration, wait func(context.Context)) {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		wait(ctx)
	}
	within(finishTimeout, func(ctx context.Context) {
		d.typing.awaitNone(ctx)
		d.tmux.AwaitMovable(ctx)
	})
	d.connections.attaching.Lock()
	if d.connections.ending {
		d.connections.attaching.Unlock()
		return
	}
	d.log.debugf("handing over to %s", next.Release)
	d.upkeep.suspend() // Callers now wait in the socket's queue, which the keeper holds.
	within(wire.CloseTimeout, d.tmux.AwaitMovable)
	within(moveTimeout, func(ctx context.Context) {
		d.panes.Pause(ctx)
		d.tmux.MoveCalls()
		d.callers.awaitNone(ctx)
		d.tmux.Freeze(ctx)
	})
	d.panes.Freeze()
	d.saveRecent()
	d.memory.change(func(s *settings) { s.Successor = &next })
	d.spawner.NameSuccessor(next.Program)
	os.Exit(0)
}
