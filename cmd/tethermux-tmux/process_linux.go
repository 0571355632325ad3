package main

import (
	"slices"
	"strings"
	"syscall"
	"unsafe"
)

// These are neither on the stack, which would have to grow for them, nor on the heap, which is slow at its first use.
var startedWith, exchange [32 << 10]byte

// words are arguments or variables as the kernel keeps them, with a NUL after each.
type words string

func (w words) cut() (first string, rest words) {
	first, after, _ := strings.Cut(string(w), "\x00")
	return first, words(after)
}

func (w words) split() []string {
	all := strings.Split(string(w), "\x00")
	return all[:len(all)-1]
}

// variable returns the first value of a name, as getenv does.
func (w words) variable(name string) string {
	for entry := range strings.SplitSeq(string(w), "\x00") {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// ownWords returns this process's arguments, without its name, and its environment.
func ownWords() (args, env words, err error) {
	text, err := appendFile(startedWith[:0], "/proc/self/cmdline")
	envAt := len(text)
	if err == nil {
		text, err = appendFile(text, "/proc/self/environ")
	}
	all := words(unsafe.String(unsafe.SliceData(text), len(text)))
	_, args = all[:envAt].cut()
	return args, all[envAt:], err
}

func appendFile(text []byte, path string) ([]byte, error) {
	file, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	for n := 1; n > 0 && err == nil; {
		text = slices.Grow(text, 1)
		n, err = syscall.Read(file, text[len(text):cap(text)])
		text = text[:len(text)+max(n, 0)]
	}
	return text, err
}

// workingDir keeps the links in $PWD, as tmux does. It is empty if the folder was removed, and new panes then start in the session's.
func workingDir(env words) string {
	var named, actual syscall.Stat_t
	dir := env.variable("PWD")
	if !strings.HasPrefix(dir, "/") || syscall.Stat(dir, &named) != nil || syscall.Stat(".", &actual) != nil ||
		named.Dev != actual.Dev || named.Ino != actual.Ino {
		dir, _ = syscall.Getwd()
	}
	return dir
}

// terminalSize is that of the terminal on stdin, or zero if there is none.
func terminalSize() (cols, rows int) {
	var size [4]uint16
	_, _, failure := syscall.Syscall(syscall.SYS_IOCTL, 0, syscall.TIOCGWINSZ, uintptr(unsafe.Pointer(&size)))
	if failure == 0 && (size[0] == 0 || size[1] == 0) {
		return 80, 24
	}
	return int(size[1]), int(size[0])
}

// connectToOwnUser checks the other end because the caller's environment is about to be sent.
func connectToOwnUser(path string) (socket int, connected bool) {
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil && syscall.Connect(socket, &syscall.SockaddrUnix{Name: path}) == nil {
		peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		connected = err == nil && int(peer.Uid) == syscall.Geteuid()
	}
	if !connected {
		_ = syscall.Close(socket)
	}
	return socket, connected
}

// peek waits for bytes, and returns a copy of them in exchange.
func peek(socket int) []byte {
	n, _, _ := syscall.Syscall6(syscall.SYS_RECVFROM, uintptr(socket), uintptr(unsafe.Pointer(&exchange)), uintptr(len(exchange)), syscall.MSG_PEEK, 0, 0)
	return exchange[:max(int(n), 0)]
}

// writeAll also waits for a descriptor that the caller has made non-blocking, as Node.js does.
func writeAll(fd int, data []byte) (written bool) {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err == syscall.EAGAIN {
			awaitWritable(fd)
		} else if err != nil {
			return false
		}
		data = data[max(n, 0):]
	}
	return true
}

// awaitWritable leaves a failure for the next write to report.
func awaitWritable(fd int) {
	const pollOut = 4
	wanted := struct {
		fd               int32
		events, returned int16
	}{fd: int32(fd), events: pollOut}
	_, _, _ = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&wanted)), 1, 0, 0, 0, 0)
}
