package bench

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

const (
	manyPanes = 50
	// idleStep is how often an idle process is looked at.
	idleStep = 100 * time.Millisecond
)

// idleWakeUps counts bursts of activity, since one event wakes several threads of a Go program.
func idleWakeUps(r *rig) []figure {
	r.needProc()
	const beats = 10
	link := r.meter(r.sshd.Port)
	w, other := r.workspace(ours, link.route), r.workspace(peer, direct)
	w.fill("new-window", manyPanes, r.overflow(plain))
	other.fill("new-window", manyPanes, r.overflow(plain))
	w.awaitHistories(manyPanes)
	r.sleep(rest + 2*wire.Heartbeat) // for the last acknowledgements and timers
	near := w.nearProcesses()
	require.Len(r, near, manyPanes+1)

	// Starting halfway between two heartbeats puts a known number of them in the time watched.
	before := link.awaitQuiet(idleStep)
	r.until("a heartbeat passes", func() bool { return link.Load() != before })
	r.sleep(wire.Heartbeat / 2)

	attached := r.bursts(beats*wire.Heartbeat, []int{w.server.Pid}, near[:1], near[1:], w.loginProcesses(), []int{other.server.Pid})
	daemon, proxy := attached[0], attached[1]
	waiting := attached[2] + attached[3]

	w.inViewer("kill-server")
	r.sleep(2 * wire.DeadAfter) // for the timers of the link that has ended
	detached := r.bursts(beats*sock.RestoreInterval, []int{w.server.Pid})[0]
	return []figure{{
		work:    fmt.Sprintf("Idle wake-ups beyond %d heartbeats", beats),
		ours:    fmt.Sprintf("daemon %d, proxy %d, bridges and link process %d", daemon, proxy, waiting),
		against: fmt.Sprint("tmux ", attached[4]),
		value:   float64(max(daemon-beats, 0) + max(proxy-beats, 0) + waiting), unit: count, reach: atMost(0),
	}, {
		work: fmt.Sprintf("Detached, beyond %d checks of its files", beats), ours: fmt.Sprint("daemon ", detached), against: "-",
		value: float64(max(detached-beats, 0)), unit: count, reach: atMost(1), // a check at each end may fall in the time watched
	}}
}

// bursts watches groups of processes for so long, and returns how often each group woke.
func (r *rig) bursts(span time.Duration, groups ...[]int) []int {
	bursts := make([]int, len(groups))
	sleeps := make([]int, len(groups))
	wasAwake := make([]bool, len(groups))
	for end := time.Now().Add(span); time.Now().Before(end); r.sleep(idleStep) {
		for i, pids := range groups {
			now := r.sleeps(pids)
			awake := sleeps[i] > 0 && now != sleeps[i]
			if awake && !wasAwake[i] {
				bursts[i]++
			}
			sleeps[i] = now
			wasAwake[i] = awake
		}
	}
	return bursts
}

// attachToFullPanes uses a slow link, on which the order of painting shows.
func attachToFullPanes(r *rig) []figure {
	alone, _ := attachTimes(r, 0)
	lead, others := attachTimes(r, manyPanes-1)
	ahead, _ := slices.BinarySearch(others, lead)
	return []figure{{
		work: fmt.Sprintf("Panes shown before the lead, of %d", manyPanes),
		ours: fmt.Sprintf("lead %s; all %s", short(lead), short(max(lead, slices.Max(others)))), against: "-",
		value: float64(ahead), unit: count, reach: atMost(0),
	}, timeRatio(fmt.Sprintf("Time to show the lead, of %d", manyPanes), lead, "lead alone", alone, goal{}, goal{})}
}

// attachTimes returns when the last line of the lead showed, and those of the other panes in order.
func attachTimes(r *rig, teammates int) (lead time.Duration, others []time.Duration) {
	filled := r.path("filled")
	pane := fmt.Sprintf("%s; echo %s; echo >>%s; exec cat", r.ownOverflow(plain), ready, quote(filled))
	far := r.session(ours, shaped)
	defer far.end()
	r.sshd.WAN.Limit(0)
	r.run(far.argv(fmt.Sprintf("n=0; while test $((n += 1)) -le %d; do tmux new-window -d %s; done; %s", teammates, quote(pane), pane), "--detach")...)
	r.until("every pane is full", func() bool {
		marks, _ := os.ReadFile(filled)
		return len(marks) == teammates+1
	})

	r.sshd.WAN.Limit(slowLink)
	flags, bridges := r.openerFlags()
	terminals := []*terminal{r.terminal(far.argv("", flags...))}
	start := terminals[0].started
	shown, failures := make([]time.Duration, teammates+1), make([]error, teammates+1)
	var readers sync.WaitGroup
	follow := func(i int, t *terminal) {
		readers.Go(func() {
			failures[i] = t.read(ready, waitTimeout)
			shown[i] = time.Since(start)
		})
	}
	follow(0, terminals[0])
	r.until("every pane opens", func() bool {
		for _, bridge := range bridges() {
			t := r.terminal(bridge)
			follow(len(terminals), t)
			terminals = append(terminals, t)
		}
		return len(terminals) > teammates
	})
	readers.Wait()
	require.NoError(r, errors.Join(failures...))
	return shown[0], slices.Sorted(slices.Values(shown[1:]))
}
