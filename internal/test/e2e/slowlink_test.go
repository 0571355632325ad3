package e2e

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func counted(from, to int) string {
	var numbers []string
	for n := from; n <= to; n++ {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return strings.Join(numbers, "\n")
}

func (r *rig) withHistory(pane string) string {
	return r.viewer("capture-pane", "-p", "-S", "-", "-t", pane)
}

func TestAWindowOutOfViewRunsAheadOfTheLink(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\nclipboard = 'write'")
	w := r.open("w", "wan")
	// At the link's pace these random bytes would take an hour.
	const flood = `head -c 30000000 /dev/urandom | base64`
	id := w.tmux("new-window", "-d", "-P", "-F", "#{pane_id}",
		`echo waiting; read -r go; `+flood+`; printf '\a\033]52;c;Y29waWVk\a'; `+flood+`; seq 500; exec cat`)
	local := w.showing("waiting")
	w.far.WAN.Delay(50 * time.Millisecond)
	w.far.WAN.Limit(20_000)
	w.tmux("send-keys", "-t", id, "Enter")
	w.until("the program has finished", func() bool { return strings.Contains(w.tmux("capture-pane", "-p", "-t", id), "499\n500") })

	w.far.WAN.Limit(0)
	w.until("the local pane catches up", func() bool { return strings.Contains(w.withHistory(local), counted(1, 500)) })
	assert.Equal(t, "1", w.viewer("display-message", "-p", "-t", local, "#{window_bell_flag}"))
	w.until("the clipboard write", func() bool { return w.viewer("show-buffer") == "copied" })
}

func TestAPaneInViewLosesNothingBesideFloodsOutOfView(t *testing.T) {
	const lines = 40_000
	r := newRig(t)
	r.viewer("set-option", "-g", "history-limit", "50000")
	w := r.open("w", "wan")
	w.far.WAN.Delay(30 * time.Millisecond)
	w.far.WAN.Limit(100_000)
	for range 2 {
		w.tmux("new-window", "-d", `while head -c 100000 /dev/urandom | base64; do sleep 0.2; done`)
	}
	w.panesAre(3)
	w.tmux("send-keys", "-t", "%0", "clear; seq "+strconv.Itoa(lines)+"; echo fini''shed", "Enter")
	w.showing("finished")
	assert.True(t, strings.Contains(w.withHistory(w.lead), counted(1, lines)), "lines are missing")
}

func TestHistoryFollowsTheScreensOnceAndInOrder(t *testing.T) {
	w := newRig(t).open("w", "wan")
	w.detach()
	for range 3 {
		id := w.tmux("new-window", "-d", "-P", "-F", "#{pane_id}", "seq -f 'line %070g' 1500; exec cat")
		w.until("it is full", func() bool { return strings.Contains(w.tmux("capture-pane", "-p", "-t", id), "01500") })
	}
	w.far.WAN.Delay(30 * time.Millisecond)
	w.far.WAN.Limit(100_000)
	w.attach()
	w.panesAre(4)
	want := w.tmux("capture-pane", "-p", "-S", "-", "-t", "%1")
	for _, local := range w.viewerPanes()[1:] {
		w.until("the whole history", func() bool { return w.withHistory(local) == want })
	}
}
