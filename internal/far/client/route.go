package client

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// findServer returns the daemon to ask, if there is one. The route is nil if the call names that daemon.
func findServer(flags globalFlags) (daemon string, route *wire.Route) {
	path := flags.socket()
	forced := realTmuxForced()
	if ours(path) && !forced && cmp.Or(os.Getenv(wire.SocketVariable), path) == path {
		return path, nil
	}
	own := ownWorkspace()
	route = &wire.Route{Socket: path, Forced: forced}
	if path == "" || forced && path == ambientSocket() && flags.path == "" && inWorkspace() {
		route.Socket = labelSocket("default")
		route.Unnamed = true
	}
	route.Socket, _ = filepath.Abs(route.Socket)
	if target, err := filepath.EvalSymlinks(route.Socket); err == nil && ours(target) && !forced {
		if resolved, _ := filepath.EvalSymlinks(own); own == "" || resolved == target {
			return cmp.Or(own, target), nil
		}
		route.Socket = target
	}
	route.Sibling = ours(route.Socket) && !forced
	route.Real = realTmux()
	if own == "" || forced && route.Real == "" {
		return "", nil
	}
	if route.Sibling {
		return own, route
	}
	if !inLiveWorkspace(own) {
		return "", nil
	}
	route.Answers = answers(route.Socket)
	return own, route
}

// socket returns the path that the flags or $TMUX name, or "".
func (f globalFlags) socket() string {
	switch ambient := ambientSocket(); {
	case f.path != "":
		return f.path
	case f.label == "" || f.label == filepath.Base(ambient) && ours(ambient):
		return ambient
	}
	return labelSocket(f.label)
}

// labelSocket is where tmux keeps the socket of -L.
func labelSocket(label string) string {
	dir, err := filepath.EvalSymlinks(cmp.Or(os.Getenv("TMUX_TMPDIR"), "/tmp"))
	if err != nil {
		dir = "/tmp"
	}
	return filepath.Join(dir, "tmux-"+strconv.Itoa(os.Getuid()), label)
}

func ambientSocket() string {
	path, _, _ := strings.Cut(os.Getenv("TMUX"), ",")
	return path
}

func ours(path string) bool {
	return sock.Ours(path) && strings.HasPrefix(filepath.Base(path), wire.DaemonSocket)
}

// inWorkspace reports whether $TMUX, if it is set, names a server of a workspace and not a real one.
func inWorkspace() bool {
	return ours(ambientSocket()) || os.Getenv(wire.SocketVariable) != "" && !answers(ambientSocket())
}

func answers(path string) bool {
	server, err := dial(path)
	if err == nil {
		_ = syscall.Close(server.fd)
	}
	return err == nil || errors.Is(err, sock.ErrOtherUser) || errors.Is(err, syscall.EACCES)
}

func realTmuxForced() bool { return os.Getenv("TETHERMUX_REAL_TMUX") == "1" }

// ownWorkspace returns the socket of the workspace that this process is under, or "".
func ownWorkspace() string {
	if path := os.Getenv(wire.SocketVariable); path != "" {
		return path
	}
	_, path := daemonAbove()
	return path
}

func daemonAbove() (pid int, socket string) {
	for pid := range procinfo.Ancestors(os.Getpid()) {
		if socket := procinfo.Getenv(pid, wire.DaemonVariable); socket != "" {
			return pid, socket
		}
	}
	return 0, ""
}

// inLiveWorkspace is false for a process that has outlived its workspace.
func inLiveWorkspace(path string) bool {
	daemon, err := dialDaemon(path)
	if err == nil {
		_ = syscall.Close(daemon.fd)
	}
	return !sock.Absent(err)
}
