package bench

import (
	"fmt"
	"time"
)

// bytesOfHiddenPane counts a link's bytes until a local pane has all of a text, which one window prints in view and one out of view.
func bytesOfHiddenPane(r *rig) []figure {
	const length = 600
	printer := r.printer(randomText(coloured, length))
	sent := func(inView bool) int64 {
		r.shape(0, 0)
		link := r.meter(r.sshd.WAN.Port)
		w := r.workspace(ours, link.route)
		defer w.end()
		user := w.user()
		defer user.close()
		id := w.call("new-window", "-d", "-P", "-F", "#{pane_id}", "read -r go; "+printer+"; exec cat").Output
		w.shown(2)
		if inView {
			w.call("select-window", "-t", id)
		}
		r.shape(100*time.Millisecond, megabit/2)
		user.watch(2 * time.Second) // The window is painted meanwhile.
		before := link.Load()
		w.call("send-keys", "-t", id, "Enter")
		r.until("the local pane has the history", func() bool {
			user.watch(idleStep)
			return w.inViewer("list-panes", "-a", "-f", fmt.Sprintf("#{e|>=:#{history_size},%d}", length-lines), "-F", "x") != ""
		})
		user.watch(2 * time.Second) // The last screen may follow the history.
		return link.Load() - before
	}
	hidden, seen := sent(false), sent(true)
	return []figure{{
		work: "Link bytes of a hidden, coloured pane", ours: fmt.Sprint(hidden>>10, " KiB"), against: fmt.Sprint("in view ", seen>>10, " KiB"),
		value: float64(hidden) / float64(seen), unit: times, reach: atMost(2), aim: atMost(1),
	}}
}
