package procinfo

import (
	"bytes"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Parent returns a process's parent, or 0 if it has none or is gone.
func Parent(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}

// Foreground returns the process group in the foreground of a process's terminal.
func Foreground(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Tpgid)
}

// Terminal returns the path of a process's controlling pseudo-terminal, or "".
func Terminal(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Eproc.Tdev == -1 {
		return ""
	}
	return fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(info.Eproc.Tdev)))
}

// Describe returns a process's command name, as tmux shows it, and its working directory.
// What cannot be learned is empty.
func Describe(pid int) (command, dir string) {
	if info, err := unix.SysctlKinfoProc("kern.proc.pid", pid); err == nil {
		command = commandName(unix.ByteSliceToString(info.Proc.P_comm[:]))
	}
	return command, Folder(pid)
}

// Folder returns a process's working directory, or "". It is libproc's proc_pidinfo(PROC_PIDVNODEPATHINFO), which needs cgo to call.
func Folder(pid int) string {
	const (
		callPIDInfo   = 2
		vnodePathInfo = 9
		vnodeInfoSize = 152
		maxPath       = 1024
	)
	// The answer is two vnodes with their paths: the working directory, then the root.
	var buf [2 * (vnodeInfoSize + maxPath)]byte
	//nolint:staticcheck // x/sys has no wrapper for this call
	n, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, callPIDInfo, uintptr(pid), vnodePathInfo, 0, uintptr(unsafe.Pointer(&buf)), uintptr(len(buf)))
	if errno != 0 || int(n) != len(buf) {
		return ""
	}
	path, _, _ := bytes.Cut(buf[vnodeInfoSize:vnodeInfoSize+maxPath], []byte{0})
	return string(path)
}

// Family returns a session's processes. macOS has no quicker way to those below its leader.
func Family(leader int) []int { return Sessions([]int{leader})[leader] }

// liveProcesses returns the pids that are wanted and not zombies.
func liveProcesses(wanted func(pid int) bool) []int {
	const zombie = 5
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var pids []int
	for i := range all {
		if pid := int(all[i].Proc.P_pid); all[i].Proc.P_stat != zombie && wanted(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}
