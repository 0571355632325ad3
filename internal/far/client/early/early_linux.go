package early

import (
	"os"
	"syscall"
	"unsafe"
)

// These repeat packages wire and sock, which start too late. The client's tests hold them together.
const (
	kindInvoke = 64
	kindStdout = 67
	kindStderr = 68
	kindReturn = 70
	headerSize = 9

	socketPrefix = "d-"
	folderPrefix = "tethermux-"
)

func init() {
	if len(os.Args) < 2 {
		return
	}
	if _, program := split(os.Args[0]); program != "tmux" {
		return
	}
	// Whatever is unusual, or fails, is left for the client to do again and to explain.
	if path, usual := socket(os.Args[1:]); usual {
		if fd, ok := dial(path); ok {
			send(fd, invocation())
			Begun = &Call{FD: fd, Unread: answer(fd)}
		}
	}
}

func split(path string) (dir, base string) {
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' {
			return path[:i], path[i+1:]
		}
	}
	return "", path
}

func cutPrefix(text, prefix string) (string, bool) {
	n := min(len(text), len(prefix))
	return text[n:], text[:n] == prefix
}

// socket reports whether the call is for a daemon, and has no global flag but -S.
func socket(args []string) (path string, usual bool) {
	path = os.Getenv("TMUX")
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == ',' {
			path = path[:i]
		}
	}
	if len(args) > 2 && args[0] == "-S" {
		path, args = args[1], args[2:]
	}
	dir, name := split(path)
	dir, _ = split(dir)
	_, folder := split(dir)
	uid, ours := cutPrefix(folder, folderPrefix)
	_, daemon := cutPrefix(name, socketPrefix)
	_, flag := cutPrefix(args[0], "-")
	return path, ours && uid == string(decimal(nil, os.Getuid())) && daemon && !flag
}

func dial(path string) (fd int, ok bool) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, false
	}
	if syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}) == nil {
		// The caller's environment is about to be sent, and only its own user may have that.
		if peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil && int(peer.Uid) == os.Geteuid() {
			return fd, true
		}
	}
	_ = syscall.Close(fd)
	return -1, false
}

func decimal(b []byte, n int) []byte {
	if n >= 10 {
		b = decimal(b, n/10)
	}
	return append(b, byte('0'+n%10))
}

func invocation() []byte {
	var size struct{ rows, cols, _, _ uint16 }
	_, _, errno := syscall.RawSyscall(syscall.SYS_IOCTL, 0, syscall.TIOCGWINSZ, uintptr(unsafe.Pointer(&size)))
	if errno == 0 && (size.rows == 0 || size.cols == 0) {
		size.cols, size.rows = 80, 24
	}
	frame := make([]byte, headerSize, 8<<10)
	for _, n := range []int{len(os.Args) - 1, int(size.cols), int(size.rows)} {
		frame = append(decimal(frame, n), 0)
	}
	dir, _ := os.Getwd() // if it was removed, new panes start in the session's
	frame = append(frame, dir...)
	for _, words := range [][]string{os.Args[1:], os.Environ()} {
		for _, word := range words {
			frame = append(append(frame, 0), word...)
		}
	}
	n := len(frame) - headerSize
	frame[0], frame[5], frame[6], frame[7], frame[8] = kindInvoke, byte(n>>24), byte(n>>16), byte(n>>8), byte(n)
	return frame
}

// send gives up quietly, since reading finds out that the daemon is gone.
func send(fd int, data []byte) {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err != nil && err != syscall.EINTR {
			return
		}
		data = data[max(n, 0):]
	}
}

// answer exits if one read brings the call's whole answer. Otherwise it returns what is left of that read.
func answer(fd int) []byte {
	data := make([]byte, 16<<10)
	n, _ := syscall.Read(fd, data) // an error comes again
	number := func(b []byte) int { return int(b[0])<<24 | int(b[1])<<16 | int(b[2])<<8 | int(b[3]) }
	for data = data[:max(n, 0)]; len(data) >= headerSize; {
		end := headerSize + number(data[5:])
		switch kind := data[0]; {
		case end < headerSize || end > len(data):
			return data
		case kind == kindStdout:
			_, _ = os.Stdout.Write(data[headerSize:end])
		case kind == kindStderr:
			_, _ = os.Stderr.Write(data[headerSize:end])
		case kind == kindReturn:
			os.Exit(number(data[1:]))
		default:
			return data
		}
		data = data[end:]
	}
	return data
}
