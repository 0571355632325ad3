//go:build linux

package e2e

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

// faultKind causes a fault and undoes it, but for the link, which is healed afterwards.
type faultKind struct {
	name string
	// share is its number among a thousand faults.
	share int
	cause func(s *faultRun, pause func(limit time.Duration))
}

const killProxy, killDaemon, upgradeDaemon = "kill", "daemon killed", "daemon upgraded"

// The pauses place a fault among the calls; nothing waits on them.
var faultKinds = []faultKind{
	{killProxy, 150, func(s *faultRun, pause func(time.Duration)) {
		_ = syscall.Kill(s.proxy, syscall.SIGKILL) // it may have ended by itself
		s.until("the proxy is dead", func() bool { return !alive(s.proxy) })
		pause(100 * time.Millisecond)
		s.startProxy()
	}},
	{killDaemon, 40, func(s *faultRun, _ func(time.Duration)) {
		s.crashes.Add(1)
		s.crash()
		s.crashes.Add(1)
	}},
	{upgradeDaemon, 40, func(s *faultRun, _ func(time.Duration)) {
		s.installed = s.upgrade()
		s.upgrades++
	}},
	{"cut", 120, func(s *faultRun, pause func(time.Duration)) {
		s.far.WAN.Cut()
		pause(time.Millisecond)
	}},
	{"down", 100, func(s *faultRun, pause func(time.Duration)) {
		s.far.WAN.Down()
		pause(300 * time.Millisecond)
	}},
	{"freeze", 150, func(s *faultRun, pause func(time.Duration)) {
		s.far.WAN.Freeze()
		pause(200 * time.Millisecond)
	}},
	{"freeze and cut", 150, func(s *faultRun, pause func(time.Duration)) {
		s.far.WAN.Freeze()
		pause(200 * time.Millisecond)
		s.far.WAN.Cut()
	}},
	{"long freeze", 15, func(s *faultRun, _ func(time.Duration)) {
		s.far.WAN.Freeze()
		s.startRounds(8 * callers) // which they take only once the daemon goes on alone
	}},
	{"sockets removed", 60, func(s *faultRun, pause func(time.Duration)) {
		_ = os.RemoveAll(s.find(s.far.TmpDir + "/tethermux-*")) // the daemon may be putting them back already
		_ = os.RemoveAll(s.find(s.home + "/tethermux-*"))
		s.far.WAN.Cut()
		pause(50 * time.Millisecond)
	}},
	{"program removed", 20, func(s *faultRun, pause func(time.Duration)) {
		removed := s.far.Home + "/.local/share"
		if s.upgrades > 0 { // A daemon puts back only its own program.
			removed = s.installed
		}
		_ = os.RemoveAll(removed) // as above
		pause(50 * time.Millisecond)
		s.until("the shim and the shells' files are back", func() bool {
			return s.find(s.installed+"/shell/script.bash") != "" && s.run(s.farEnv, "", s.installed+"/tmux", "has-session").status == 0
		})
	}},
	{"disk full", 60, func(s *faultRun, _ func(time.Duration)) {
		// Writes to /dev/full fail as on a full disk, and need no privilege. The daemon removes a file that it could not write.
		journal := strings.TrimSuffix(s.find(s.far.Home+"/.local/state/tethermux/*/*.daemon"), ".daemon") + ".journal"
		trap := journal + ".new"
		s.until("the journal's next file is on a full disk", func() bool { return os.Symlink("/dev/full", trap) == nil })
		s.far.WAN.Down()
		s.until("the daemon has met the full disk", func() bool {
			// If it is open already, in either place, this has it written anew.
			_ = os.Remove(journal)
			_ = os.Remove(s.find(s.far.TmpDir + "/tethermux-*/*/state/*.journal"))
			s.offerRound()
			return s.find(trap) == ""
		})
	}},
	{"daemon stopped", 92, func(s *faultRun, pause func(time.Duration)) {
		defer s.stopDaemon()()
		pause(200 * time.Millisecond)
		s.far.WAN.Cut()
		pause(200 * time.Millisecond)
	}},
	{"daemon stopped for long", 3, func(s *faultRun, pause func(time.Duration)) {
		defer s.stopDaemon()()
		time.Sleep(wire.DeadAfter)
		pause(wire.DeadAfter)
	}},
}

func (s *faultRun) stopDaemon() (resume func()) {
	require.NoError(s.t, syscall.Kill(s.daemon, syscall.SIGSTOP))
	return func() { require.NoError(s.t, syscall.Kill(s.daemon, syscall.SIGCONT)) }
}

func drawFault(random *rand.Rand) faultKind {
	n := random.IntN(1000)
	for _, kind := range faultKinds {
		n -= kind.share
		if n < 0 {
			return kind
		}
	}
	panic("the shares add up to less than a thousand")
}

// causeFaults starts with one of each kind but the last, so that a short run has them too.
func (s *faultRun) causeFaults(random *rand.Rand, faults int) {
	pause := func(limit time.Duration) {
		s.offerRound()
		time.Sleep(time.Duration(random.Int64N(int64(limit))))
	}
	caused := map[string]int{}
	for i := range faults {
		kind := drawFault(random)
		// The last proxy and the last daemon live through a third of the faults, so that what they leak shows.
		for slices.Contains([]string{killProxy, killDaemon, upgradeDaemon}, kind.name) && i >= faults*2/3 {
			kind = drawFault(random)
		}
		if i < len(faultKinds)-1 {
			kind = faultKinds[i]
		}
		if random.IntN(5) > 0 { // otherwise it hits the reconnect
			s.connected()
		}
		s.startRounds(1)
		pause(30 * time.Millisecond)
		func() {
			defer s.far.WAN.Heal()
			kind.cause(s, pause)
		}()
		caused[kind.name]++
	}
	s.t.Logf("faults: %v", caused)
}
