package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// redialInterval paces the wait for a running daemon to put its socket back.
const redialInterval = 25 * time.Millisecond

var (
	errNoDaemon     = errors.New("no daemon runs")
	errNotAnswering = errors.New("is not answering")
	errOtherNode    = errors.New("this connection reached")
)

func notAnswering(name string) error {
	return fault.New("it may be stopped, or waiting for a disk; its panes are still there, so try again later", "the daemon of %s %w", name, errNotAnswering)
}

// findDaemon connects to the daemon that a hello asks for. It returns errNoDaemon only if that runs on no node.
func findDaemon(hello wire.Hello, timeout time.Duration) (*net.UnixConn, error) {
	conn, err := dialDaemon(hello.Name, timeout)
	if errors.Is(err, errNoDaemon) {
		err = cmp.Or(onOtherNode(hello), err)
	}
	return conn, err
}

// dialDaemon connects to a workspace's daemon on this node. It returns errNoDaemon only if none
// runs, and waits a while for one whose socket is missing.
func dialDaemon(name string, timeout time.Duration) (*net.UnixConn, error) {
	socket, err := socketPath(name)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(redialInterval) {
		conn, err := sock.Dial(socket)
		switch {
		case err == nil:
			_ = conn.SetDeadline(deadline) // it is open
			return conn, nil
		case errors.Is(err, syscall.EAGAIN): // its queue of connections is full
			continue
		case !sock.Absent(err):
			return nil, err
		}
		markers := readMarkers(login.StateDirs(), key(name))
		running := slices.IndexFunc(markers, func(s foundMarker) bool { return s.locked })
		if running < 0 {
			return nil, cmp.Or(cutOff(name, socket), errNoDaemon)
		}
		socket = markers[running].Socket
		sock.AskToRestore(markers[running].PID, "tethermux-host")
	}
	return nil, notAnswering(name)
}

// cutOffDaemons returns the pids of the first release's daemons, by their removed sockets in dir. They write no marker.
func cutOffDaemons(dir string) map[string]int {
	daemons := procinfo.RemovedListeners(filepath.Join(dir, wire.DaemonSocket))
	maps.DeleteFunc(daemons, func(_ string, pid int) bool { return procinfo.Getenv(pid, wire.DaemonVariable) != "" })
	return daemons
}

// cutOff returns an error if a daemon that cannot make its socket again still runs.
func cutOff(name, socket string) error {
	pid, runs := cutOffDaemons(filepath.Dir(socket))[socket]
	if !runs {
		return nil
	}
	return fault.New(fmt.Sprintf("its panes run on; end them with `kill %d` on the host, or choose another --name", pid),
		"the daemon of %s %w: its socket was removed, and one of an older release cannot make it again", name, errNotAnswering)
}

// onOtherNode returns an error if the workspace that a hello asks for may run on another node that shares
// this home. One that has long been silent gives way to a new workspace and to a kill, but is never called gone.
func onOtherNode(hello wire.Hello) error {
	node, _ := os.Hostname()
	for _, s := range readMarkers(login.OtherNodesStateDirs(), key(hello.Name)) {
		hint := fmt.Sprintf("connect to that node, as with `tethermux ssh %s --name %s`", s.Node, s.Name)
		switch {
		case hello.Daemon != "" && hello.Daemon != s.Daemon:
		case s.fresh():
			return fault.New(hint+", or choose another --name", "%s runs on %s, and %w %s", s.Name, s.Node, errOtherNode, node)
		case hello.Launch == nil && len(hello.Kills) == 0:
			return fault.New(hint+"; if that is gone for good, `tethermux kill "+s.Name+"` forgets it",
				"%s ran on %s, which has given no sign for %s, and %w %s", s.Name, s.Node, time.Since(s.touched).Round(time.Minute), errOtherNode, node)
		}
	}
	return nil
}

// findLoss says how the last daemon of a name was lost, or "" if it ended in order. It also returns
// the markers that tell of it: this node's that nobody holds, and those that other nodes have left for long.
func findLoss(name string) (loss string, markers []string) {
	for _, s := range readMarkers(login.OtherNodesStateDirs(), key(name)) {
		if !s.fresh() {
			markers = append(markers, s.path)
			loss = "ran on " + s.Node + ", which has long given no sign"
		}
	}
	for _, s := range readMarkers(login.StateDirs(), key(name)) {
		if s.locked {
			continue
		}
		markers = append(markers, s.path)
		if log := crashLogSince(s.touched); log != "" {
			loss = "crashed, which ended every pane; its log is " + log + " on the host"
		}
	}
	return loss, markers
}

// tellLoss sends how the last daemon of a name was lost, if it was. That is told until a launch or a kill.
func tellLoss(hello wire.Hello) {
	removeLostUploads(hello.Name)
	loss, markers := findLoss(hello.Name)
	if loss != "" {
		_ = reply(wire.Frame{Kind: wire.KindLoss, Payload: []byte(loss)}) // if that fails, so does the next frame
	}
	if hello.Launch != nil || len(hello.Kills) > 0 || loss == "" {
		for _, path := range markers {
			os.Remove(path)
		}
	}
}

// crashLogSince returns the crash log, if a daemon that was last alive at that time may have written it.
func crashLogSince(alive time.Time) string {
	for _, dir := range login.StateDirs() {
		path := filepath.Join(dir, crashLog)
		info, err := os.Stat(path)
		if err != nil || info.Size() == 0 {
			continue
		}
		if after := info.ModTime().Sub(alive); after >= 0 && after < 2*touchInterval {
			return path
		}
	}
	return ""
}
