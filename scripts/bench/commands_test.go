package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/test/testrig"
)

// longTrip is so long that the processes' own time is a small part of a count of round trips.
const longTrip = 300 * time.Millisecond

// whole is a trial of a command on near, from its start to its exit.
func (r *rig) whole(argv ...string) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		r.run(argv...)
		return time.Since(start)
	}
}

// cli is a trial of one of our commands on this workspace.
func (s *session) cli(verb string, args ...string) func() time.Duration {
	return s.whole(slices.Concat([]string{s.binary, verb, filepath.Base(s.file)}, args)...)
}

// overSSH is a trial of `ssh host tmux ...` on the peer's server.
func (s *session) overSSH(args ...string) func() time.Duration {
	far := quote(append([]string{s.tmux, "-S", s.file + ".sock"}, args...)...)
	return s.whole(slices.Concat([]string{testrig.Tool(s, "ssh"), "-F", s.sshd.Config}, s.route, []string{far})...)
}

func sendToDetached(r *rig) []figure {
	we, they := r.session(ours, shaped), r.workspace(peer, shaped)
	r.run(we.argv("exec cat", "--detach")...)
	r.sshd.WAN.Delay(statusRoundTrip)
	took := inTurn(9, we.cli("send", "lead", "x"), they.overSSH("send-keys", "x", "Enter"))
	return []figure{timeRatio("send to a detached team, 100 ms away", took[0], peer, took[1], atMost(1), atMost(0.7))}
}

func tripsFigure(work string, took time.Duration, against string, reach, aim float64) figure {
	return figure{work: work, ours: short(took), against: against, value: float64(took) / float64(longTrip), unit: trips, reach: atMost(reach), aim: atMost(aim)}
}

func commandTrips(r *rig) (figures []figure) {
	we, they := r.workspace(ours, shaped), r.workspace(peer, shaped)
	typed := we.call("split-window", "-d", "-P", "-F", "#{pane_id}", "cat").Output
	they.call("split-window", "-d", "cat")
	r.sshd.WAN.Delay(longTrip)
	changes := slices.Repeat([]string{"send-keys", "-t", typed, "x", ";"}, 20)
	windows := func(w *workspace) func() time.Duration {
		return w.timed("run-shell", "for n in 1 2 3 4 5 6 7 8; do tmux new-window -d cat & done; wait")
	}
	for _, c := range []struct {
		work     string
		we, they func() time.Duration
		reach    float64
	}{
		{"read", we.cli("read", typed), they.overSSH("capture-pane", "-p", "-t", typed), 1.5},
		{"send", we.cli("send", typed, "x"), they.overSSH("send-keys", "-t", typed, "x", "Enter"), 1.7},
		{"tethermux tmux with 20 changes", we.cli("tmux", append([]string{"--"}, changes...)...), they.overSSH(changes...), 2.5},
		{"Eight windows opened side by side, on the host", windows(we), windows(they), 2.5},
	} {
		took := inTurn(3, c.we, c.they)
		figures = append(figures, tripsFigure(c.work+", attached", took[0], fmt.Sprint(peer, " ", short(took[1])), c.reach, 1))
	}
	return figures
}

func dropOfSmallFiles(r *rig) []figure {
	// Each round has names of its own, since a repaint shows the earlier ones again.
	images := func() (paths []string) {
		for range 50 {
			path := r.path("shot") + ".png"
			require.NoError(r, os.WriteFile(path, append([]byte("\x89PNG\r\n\x1a\n"), randomText(plain, 12)...), 0o600))
			paths = append(paths, path)
		}
		return paths
	}
	require.NoError(r, os.WriteFile(r.config, []byte(noPrediction+"[policy]\nuploads = 'images'\n"), 0o600))
	r.sshd.WAN.Delay(longTrip) // A link that slows down later is taken for a queue at first.
	t := r.session(ours, shaped).open(echoer)
	took := inTurn(3, func() time.Duration {
		paths := images()
		took := t.press("\x1b[200~"+strings.Join(paths, " ")+"\x1b[201~", filepath.Base(paths[len(paths)-1]))
		require.NotContains(r, string(t.shown), paths[0], "the files were not uploaded")
		return took
	}, r.whole(slices.Concat([]string{"sh", "-c", `tar -cf - "$@" 2>/dev/null | ssh -F "$0" wan 'tar -xf -'`, r.sshd.Config}, images())...))
	return []figure{tripsFigure("A drop of 50 files of 1 kB, until their paths show", took[0], "tar over ssh "+short(took[1]), 4, 2)}
}

