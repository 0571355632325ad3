package keeper

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file forks by itself because syscall.ForkExec uses vfork. With that, a program on a stalled disk would
// stall the keeper, and the daemon would have no moment in which to set the child's limits.

const (
	// signalCount and signalSetSize are the kernel's, on every architecture that is built.
	signalCount   = 64
	signalSetSize = 8
	// daemonFD is where the child has its socket to the daemon.
	daemonFD = 3
)

// child is a program as system calls take it. Nothing can be allocated after the fork.
type child struct {
	umask             int
	tty               bool
	files             [4]int
	dir, path, shell  *byte
	argv, script, env []*byte
	// defaultAction is a struct sigaction of zeros, and noSignals an empty set.
	defaultAction [4]uint64
	noSignals     uint64
	// report is room for the byte that the child reads, and for its Failure.
	report [2]byte
}

func fork(p program) (int, error) {
	// The words were split at NULs, so none of these can fail.
	c := &child{umask: p.umask, tty: p.tty, files: p.files}
	c.dir, _ = syscall.BytePtrFromString(p.dir)
	c.path, _ = syscall.BytePtrFromString(p.path)
	c.shell, _ = syscall.BytePtrFromString("/bin/sh")
	c.argv, _ = syscall.SlicePtrFromStrings(p.argv)
	c.script, _ = syscall.SlicePtrFromStrings(p.asScript())
	c.env, _ = syscall.SlicePtrFromStrings(p.env)

	// The child has no runtime to handle a signal with, so it must start with all of them blocked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return 0, err
	}
	pid, errno := c.fork()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) // it has just worked
	if errno != 0 {
		return 0, errno
	}
	return int(pid), nil
}

// fork returns only in the parent. It and what it calls must not grow the stack or call the runtime.
//
//go:nosplit
//go:norace
func (c *child) fork() (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	step, errno := c.execute()
	c.report[0], c.report[1] = byte(step), byte(errno)
	_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, uintptr(c.files[daemonFD]), uintptr(unsafe.Pointer(&c.report)), 2)
	for {
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 127, 0, 0)
	}
}

// execute returns only if the child cannot become the program.
//
//go:nosplit
//go:norace
func (c *child) execute() (Step, syscall.Errno) {
	for sig := uintptr(1); sig <= signalCount; sig++ { // it fails for those that cannot be caught
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, sig, uintptr(unsafe.Pointer(&c.defaultAction)), 0, signalSetSize, 0, 0)
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_SETSID, 0, 0, 0) // a new process leads no group
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&c.noSignals)), 0, signalSetSize, 0, 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_UMASK, uintptr(c.umask), 0, 0)
	// All four are above the keeper's own standard three, so none is overwritten before it is copied.
	for to := range len(c.files) {
		if c.files[to] == to {
			continue
		}
		var flags uintptr
		if to == daemonFD {
			flags = unix.O_CLOEXEC
		}
		if _, _, errno := syscall.RawSyscall(unix.SYS_DUP3, uintptr(c.files[to]), uintptr(to), flags); errno != 0 {
			return StepSetUp, errno
		}
	}
	c.files[daemonFD] = daemonFD
	// Other panes' terminals must not stay open during a slow exec. Before Linux 5.9 the exec closes them.
	_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE_RANGE, daemonFD+1, 1<<31, 0)
	if c.tty {
		if _, _, errno := syscall.RawSyscall(unix.SYS_IOCTL, 0, unix.TIOCSCTTY, 0); errno != 0 {
			return StepSetUp, errno
		}
	}
	if n, _, _ := syscall.RawSyscall(unix.SYS_READ, daemonFD, uintptr(unsafe.Pointer(&c.report)), 1); n != 1 {
		return StepSetUp, unix.ECANCELED
	}
	if _, _, errno := syscall.RawSyscall(unix.SYS_CHDIR, uintptr(unsafe.Pointer(c.dir)), 0, 0); errno != 0 {
		return StepChdir, errno
	}
	env := unsafe.Pointer(unsafe.SliceData(c.env))
	_, _, errno := syscall.RawSyscall(unix.SYS_EXECVE, uintptr(unsafe.Pointer(c.path)), uintptr(unsafe.Pointer(unsafe.SliceData(c.argv))), uintptr(env))
	if errno == unix.ENOEXEC {
		_, _, errno = syscall.RawSyscall(unix.SYS_EXECVE, uintptr(unsafe.Pointer(c.shell)), uintptr(unsafe.Pointer(unsafe.SliceData(c.script))), uintptr(env))
	}
	return StepExec, errno
}
