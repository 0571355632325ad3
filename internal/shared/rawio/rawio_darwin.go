package rawio

import "syscall"

// TryRead is read(2). System calls go through libc here, so they cannot bypass the scheduler.
func TryRead(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

func write(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }

// GrowPipe does nothing, as macOS sizes its pipes itself.
func GrowPipe(int) {}
