package bridge

import (
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// resetScreen is for when the proxy has died, so that what the pane had set is not known.
const resetScreen = screen.ResetModes + "\r\n"

// Attach passes this process's terminal to the proxy at socket, and returns the pane's exit status when
// it has closed, or 0 when it is only detached.
func Attach(socket string, checkIn wire.CheckIn) (int, error) {
	conn, err := sock.DialRestored(func() (*net.UnixConn, error) { return sock.Dial(socket) }, func() bool { return true })
	if err != nil {
		return 0, fault.New("run `tethermux ls`, and attach to the workspace again", "the proxy of this pane is not running: %w", err)
	}
	defer conn.Close()
	// Not before the dial: a bridge that outlived its pane would check in with the next proxy, and hide the pane there.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if cooked, err := term.GetState(0); err == nil {
		defer term.Restore(0, cooked) //nolint:errcheck // the terminal may have hung up
	}
	if err := wire.SendStdio(conn, wire.Message(wire.KindCheckIn, 0, checkIn)); err != nil {
		return 0, err
	}
	go forwardSignals(signals, conn)
	f, err := wire.ReadFrame(conn, nil)
	if err != nil {
		if term.IsTerminal(1) {
			_, _ = os.Stdout.WriteString(resetScreen) // it may have hung up
		}
		return 0, fault.New("the team is still running; see `tethermux ls`", "the proxy of this pane has ended")
	}
	if f.Kind == wire.KindRefusal {
		refusal, _ := wire.Parse[wire.Refusal](f)
		return 0, fault.New(refusal.Hint, "%s", refusal.Message)
	}
	exit, err := wire.Parse[wire.Exit](f)
	return exit.Status, err
}

// forwardSignals tells the proxy of each signal, for as long as this process lives.
func forwardSignals(signals <-chan os.Signal, conn *net.UnixConn) {
	for sig := range signals {
		if sig == syscall.SIGWINCH {
			_ = wire.WriteFrame(conn, wire.Frame{Kind: wire.KindResize}) // if the proxy is gone, reading finds out
		} else {
			_ = conn.CloseWrite() // the proxy restores the terminal, and then answers
		}
	}
}
