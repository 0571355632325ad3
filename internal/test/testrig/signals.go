package testrig

import (
	"os"
	"os/signal"
	"syscall"
)

// Under nohup or in a background job these signals are ignored, and so they would be in every program
// that a test starts and later hangs up on. A signal that is caught has its default again in children.
func init() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
