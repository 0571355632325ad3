package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/shared/procinfo"

	"github.com/stretchr/testify/require"
)

func (r *rig) needProc() {
	if runtime.GOOS != "linux" {
		r.Skip("this row reads Linux's /proc")
	}
}

// statusNumber reads a field of a status file of /proc.
func statusNumber(status []byte, field string) (n int, err error) {
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	_, err = fmt.Sscan(rest, &n)
	return n, err
}

// peakResident watches a process until it ends, and returns the most memory that it held, in KiB.
// The kernel's own figure at exit is of no use, since a child inherits this program's peak.
func peakResident(pid int) (kib int) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		peak, err := statusNumber(status, "VmHWM")
		if err != nil {
			return kib
		}
		kib = peak
		time.Sleep(10 * time.Millisecond)
	}
}

// resident is the memory of the session's server, in MiB.
func (s *session) resident() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.server.Pid))
	require.NoError(s, err)
	kib, err := statusNumber(status, "VmRSS")
	require.NoError(s, err)
	return float64(kib) / 1024
}

// sleeps counts how often the threads of the processes have gone to sleep.
func (r *rig) sleeps(pids []int) (total int) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		require.NotEmpty(r, threads, "process %d has ended", pid)
		for _, thread := range threads {
			status, _ := os.ReadFile(thread) // a thread may end at any time
			n, _ := statusNumber(status, "voluntary_ctxt_switches")
			total += n
		}
	}
	return total
}

// proportional is the memory of the processes in MiB, with each shared page divided among all that have it mapped.
func (r *rig) proportional(pids ...int) float64 { return r.rollup("Pss", pids) }

// rollup sums a field of the processes' memory maps, in MiB.
func (r *rig) rollup(field string, pids []int) (mib float64) {
	for _, pid := range pids {
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		require.NoError(r, err)
		kib, err := statusNumber(rollup, field)
		require.NoError(r, err)
		mib += float64(kib) / 1024
	}
	return mib
}

func (r *rig) pids(text string) (pids []int) {
	for field := range strings.FieldsSeq(text) {
		pid, err := strconv.Atoi(field)
		require.NoError(r, err)
		pids = append(pids, pid)
	}
	return pids
}

func (r *rig) children(pid int) (found []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		list, _ := os.ReadFile(thread) // a thread may end at any time
		found = append(found, r.pids(string(list))...)
	}
	return found
}

// nearProcesses are the command that the user typed, then the bridges, and then whatever these have started.
func (w *workspace) nearProcesses() []int {
	panes := w.pids(w.inViewer("list-panes", "-a", "-F", "#{pane_pid}"))
	found := append(w.children(panes[0]), panes[1:]...) // the first pane's own process is the user's shell
	for i := 0; i < len(found); i++ {
		found = append(found, w.children(found[i])...)
	}
	return found
}

// loginProcesses are those below sshd that hold the connection: the link process or tmux's client, and any shell above it.
func (w *workspace) loginProcesses() (found []int) {
	pid := procinfo.Parent(procinfo.Parent(w.server.Pid)) // above the keeper
	if w.side == peer {
		pid = w.pids(w.call("list-clients", "-F", "#{client_pid}").Output)[0]
	}
	for ; ; pid = procinfo.Parent(pid) {
		require.Greater(w, pid, 1, "the connection is not below an sshd")
		if name, _ := procinfo.Describe(pid); strings.HasPrefix(name, "sshd") {
			return found
		}
		found = append(found, pid)
	}
}

// serverProcesses are the daemon and its keeper, or tmux's server and its children but for the panes' programs.
func (w *workspace) serverProcesses() []int {
	if w.side == ours {
		return []int{w.server.Pid, procinfo.Parent(w.server.Pid)}
	}
	programs := w.pids(w.call("list-panes", "-a", "-F", "#{pane_pid}").Output)
	helpers := slices.DeleteFunc(w.children(w.server.Pid), func(pid int) bool { return slices.Contains(programs, pid) })
	return append(helpers, w.server.Pid)
}
