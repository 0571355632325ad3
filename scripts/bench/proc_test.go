package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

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

// nearProcesses are the tethermux processes in the viewer's panes: the proxy, then the bridges.
func (w *workspace) nearProcesses() (found []int) {
	binary, err := os.Stat(w.binary)
	require.NoError(w, err)
	var visit func(pids string)
	visit = func(pids string) {
		for pid := range strings.FieldsSeq(pids) {
			if program, err := os.Stat("/proc/" + pid + "/exe"); err == nil && os.SameFile(program, binary) {
				n, _ := strconv.Atoi(pid)
				found = append(found, n)
				continue
			}
			children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
			visit(string(children))
		}
	}
	visit(w.inViewer("list-panes", "-a", "-F", "#{pane_pid}"))
	return found
}
