// Package bridge is the process in a viewer's pane. It only passes its terminal to the proxy, which reads and
// writes that directly, so that no keystroke pays for a trip through another process.
package bridge

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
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
		return 0, fault.New("run `tethermux ls`, and attach to the workspace again", "the tethermux that opened this pane is not running: %w", err)
	}
	proxy := link.New(sock.WithStdio(conn), link.Options{Unbuffered: true})
	defer proxy.Close(0)
	// Not before the dial: a bridge that outlived its pane would check in with the next proxy, and hide the pane there.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if cooked, err := term.GetState(0); err == nil {
		defer term.Restore(0, cooked) //nolint:errcheck // the terminal may have hung up
	}
	call := wire.ShowOnBridge.Start(proxy, checkIn, link.Window)
	go forwardSignals(signals, call.Stream)
	proxy.ServeUntil(call.Context())
	status, err := call.Wait()
	if errors.Is(err, link.Lost) {
		if term.IsTerminal(1) {
			_, _ = os.Stdout.WriteString(resetScreen) // it may have hung up
		}
		return 0, fault.New("the team is still running; see `tethermux ls`", "the tethermux that opened this pane has ended")
	}
	return int(status), err
}

// forwardSignals tells the proxy of each signal, for as long as this process lives.
func forwardSignals(signals <-chan os.Signal, call *link.Stream) {
	for sig := range signals {
		if sig == syscall.SIGWINCH {
			link.Post(call, link.Empty{})
		} else {
			_ = call.CloseWrite() // the proxy restores the terminal, and then answers
		}
	}
}
