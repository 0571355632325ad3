// Command tethermux-tmux makes a pane's usual tmux call, and leaves every other to the host binary beside it.
//
// Most of a call's time goes to starting the program, and that grows with each package linked. So this one links
// next to nothing, and knows only the frames of a short call that succeeds. Its test compares them with package link's.
package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

const (
	// opening is the frame that opens stream 1 for the method "invoke", and the start of the event with its request.
	opening    = "\x01\x00\x00\x00\x01\x00\x00\x00\x0e" + "\x00\x00\x00\x00\x00\x20\x00\x00invoke" + "\x04\x00\x00\x00\x01"
	headerSize = 9
	kindData   = 3
	kindReply  = 5
	maxRequest = 1<<16 - 1
)

// peeked is not on the stack, which would have to grow for it.
var peeked [32 << 10]byte

func main() {
	env := os.Environ()
	if socket, sent := send(os.Args[1:], env); sent {
		// The answer stays in the socket, so that the host binary can go on from there.
		n, _, _ := syscall.Recvfrom(socket, peeked[:], syscall.MSG_PEEK)
		if output, code, whole := parseAnswer(peeked[:max(n, 0)]); whole {
			_, _ = os.Stdout.Write(output) // As in tmux, output that cannot be written does not change the status.
			os.Exit(code)
		}
		env = append(env, "TETHERMUX_CALL_SENT="+strconv.Itoa(socket))
	}
	self, _ := os.Executable()
	err := syscall.Exec(strings.TrimSuffix(self, "tmux")+"host", append([]string{"tmux"}, os.Args[1:]...), env)
	_, _ = os.Stderr.WriteString("tmux: cannot run tethermux-host: " + err.Error() + "\n")
	os.Exit(1)
}

// isPlain reports whether a call is for the pane's own workspace, whatever else runs on the host.
func isPlain(args []string, socket string) bool {
	if len(args) > 2 && args[0] == "-S" && args[1] == socket {
		args = args[2:]
	}
	return len(args) > 0 && !strings.HasPrefix(args[0], "-") &&
		strings.HasPrefix(os.Getenv("TMUX"), socket+",") && os.Getenv("TETHERMUX_REAL_TMUX") == ""
}

// send starts a plain call, and returns its socket.
func send(args, env []string) (socket int, sent bool) {
	path := os.Getenv("TETHERMUX_SOCKET")
	if !isPlain(args, path) {
		return 0, false
	}
	dir, _ := os.Getwd() // If it was removed, new panes start in the session's.
	cols, rows := terminalSize()
	frames := requestFrames(args, env, dir, cols, rows)
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, false
	}
	if frames != nil && connectToOwnUser(socket, path) {
		// A call that is cut short is no call, so it is safe to make again.
		if n, _ := syscall.Write(socket, frames); n == len(frames) {
			return socket, true
		}
	}
	_ = syscall.Close(socket)
	return 0, false
}

// connectToOwnUser checks the other end because the caller's environment is about to be sent.
func connectToOwnUser(socket int, path string) bool {
	if syscall.Connect(socket, &syscall.SockaddrUnix{Name: path}) != nil {
		return false
	}
	peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	return err == nil && int(peer.Uid) == os.Geteuid()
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

// requestFrames returns nil if the request does not fit one frame.
func requestFrames(args, env []string, dir string, cols, rows int) []byte {
	head := []string{strconv.Itoa(len(args)), strconv.Itoa(cols), strconv.Itoa(rows), dir, ""}
	request := strings.Join(slices.Concat(head, args, env), "\x00")
	if len(request) > maxRequest {
		return nil
	}
	return append(append([]byte(opening), 0, 0, byte(len(request)>>8), byte(len(request))), request...)
}

// parseAnswer is not whole unless the frames are some output and then an exit status.
func parseAnswer(frames []byte) (output []byte, code int, whole bool) {
	for len(frames) >= headerSize {
		end := headerSize + (int(frames[6])<<16 | int(frames[7])<<8 | int(frames[8]))
		if end > len(frames) {
			break
		}
		switch payload := frames[headerSize:end]; frames[0] {
		case kindData:
			output = append(output, payload...)
		case kindReply:
			code, err := strconv.Atoi(string(payload))
			return output, code, err == nil && code >= 0
		default:
			return nil, 0, false
		}
		frames = frames[end:]
	}
	return nil, 0, false
}
