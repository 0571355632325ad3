package login

import "golang.org/x/sys/unix"

const (
	getTermios  = unix.TCGETS
	unreadBytes = unix.TIOCINQ
)

// LeaveLoginNamespace has nothing to do on Linux.
func LeaveLoginNamespace() error { return nil }
