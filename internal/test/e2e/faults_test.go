//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

const (
	callers = 3
	// faultsPerTeam is enough for a leak to show. Beyond it more teams run at once, up to teamsPerCPU, since most of a fault is waiting.
	faultsPerTeam = 100
	teamsPerCPU   = 6
)

var tokenPattern = regexp.MustCompile(`tok\d+x`)

// faultRun is a team that works on while its link, its proxy and its host fail.
type faultRun struct {
	*team
	sink  string
	proxy int
	// installed is the shim's folder on the host. The calls use another, which no fault removes.
	installed string
	next      atomic.Int64
	upgrades  int
	// crashes is odd from the kill of a daemon until the next one serves.
	crashes atomic.Int64
	// rounds hands the callers their work, so that it falls on the faults and no time goes on calls between them.
	rounds      chan struct{}
	working     sync.WaitGroup
	stopCallers func()

	mu sync.Mutex
	// succeeded has each call's token, which its effect writes to a far file.
	succeeded map[string]bool
	// cutOff has the tokens of the calls that a crash has failed. Each may have had its effect.
	cutOff []string
}

// TestFaults is short by default; `make soak` raises TETHERMUX_SOAK_FAULTS. The seed fixes the faults, not the scheduler.
func TestFaults(t *testing.T) {
	faults := setting(t, "TETHERMUX_SOAK_FAULTS", "30")
	seed := uint64(setting(t, "TETHERMUX_SOAK_SEED", "1"))
	teams := setting(t, "TETHERMUX_SOAK_TEAMS", strconv.Itoa(min(1+faults/faultsPerTeam, teamsPerCPU*runtime.NumCPU())))
	testrig.Binary(t)
	started := time.Now()

	// Team 0 has no faults. The others are not parallel subtests, of which only one for each CPU would run.
	used := make([][2]usage, 1+teams)
	var running sync.WaitGroup
	for i := range used {
		running.Go(func() {
			t.Run(fmt.Sprint("team", i), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				s := newFaultRun(newRig(t), random)
				if i == 0 {
					s.startRounds(200)
				} else {
					s.causeFaults(random, (faults+i-1)/teams)
				}
				s.stopCallers()
				s.connected()
				s.checkEffects()
				used[i] = s.measure()
			})
		})
	}
	running.Wait()
	if t.Failed() {
		return
	}
	t.Logf("seed %d: %d faults on %d teams, %.1f a second", seed, faults, teams, float64(faults)/time.Since(started).Seconds())
	before := used[0]
	for _, after := range used[1:] {
		for i, name := range []string{"daemon", "proxy"} {
			t.Logf("%s: %d KiB without faults, and %d after them", name, before[i].kib, after[i].kib)
			assert.LessOrEqual(t, after[i].goroutines, before[i].goroutines, name)
			assert.LessOrEqual(t, after[i].descriptors, before[i].descriptors, "%s: from %q to %q", name, before[i].files, after[i].files)
			if !testrig.Race { // the detector's own memory grows with every goroutine that has run
				assert.LessOrEqual(t, after[i].kib, before[i].kib+8<<10, name)
			}
		}
	}
}

func newFaultRun(r *rig, random *rand.Rand) *faultRun {
	r.far.Configure(r.t, "KexAlgorithms curve25519-sha256") // the default takes most of a reconnect's CPU time
	s := &faultRun{team: r.open("w", "wan", "--detach"), succeeded: map[string]bool{}, rounds: make(chan struct{})}
	s.installed = s.bin
	s.bin = r.far.Dir
	require.NoError(r.t, os.Symlink(r.tethermux, s.bin+"/tmux"))
	s.exits(s.lead, 0)
	s.viewer("kill-pane", "-t", s.lead)
	s.sink = s.split("exec cat >> " + s.name + ".effects")
	s.startProxy()
	s.connected()
	for range callers {
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		s.working.Go(func() { s.work(own) })
	}
	s.stopCallers = sync.OnceFunc(func() {
		close(s.rounds)
		s.working.Wait()
	})
	r.t.Cleanup(s.stopCallers)
	return s
}

func (s *faultRun) startProxy() {
	s.proxy = number(s.t, s.viewer("new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", "200", "-y", "50",
		"sh", "-c", `exec "$0" attach "$1" 2>"$1.stderr"`, s.tethermux, s.name))
}

