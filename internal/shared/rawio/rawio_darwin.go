package rawio

import "syscall"

// TryRead is read(2). System calls go through libc here, so the scheduler hears of them after all.
func TryRead(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

func write(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }
