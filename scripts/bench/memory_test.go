package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// rest is what each side is given to return memory before that is read.
const rest = 5 * time.Second

// memoryUse is in MiB. Own is that of a side's processes, of which anonymous is what no file
// holds, so that the kernel cannot drop it. Viewer is that of the user's tmux.
type memoryUse struct {
	own, anonymous, viewer float64
	parts                  string
}

func wholeFootprint(r *rig) (figures []figure) {
	r.needProc()
	for _, c := range []struct {
		panes      int
		kind       string
		styles     []string
		reach, aim goal
	}{
		{manyPanes, "coloured", coloured, atMost(1.2), atMost(0.5)},
		{manyPanes, "plain", plain, atMost(1.2), atMost(0.5)},
		{6, "coloured", coloured, atMost(1.8), atMost(1)},
	} {
		script := r.overflow(c.styles)
		we := r.memoryOf(ours, c.panes, script)
		they := r.memoryOf(peer, c.panes, script)
		figures = append(figures, figure{
			work: fmt.Sprintf("Total of all processes, %d full panes, %s", c.panes, c.kind),
			ours: fmt.Sprintf("%.1f MiB: %s", we.own, we.parts), against: fmt.Sprintf("%.1f MiB: %s", they.own, they.parts),
			value: we.own / they.own, unit: times,
		}, figure{
			work: "Private, which is without the programs' files",
			ours: fmt.Sprintf("%.1f MiB", we.anonymous), against: fmt.Sprintf("%.1f MiB", they.anonymous),
			value: we.anonymous / they.anonymous, unit: times, reach: c.reach, aim: c.aim,
		}, figure{
			work: "Total, with the user's own tmux",
			ours: fmt.Sprintf("%.1f MiB", we.own+we.viewer), against: fmt.Sprintf("%.1f MiB", they.own+they.viewer),
			value: (we.own + we.viewer) / (they.own + they.viewer), unit: times,
		})
	}
	return figures
}

func (r *rig) memoryOf(s side, panes int, script string) memoryUse {
	w := r.workspace(s, direct)
	defer w.end()
	w.fill("new-window", panes, script)
	w.awaitHistories(panes)
	r.sleep(rest)
	// Light use brings back the pages of the program that a working team needs.
	w.call("send-keys", "-t", "%1", "x")
	w.call("list-panes", "-a")
	w.inViewer("send-keys", "x")
	r.sleep(time.Second)

	near := w.nearProcesses()
	client := r.proportional(near[0])
	bridges := r.proportional(near[1:]...)
	login := r.proportional(w.loginProcesses()...)
	server := r.proportional(w.serverProcesses()...)
	use := memoryUse{own: client + bridges + login + server, viewer: r.proportional(w.pids(w.inViewer("display-message", "-p", "#{pid}"))...)}
	use.anonymous = r.rollup("Pss_Anon", slices.Concat(near, w.loginProcesses(), w.serverProcesses()))
	use.parts = fmt.Sprintf("ssh %.1f, client %.1f, server %.1f", client, login, server)
	if s == ours {
		use.parts = fmt.Sprintf("proxy %.1f, bridges %.1f, link %.1f, daemon and keeper %.1f", client, bridges, login, server)
	}
	return use
}

// awaitHistories waits until the viewer has the history of so many panes, which follows their screens.
func (w *workspace) awaitHistories(panes int) {
	if w.side != ours {
		return
	}
	w.until("the viewer has every history", func() bool {
		w.sleep(idleStep)
		full := w.inViewer("list-panes", "-a", "-F", fmt.Sprintf("#{e|>=:#{history_size},%d}", history*3/4))
		return strings.Count(full, "1") == panes
	})
}