// connected asks the proxy itself, since running `ls` each time would take more CPU than the faults.
func (s *faultRun) connected() {
	s.t.Helper()
	s.until("the proxy is connected", func() bool {
		if !alive(s.proxy) { // its first link was hit, which is reported and not tried again
			s.startProxy()
		}
		conn, err := sock.Dial(s.find(s.home + "/tethermux-*/n*/p-*"))
		if err != nil {
			return false
		}
		proxy := link.Dial(conn, link.Options{})
		defer proxy.Close(0)
		status, _ := wire.Describe.Call(s.t.Context(), proxy, link.Empty{}) // a dying proxy is not attached
		return status.Attached
	})
}

// startRounds waits until the callers have taken so many rounds.
func (s *faultRun) startRounds(n int) {
	for range n {
		s.rounds <- struct{}{}
	}
}

// offerRound starts a round if a caller is free.
func (s *faultRun) offerRound() {
	select {
	case s.rounds <- struct{}{}:
	default:
	}
}

// work is one caller.
func (s *faultRun) work(random *rand.Rand) {
	call := func(args ...string) result {
		token := fmt.Sprintf("tok%dx", s.next.Add(1))
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "TOKEN", token)
		}
		done, cutOff := s.tryThroughCrash(args...)
		s.mu.Lock()
		defer s.mu.Unlock()
		if cutOff {
			s.cutOff = append(s.cutOff, token)
			return result{status: done.status}
		}
		if done.status != 0 {
			assert.Contains(s.t, done.stderr, "a newer connection", "only a replaced proxy may fail a call")
		}
		s.succeeded[token] = done.status == 0
		return done
	}
	// A process that is replaced before it has written would look like a call that had no effect.
	launch := func(args ...string) result {
		channel := "up" + strconv.FormatInt(s.next.Add(1), 10)
		done := call(append(args, "echo TOKEN >> "+s.name+".effects; echo $$ >> "+s.name+".pids; echo > "+channel+"; until "+s.bin+"/tmux wait-for -S "+channel+"; do :; done; exec cat")...)
		if done.status != 0 {
			return done
		}
		if waited, cutOff := s.tryThroughCrash("wait-for", channel); cutOff {
			s.until("the process has written", func() bool { return s.farFile(channel) != "" })
		} else {
			assert.Zero(s.t, waited.status, waited.stderr)
		}
		return done
	}
	for range s.rounds {
		if random.IntN(3) > 0 {
			call("send-keys", "-t", s.sink, "TOKEN", "Enter")
			continue
		}
		pane := launch("split-window", "-d", "-P", "-F", "#{pane_id}", "-c", s.far.Home).stdout
		if pane != "" && random.IntN(2) == 0 {
			launch("respawn-pane", "-k", "-t", pane)
		}
		for tries := 0; pane != ""; tries++ {
			if done, cutOff := s.tryThroughCrash("kill-pane", "-t", pane); done.status == 0 || cutOff || !assert.Less(s.t, tries, 5, "kill-pane %s", pane) {
				break
			}
		}
	}
}

// tryThroughCrash also reports whether the call has failed while its daemon was killed.
func (s *faultRun) tryThroughCrash(args ...string) (done result, cutOff bool) {
	before := s.crashes.Load()
	done = s.try(args...)
	return done, done.status != 0 && (before%2 == 1 || s.crashes.Load() != before)
}

func (s *faultRun) checkEffects() {
	for pane := range strings.FieldsSeq(s.tmux("list-panes", "-a", "-F", "#D")) {
		if pane != "%0" && pane != s.sink && assert.NotZero(s.t, s.crashes.Load(), "only a crash leaves a pane behind") {
			s.tmux("kill-pane", "-t", pane)
		}
	}
	s.tmux("send-keys", "-t", s.sink, "done", "Enter")
	s.until("the last call has taken effect and is on record", func() bool {
		return strings.HasSuffix(s.farFile(s.name+".effects"), "done\n") && strings.Contains(s.cli("audit", s.name, "--json").stdout, `"done"`)
	})
	effects, allowed, denied := map[string]int{}, map[string]int{}, map[string]int{}
	for _, token := range tokenPattern.FindAllString(s.farFile(s.name+".effects"), -1) {
		effects[token]++
	}
	var byHost, superseded int
	for _, record := range s.records(func(audit.Record) bool { return true }) {
		token := tokenPattern.FindString(strings.Join(record.Argv, " "))
		switch {
		case record.Decision == audit.Allow:
			allowed[token]++
			assert.Empty(s.t, record.Flag)
			if record.DecidedBy == audit.ByHost {
				byHost++
			}
		case record.Decision == audit.Deny:
			denied[token]++
		case record.What == audit.Superseded:
			superseded++
		}
	}
	for _, token := range s.cutOff {
		assert.LessOrEqual(s.t, effects[token], min(allowed[token], 1), "effects of %s, which was cut off", token)
	}
	var failed int
	for token, succeeded := range s.succeeded {
		if succeeded {
			assert.Equal(s.t, [3]int{1, 1, 0}, [3]int{effects[token], allowed[token], denied[token]}, "effects, allowances and denials of %s", token)
		} else {
			failed++
			assert.Equal(s.t, [2]int{0, 1}, [2]int{effects[token], denied[token]}, "effects and denials of %s", token)
		}
	}
	s.t.Logf("%d calls checked, %d refused; %d decisions by the host, %d verdicts superseded", len(s.succeeded), failed, byHost, superseded)
	s.ok(s.cli("audit", s.name, "--verify"))
	for pid := range strings.FieldsSeq(s.farFile(s.name + ".pids")) {
		s.until("process "+pid+" has ended", func() bool { return !s.runsFar(pid) })
	}
}

// runsFar tells one of this team's processes from another that has been given its pid since.
func (s *faultRun) runsFar(pid string) bool {
	env, _ := os.ReadFile("/proc/" + pid + "/environ") // empty once it has ended
	return strings.Contains(string(env), "HOME="+s.far.Home+"\x00") && strings.Contains(string(env), "TMUX_PANE=") &&
		!strings.Contains(string(env), "TMUX_PANE=%0\x00") && !strings.Contains(string(env), "TMUX_PANE="+s.sink+"\x00")
}

type usage struct {
	goroutines, descriptors, kib int
	// files is what the descriptors lead to, which tells what has leaked.
	files []string
}

func openFiles(t *testing.T, pid int) []string {
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for i := range files {
		files[i], _ = os.Readlink(files[i]) // It may have been closed since.
	}
	return files
}

// measure ends the daemon and the proxy, since a Go program tells its goroutines as it aborts.
func (s *faultRun) measure() (both [2]usage) {
	s.panesAre(2)
	pids := [2]int{s.daemon, s.proxy}
	// Closed panes and dead links are let go of on timers, of which this is the longest.
	for quiet := time.Now(); time.Since(quiet) < 9*time.Second; time.Sleep(100 * time.Millisecond) {
		for i, pid := range pids {
			if open := openFiles(s.t, pid); both[i].descriptors == 0 || len(open) < both[i].descriptors {
				both[i].descriptors, both[i].files = len(open), open
				quiet = time.Now()
			}
		}
	}
	require.NoError(s.t, syscall.Kill(procinfo.Parent(s.daemon), syscall.SIGKILL)) // Or the keeper would start another.
	for i, pid := range pids {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		require.NoError(s.t, err)
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		both[i].kib = number(s.t, strings.Fields(rest)[0])
		require.NoError(s.t, syscall.Kill(pid, syscall.SIGSTOP)) // so that neither sees the other end
	}
	for _, pid := range pids {
		require.NoError(s.t, syscall.Kill(pid, syscall.SIGABRT))
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have aborted before it stopped
	}
	s.until("both have ended", func() bool { return !alive(s.daemon) && !alive(s.proxy) })
	s.panesAre(0)
	crashes, _ := filepath.Glob(s.far.Home + "/.local/state/tethermux/*/crash.log")
	require.Len(s.t, crashes, 1)
	for i, path := range []string{crashes[0], s.home + "/" + s.name + ".stderr"} {
		dump, err := os.ReadFile(path)
		require.NoError(s.t, err)
		for stack := range strings.SplitSeq(string(dump), "\n\ngoroutine ") {
			if strings.Contains(stack, "\ncreated by ") && !strings.Contains(stack, "\ncreated by runtime.") {
				both[i].goroutines++
			}
		}
		require.NotZero(s.t, both[i].goroutines, "%s", dump)
		require.NoError(s.t, os.Remove(path))
	}
	// The daemon pins the program of each one before, which panes have on their PATH.
	both[0].goroutines -= s.upgrades
	both[0].descriptors -= s.upgrades
	// Beside the terminals of its two panes, it may hold both ends of one that it has opened ahead.
	if masters := slices.DeleteFunc(slices.Clone(both[0].files), func(file string) bool { return filepath.Base(file) != "ptmx" }); len(masters) > 2 {
		both[0].descriptors -= 2
	}
	return both
}
