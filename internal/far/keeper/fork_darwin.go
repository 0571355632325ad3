package keeper

import (
	"errors"
	"syscall"
)

// fork waits for the exec, and so returns its error itself. The socket to the daemon is not used.
func fork(p program) (int, error) {
	defer syscall.Umask(syscall.Umask(p.umask))
	attr := &syscall.ProcAttr{
		Dir: p.dir, Env: p.env, Files: []uintptr{uintptr(p.files[0]), uintptr(p.files[1]), uintptr(p.files[2])},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: p.tty},
	}
	pid, err := syscall.ForkExec(p.path, p.argv, attr)
	if errors.Is(err, syscall.ENOEXEC) {
		return syscall.ForkExec("/bin/sh", p.asScript(), attr)
	}
	return pid, err
}
