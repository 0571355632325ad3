//go:build unix

package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// signalError is the cause of a context that a signal has ended.
type signalError syscall.Signal

func (e signalError) Error() string { return syscall.Signal(e).String() }

// status is what a shell reports for a program that the signal has killed.
func (e signalError) status() int { return 128 + int(e) }

// untilSignal returns a context that ends when the user stops the command. A second signal ends the process.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	for _, stopping := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(stopping) { // A signal that is ignored, as under nohup, stays ignored.
			signal.Notify(signals, stopping)
		}
	}
	go func() {
		defer signal.Stop(signals)
		select {
		case got := <-signals:
			cancel(signalError(got.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
