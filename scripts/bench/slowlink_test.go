package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// megabit is in bytes a second.
const megabit = 125_000

// shape sets the round trip and the rate of the shaped route. Zero is no delay, and no limit.
func (r *rig) shape(rtt time.Duration, rate int) {
	r.sshd.WAN.Delay(rtt)
	r.sshd.WAN.Limit(rate)
}

// user attaches a terminal to the workspace's viewer, which then has someone looking at it.
func (w *workspace) user() *terminal {
	return w.terminal([]string{w.tmux, "-u", "-S", w.viewer, "attach"})
}

func unseenOutput(r *rig) []figure {
	text := randomText(plain, 62_500)
	printer := r.printer(text)
	run := func(s side) func() time.Duration {
		return func() time.Duration {
			r.shape(0, 0)
			w := r.workspace(s, shaped)
			defer w.end()
			user := w.user()
			defer user.close()
			r.shape(100*time.Millisecond, megabit)
			done := r.path("done")
			id := w.call("new-window", "-d", "-P", "-F", "#{pane_id}", fmt.Sprintf("read -r go; %s; echo FINISHED; : >%s; exec cat", printer, quote(done))).Output
			user.watch(2 * time.Second) // for the window to be shown
			w.call("send-keys", "-t", id, "Enter")
			start := time.Now()
			for _, err := os.Stat(done); err != nil; _, err = os.Stat(done) {
				require.Less(r, time.Since(start), waitTimeout, "%s: the program hangs", s)
				user.watch(2 * time.Millisecond)
			}
			took := time.Since(start)
			w.call("select-window", "-t", id)
			user.await("FINISHED")
			return took
		}
	}
	took := inTurn(3, run(ours), run(peer))
	return []figure{timeRatio(fmt.Sprintf("%d MB in a window out of view, 1 Mbit/s", len(text)/1e6), took[0], peer, took[1], atMost(3), atMost(1))}
}

func echoBesideUnseen(r *rig) []figure {
	printer := r.printer(randomText(plain, 1500))
	echo := func(s side) time.Duration {
		r.shape(150*time.Millisecond, megabit)
		w := r.workspace(s, shaped)
		defer w.end()
		user := w.user()
		defer user.close()
		// The answer is not the key, so that it cannot have been predicted.
		w.call("split-window", `stty raw -echo; echo `+ready+`; n=0; while dd bs=1 count=1 >/dev/null 2>&1; do printf '\r\n<%d>' $((n += 1)); done`)
		user.await(ready)
		for range 5 {
			w.call("new-window", "-d", fmt.Sprintf("while %s; do sleep 0.2; done", printer))
		}
		user.watch(5 * time.Second) // for the queues to fill
		var samples []time.Duration
		for n := 1; n <= 40; n++ {
			samples = append(samples, user.press("\r", fmt.Sprintf("<%d>", n)))
			user.watch(time.Duration(50+n*7%100) * time.Millisecond) // out of step with the link's packets
		}
		return percentile(samples, 50)
	}
	return []figure{timeRatio("Key echo beside five busy windows out of view", echo(ours), peer, echo(peer), atMost(2), atMost(1))}
}

func returnToFullPanes(r *rig) []figure {
	script := r.ownOverflow(coloured) + "; echo FINISHED"
	// back returns when so many screens are right, and when as many histories are whole.
	back := func(s side, screens, histories int) (right, whole time.Duration) {
		r.shape(0, 0)
		w := r.workspace(s, shaped)
		defer w.end()
		w.fill("new-window", manyPanes, script)
		if s == peer {
			w.call("next-window")
		}
		w.inViewer("new-session", "-d", "-s", "keep", "cat")
		w.inViewer("kill-session", "-a", "-t", "keep")
		r.sleep(rest) // for the command to end

		r.shape(80*time.Millisecond, slowLink)
		start := time.Now()
		w.inViewer("new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(lines), quote(w.argv("", "--viewer", "tmux")...)+"; exec cat")
		await := func(what string, panes int, test string) time.Duration {
			r.until(what, func() bool {
				r.sleep(50 * time.Millisecond)
				return strings.Count(w.inViewer("list-panes", "-a", "-F", "#{?"+test+",yes,}"), "yes") >= panes
			})
			return time.Since(start)
		}
		right = await("every screen is right", screens, "#{C:FINISHED}")
		return right, await("every history is whole", histories, fmt.Sprintf("#{e|>=:#{history_size},%d}", history*9/10))
	}
	right, whole := back(ours, manyPanes, manyPanes)
	one, _ := back(peer, 1, 0)
	return []figure{{
		work: fmt.Sprintf("Return to %d full panes, 1 MB/s", manyPanes),
		ours: fmt.Sprintf("screens %s; history %s", short(right), short(whole)), against: fmt.Sprintf("%s %s for one screen", peer, short(one)),
		value: right.Seconds(), unit: seconds, reach: atMost(5), aim: atMost(2),
	}}
}
