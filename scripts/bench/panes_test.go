package bench

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

const (
	manyPanes = 50
	// rest is what a server is given to return memory before that is read.
	rest = 2 * time.Second
)

func fullPanesMemory(r *rig) []figure {
	r.needProc()
	measure := func(kind, script string) figure {
		resident := func(s side) float64 {
			w := r.workspace(s, direct)
			defer w.end()
			w.fill("new-window", manyPanes, script)
			r.sleep(rest)
			return w.resident()
		}
		daemon, tmux := resident(ours), resident(peer)
		return figure{
			work: fmt.Sprintf("Daemon memory, %d full panes, %s", manyPanes, kind),
			ours: fmt.Sprintf("%.1f MiB", daemon), against: fmt.Sprintf("tmux %.1f MiB", tmux),
			value: daemon / tmux, unit: times, reach: atMost(0.75), aim: atMost(0.4),
		}
	}
	return []figure{measure("plain", r.overflow(plain)), measure("coloured", r.overflow(coloured))}
}

// idleWakeUps counts bursts of activity, since one event wakes several threads of a Go program.
func idleWakeUps(r *rig) []figure {
	r.needProc()
	const (
		beats = 10
		step  = 100 * time.Millisecond
	)
	link := r.meter(r.sshd.Port)
	w, other := r.workspace(ours, link.route), r.workspace(peer, direct)
	w.fill("new-window", manyPanes, r.overflow(plain))
	other.fill("new-window", manyPanes, r.overflow(plain))
	r.sleep(3 * wire.Heartbeat) // for the last acknowledgements and timers
	near := w.nearProcesses()
	require.Len(r, near, manyPanes+1)

	// Starting halfway between two heartbeats puts a known number of them in the time watched.
	before := link.awaitQuiet(step)
	r.until("a heartbeat passes", func() bool { return link.Load() != before })
	r.sleep(wire.Heartbeat / 2)

	type group struct {
		pids           []int
		sleeps, bursts int
		awake          bool
	}
	daemon, proxy := &group{pids: []int{w.server.Pid}}, &group{pids: near[:1]}
	bridges, tmux := &group{pids: near[1:]}, &group{pids: []int{other.server.Pid}}
	for end := time.Now().Add(beats * wire.Heartbeat); time.Now().Before(end); r.sleep(step) {
		for _, g := range []*group{daemon, proxy, bridges, tmux} {
			sleeps := r.sleeps(g.pids)
			awake := g.sleeps > 0 && sleeps != g.sleeps
			if awake && !g.awake {
				g.bursts++
			}
			g.sleeps = sleeps
			g.awake = awake
		}
	}
	return []figure{{
		work:    fmt.Sprintf("Idle wake-ups beyond %d heartbeats", beats),
		ours:    fmt.Sprintf("daemon %d, proxy %d, bridges %d", daemon.bursts, proxy.bursts, bridges.bursts),
		against: fmt.Sprint("tmux ", tmux.bursts),
		value:   float64(max(daemon.bursts-beats, 0) + max(proxy.bursts-beats, 0) + bridges.bursts), unit: count, reach: atMost(0),
	}}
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
	pane := fmt.Sprintf("%s; echo %s; echo >>%s; exec cat", r.overflow(plain), ready, quote(filled))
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
