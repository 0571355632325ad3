package bridge

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/footprint"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// resetScreen is for when the proxy has died, so that what the pane had set is not known.
const resetScreen = screen.ResetModes + "\r\n"

// What a bridge tells its proxy after the check-in.
var (
	resizeFrame = wire.Frame{Kind: wire.KindResize}
	leaveFrame  = wire.Frame{Kind: wire.KindShut}
	// readyFrame says that signals are caught again, and that a resize may have been missed.
	readyFrame = wire.Frame{Kind: wire.KindPing}
)

func proxyEnded() error {
	return fault.New("the team is still running; see `tethermux ls`", "the proxy of this pane has ended")
}

// Attach passes this process's terminal to the proxy at socket, and returns the pane's exit status when
// it has closed, or 0 when it is only detached. Where it can, it becomes a shell that does the waiting.
func Attach(socket string, checkIn wire.CheckIn) (int, error) {
	conn, err := sock.DialRestored(func() (*net.UnixConn, error) { return sock.Dial(socket) }, func() bool { return true })
	if err != nil {
		return 0, fault.New("run `tethermux ls`, and attach to the workspace again", "the proxy of this pane is not running: %w", err)
	}
	defer conn.Close()
	wait := prepareShellWait()
	checkIn.StatusLine = wait != nil
	// Not before the dial: a bridge that outlived its pane would check in with the next proxy, and hide the pane there.
	signals := catchSignals()
	if cooked, err := term.GetState(0); err == nil {
		terminal := 0
		if wait != nil {
			terminal = 1 // the socket may take the place of stdin
		}
		defer term.Restore(terminal, cooked) //nolint:errcheck // the terminal may have hung up
	}
	if err := wire.SendStdio(conn, wire.Message(wire.KindCheckIn, 0, checkIn)); err != nil {
		return 0, err
	}
	stopForwarding := forwardSignals(signals, conn)
	f, err := wire.ReadFrame(conn, nil)
	switch {
	case err != nil:
		return 0, resetAfterProxy()
	case f.Kind == wire.KindRefusal:
		refusal, _ := wire.Parse[wire.Refusal](f)
		return 0, fault.New(refusal.Hint, "%s", refusal.Message)
	case f.Kind == wire.KindDone && wait != nil:
		stopForwarding()
		_ = footprint.BecomeShell(waitScript, conn, wait.variables()...) // without a shell, this process waits
		forwardSignals(catchSignals(), conn)
		return readStatusLine(conn)
	}
	exit, err := wire.Parse[wire.Exit](f)
	return exit.Status, err
}

func readStatusLine(conn *net.UnixConn) (status int, err error) {
	if _, err := fmt.Fscanln(conn, &status); err != nil {
		return 0, resetAfterProxy()
	}
	return status, nil
}

func resetAfterProxy() error {
	if term.IsTerminal(1) {
		_, _ = os.Stdout.WriteString(resetScreen) // it may have hung up
	}
	return proxyEnded()
}

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	return signals
}

// forwardSignals tells the proxy of each signal. Stop returns when all that were caught have been told.
func forwardSignals(signals chan os.Signal, conn *net.UnixConn) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sig := range signals {
			if sig == syscall.SIGWINCH {
				_ = wire.WriteFrame(conn, resizeFrame) // if the proxy is gone, reading finds out
			} else {
				_ = conn.CloseWrite() // the proxy restores the terminal, and then answers
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
		<-stopped
	}
}
