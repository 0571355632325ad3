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
	env := append(os.Environ(), "GORACE="+options)
	if self, err := os.Executable(); err == nil {
		_ = syscall.Exec(self, os.Args, env) // a test may have removed the file
	}
	panic(syscall.Exec("/proc/self/exe", os.Args, env))
}
