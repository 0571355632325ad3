package client

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"tethermux/internal/far/quicktmux"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/wire"
)

// triedVariable holds the pid of the shim that first handed a call over, then the programs that were
// tried. A wrapper named tmux that calls the shim again is so passed over the second time.
const triedVariable = "TETHERMUX_TMUX_TRIED"

// tried is empty unless the variable is about this call. The panes of a real server inherit it too.
func tried() []string {
	list := filepath.SplitList(os.Getenv(triedVariable))
	if len(list) > 0 {
		for pid := range procinfo.Ancestors(os.Getpid()) {
			if strconv.Itoa(pid) == list[0] {
				return list
			}
		}
	}
	return nil
}

// realTmux returns the next tmux on PATH, or "".
func realTmux() string { return nextOnPath("tmux", tried()) }

// nextOnPath returns the first program of a name that is neither a stand-in of ours nor in skip, or "".
func nextOnPath(name string, skip []string) string {
	for _, dir := range environ.Path(os.Environ()) {
		program := filepath.Join(dir, name)
		if filepath.IsAbs(dir) && !slices.Contains(skip, program) && isProgram(program) && !isShim(program) {
			return program
		}
	}
	return ""
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && environ.Executable(path) == nil
}

// isShim also knows the shims of other releases, which would hand the call back.
func isShim(program string) bool {
	found, err := os.Stat(program)
	if err != nil {
		return false
	}
	self, _ := os.Executable()
	target, _ := filepath.EvalSymlinks(program)
	own, err := os.Stat(self)
	return slices.Contains([]string{"tethermux-host", quicktmux.Name}, filepath.Base(target)) || err == nil && os.SameFile(found, own)
}

// handOver becomes the real tmux, which is "" if there is none.
func handOver(args []string, flags globalFlags, program string) int {
	switch {
	case program == "" && flags.version:
		return printAndReturn(os.Stdout, 0, version)
	case program == "":
		return printAndReturn(os.Stderr, 1, "no server running: this call is not for a tethermux workspace, and there is no other tmux on PATH\n"+
			"hint: run it in a pane and without TETHERMUX_REAL_TMUX, or install tmux on this host\n")
	}
	list := tried()
	if list == nil {
		list = []string{strconv.Itoa(os.Getpid())}
	}
	changes := []string{triedVariable + "=" + strings.Join(append(list, program), ":"), wire.SocketVariable}
	// A call that only $TMUX directs must keep that, or it would reach the default server.
	ambient := ambientSocket()
	directs := ambient != "" && !ours(ambient) && flags.socket() == ambient && !realTmuxForced()
	if inWorkspace() && !directs {
		// The real one would refuse to nest, and take our pane id for one of its own.
		changes = append(changes, "TMUX", "TMUX_PANE")
	}
	err := syscall.Exec(program, append([]string{"tmux"}, args...), environ.Merge(os.Environ(), changes))
	return printAndReturn(os.Stderr, 1, program+": "+err.Error()+"\n")
}