func readOfLongHistory(r *rig) []figure {
	const length = 200_000
	script := r.printer(randomText(coloured, length+lines))
	we, they := r.workspace(ours, direct), r.workspace(peer, direct)
	for _, w := range []*workspace{we, they} {
		w.call("set-option", "-g", "history-limit", fmt.Sprint(length))
		w.fill("new-window", 1, script)
	}
	took := inTurn(100, we.cli("read", "%1", "--lines", "5"), they.timed("capture-pane", "-p", "-t", "%1", "-S", "-5"))
	return []figure{timeRatio("read --lines 5 of 200,000", took[0], "capture-pane on the host", took[1], atMost(10), atMost(1))}
}

// everyCommand compares each command on a usual team with the same on one of ten times the size.
func everyCommand(r *rig) (figures []figure) {
	const usual = 6
	r.run("git", "init", "-q", r.sshd.Home)
	r.run("git", "-C", r.sshd.Home, "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-q", "--allow-empty", "-m", "start")
	require.NoError(r, os.WriteFile(filepath.Join(r.sshd.Home, ".git/info/exclude"), []byte(".*\n"), 0o600))
	require.NoError(r, os.WriteFile(filepath.Join(r.sshd.Home, "notes"), randomText(plain, 1000), 0o600))
	team := func(panes int) *workspace {
		w := r.workspace(ours, direct)
		w.fill("new-window", panes-1, r.overflow(coloured)+`; printf '\033]7501;state=done\007'`)
		return w
	}
	small, large := team(usual), team(10*usual)
	compare := func(state string, commands ...[]string) {
		for _, words := range commands {
			took := inTurn(15, small.cli(words[0], words[1:]...), large.cli(words[0], words[1:]...))
			work := fmt.Sprintf("%s, %s, %d panes", words[0], state, 10*usual)
			figures = append(figures, timeRatio(work, took[1], side(fmt.Sprint(usual, " panes")), took[0], atMost(10), atMost(flat)))
		}
	}
	commands := [][]string{{"status"}, {"read", "%1"}, {"send", "%2", "x"}, {"wait", "%1", "--until", "done"}, {"audit"}, {"exec", "--", "true"}, {"diff"}}
	compare("attached", append(commands, []string{"forward"})...)
	for _, w := range []*workspace{small, large} {
		w.call("detach-client")
		r.until("the proxy has left", func() bool {
			return strings.Contains(r.run(r.binary, "status", filepath.Base(w.file), "--json"), `"detached"`)
		})
	}
	compare("detached", commands...)
	took := inTurn(15, r.resumeAmong(usual), r.resumeAmong(10*usual))
	work := fmt.Sprintf("resume, detached, %d panes", 10*usual)
	return append(figures, timeRatio(work, took[1], side(fmt.Sprint(usual, " panes")), took[0], atMost(10), atMost(flat)))
}

// resumeAmong is a trial of `resume` for a lead that was killed in a detached team of so many panes.
func (r *rig) resumeAmong(panes int) func() time.Duration {
	s := r.session(ours, direct)
	r.run(s.argv("exec cat", "--detach")...)
	tmux := func(args ...string) string {
		return r.run(slices.Concat([]string{r.binary, "tmux", filepath.Base(s.file), "--"}, args)...)
	}
	tmux(slices.Repeat([]string{"new-window", "-d", r.overflow(coloured) + "; exec cat", ";"}, panes-1)...)
	return func() time.Duration {
		tmux("run-shell", "-t", "%0", "kill -9 #{pane_pid}")
		r.until("the lead has ended", func() bool {
			return strings.TrimSpace(tmux("display-message", "-p", "-t", "%0", "#{pane_dead}")) == "1"
		})
		return s.cli("resume", "--detach")()
	}
}
