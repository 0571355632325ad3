package procinfo

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

type procStat struct {
	name       string
	zombie     bool
	parent     int
	foreground int
	// started is in ticks since the boot.
	started int64
}

func readStat(pid int) (procStat, bool) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name is in parentheses, and may hold spaces and parentheses itself.
	open := bytes.IndexByte(data, '(')
	end := bytes.LastIndexByte(data, ')')
	if err != nil || open < 0 || end < open {
		return procStat{}, false
	}
	const (
		state      = 0
		parent     = 1
		foreground = 5
		threads    = 17
		started    = 19
	)
	fields := strings.Fields(string(data[end+1:]))
	if len(fields) <= started {
		return procStat{}, false
	}
	// A process whose first thread has ended looks like a zombie while the others run.
	stat := procStat{name: string(data[open+1 : end]), zombie: fields[state] == "Z" && fields[threads] == "1"}
	stat.parent, _ = strconv.Atoi(fields[parent])
	stat.foreground, _ = strconv.Atoi(fields[foreground])
	stat.started, _ = strconv.ParseInt(fields[started], 10, 64)
	return stat, true
}

// Parent returns a process's parent, or 0 if it has none or is gone.
func Parent(pid int) int {
	stat, _ := readStat(pid)
	return stat.parent
}

// Foreground returns the process group in the foreground of a process's terminal.
func Foreground(pid int) int {
	stat, _ := readStat(pid)
	return stat.foreground
}

// Terminal returns the path of the terminal that a process reads, or "".
func Terminal(pid int) string {
	path, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/0")
	return path
}

// Describe returns a process's command name, as tmux shows it, and its working directory.
// What cannot be learned is empty.
func Describe(pid int) (command, dir string) {
	cmdline, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	first, _, _ := bytes.Cut(cmdline, []byte{0})
	command = commandName(string(first))
	if command == "" {
		stat, _ := readStat(pid)
		command = stat.name
	}
	return command, Folder(pid)
}

// Folder returns a process's working directory, or "". Unlike Describe, it does not wait for a process that is stuck on a disk.
func Folder(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return dir
}

// Family returns a session's leader and the processes below it. Unlike Sessions it does not look at every process
// on the host, and so it misses orphans, and the children of any thread but the first.
func Family(leader int) []int {
	const limit = 256
	pids := []int{leader}
	for i := 0; i < len(pids) && i < limit; i++ {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pids[i])) // One that has ended has none.
		for word := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(word) // The kernel writes only numbers.
			pids = append(pids, child)
		}
	}
	return pids
}

// liveProcesses returns the pids that are wanted and not zombies. Asking wanted first avoids
// reading a file for every process on the host.
func liveProcesses(wanted func(pid int) bool) []int {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && wanted(pid) {
			if stat, ok := readStat(pid); ok && !stat.zombie {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
