package main

import (
	"os"
	"syscall"
)

// testrig adds this file to a -race build of the command. The race detector takes its options only
// from the environment, which sshd and the tests clear, so the process sets them and starts again.
func init() {
	if os.Getenv("GORACE") != "" {
		return
	}
	options := "atexit_sleep_ms=0 halt_on_error=1"
	if dir := os.Getenv("TETHERMUX_TMPDIR"); dir != "" {
		options += " log_path=" + dir + "/race-report"
	}
	self, err := os.Executable()
	if err == nil {
		err = syscall.Exec(self, os.Args, append(os.Environ(), "GORACE="+options))
	}
	panic(err)
}
