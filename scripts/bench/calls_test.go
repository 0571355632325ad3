package bench

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

func readCall(r *rig) []figure {
	list := func(s side) func() time.Duration {
		return r.workspace(s, direct).timed("list-panes", "-F", "#{pane_id}")
	}
	took := inTurn(1000, list(ours), list(peer))
	return []figure{timeRatio("A read call", took[0], peer, took[1], atMost(0.85), atMost(0.75))}
}

func gatedCall(r *rig) []figure {
	respawn := func(s side) func() time.Duration {
		w := r.workspace(s, direct)
		pane := w.call("split-window", "-d", "-P", "-F", "#{pane_id}", "--", "cat").Output
		if s == ours {
			w.shown(2)
		}
		return w.timed("respawn-pane", "-k", "-t", pane, "--", "cat", "-")
	}
	took := inTurn(300, respawn(ours), respawn(peer))
	return []figure{timeRatio("A gated call", took[0], peer, took[1], atMost(0.85), atMost(0.5))}
}

// teamStart counts round trips by how much longer the calls take once the link is slow.
func teamStart(r *rig) []figure {
	const roundTrip = 400 * time.Millisecond
	start := func(s side, delay time.Duration) func() time.Duration {
		return func() time.Duration {
			r.sshd.WAN.Delay(0)
			w := r.workspace(s, shaped)
			defer w.end()
			r.sshd.WAN.Delay(delay)
			return spawnTeam(w)
		}
	}
	took := inTurn(3, start(ours, roundTrip), start(ours, 0), start(peer, roundTrip))
	return []figure{{
		work: "Round trips in a team's 41 calls",
		ours: fmt.Sprintf("%s; %s undelayed", short(took[0]), short(took[1])), against: fmt.Sprint(peer, " ", short(took[2])),
		value: math.Round(float64(took[0]-took[1]) / float64(roundTrip)), unit: count, reach: atMost(6),
	}}
}

// spawnTeam makes the calls with which Claude Code starts up and spawns three teammates, and
// returns the sum of their times.
func spawnTeam(w *workspace) (total time.Duration) {
	calls := 0
	tmux := func(args ...string) string {
		done := w.call(args...)
		calls++
		total += done.Took
		return done.Output
	}
	const lead = "%0"
	tmux("show", "-gv", "focus-events")
	tmux("display-message", "-p", "-t", lead, "#{session_name}:#{window_id}.#{pane_id}")
	tmux("display-message", "-p", "-t", lead, "#{client_termtype}\t#{allow-passthrough}\t#{focus-events}\t#{pane_top}\t"+
		"#{pane_left}\t#{status}\t#{status-position}\t#{window_bigger}\t#{client_control_mode}")
	window := tmux("display-message", "-t", lead, "-p", "#{window_id}")
	teammates := func() []string { return strings.Fields(tmux("list-panes", "-t", window, "-F", "#{pane_id}"))[1:] }

	for n, colour := range []string{"blue", "green", "yellow"} {
		require.Len(w, teammates(), n)
		split := []string{"split-window", "-d", "-t", lead, "-h", "-l", "70%"}
		if n > 0 {
			split = []string{"split-window", "-d", "-t", teammates()[(n-1)/2], []string{"-h", "-v"}[n%2]}
		}
		pane := tmux(append(split, "-P", "-F", "#{pane_id}", "--", "cat")...)
		set := func(option, value string) { tmux("set-option", "-p", "-t", pane, option, value) }
		set("window-style", "bg=default,fg="+colour)
		set("pane-border-style", "fg="+colour)
		set("pane-active-border-style", "fg="+colour)
		tmux("select-pane", "-t", pane, "-T", colour+"-mate")
		set("pane-border-format", "#[fg="+colour+",bold] #{pane_title} #[default]")
		require.Len(w, teammates(), n+1)
		if n == 0 {
			tmux("set-option", "-w", "-t", window, "pane-border-status", "top")
		} else {
			tmux("select-layout", "-t", window, "main-vertical")
			tmux("resize-pane", "-t", lead, "-x", "30%")
		}
		set("remain-on-exit", "failed")
		// A real teammate's command is about 1,200 bytes long.
		tmux("respawn-pane", "-k", "-t", pane, "--", "cd / && env CLAUDECODE=1 "+strings.Repeat("SETTING=value ", 85)+"cat")
	}
	require.Equal(w, 41, calls)
	return total
}
