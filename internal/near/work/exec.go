package work

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Exec runs the user's own program as if it were on this machine, and returns its status.
func Exec(ctx context.Context, start Start, command Command, stdout io.Writer) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command.Method, command.Words = MethodExec, command.Argv
	process, err := start(ctx, command)
	if err != nil {
		return 1, explainLoss(err)
	}
	signals := make(chan os.Signal, 1)
	catch(signals)
	go passSignals(ctx, process, signals)
	signal.Ignore(syscall.SIGPIPE) // A write then fails, and the program is told.
	_, err = io.CopyBuffer(struct{ io.Writer }{stdout}, process, make([]byte, link.MaxChunk))
	if errors.Is(err, syscall.EPIPE) {
		_ = process.Steer(wire.ExecSteering{StdoutClosed: true}) // Wait reports a failure.
		err = nil
	}
	status := 1
	if err == nil {
		status, err = process.Wait()
	}
	return status, explainLoss(err)
}

func explainLoss(err error) error {
	if errors.Is(err, link.Lost) {
		return fault.New("the host hangs up on it, but it may have done some or all of its work", "%w; outcome unknown", err)
	}
	return err
}

func catch(signals chan<- os.Signal) {
	passed := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
	signal.Notify(signals, slices.DeleteFunc(passed, signal.Ignored)...)
}

// passSignals catches no signal while the host has not confirmed the last, so that a dead link cannot trap the user.
func passSignals(ctx context.Context, process Process, signals chan os.Signal) {
	defer signal.Stop(signals)
	for {
		select {
		case <-ctx.Done():
			return
		case got := <-signals:
			signal.Stop(signals)
			number := got.(syscall.Signal)
			if err := process.Steer(wire.ExecSteering{Signal: unix.SignalName(number)}); err != nil {
				_ = syscall.Kill(os.Getpid(), number) // It cannot fail for our own process.
				return
			}
			catch(signals)
		}
	}
}
