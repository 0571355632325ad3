package view

import "time"

const (
	minWindow = 16 << 10
	maxWindow = 2 << 20
	// queueDelay is how long bytes may wait, beyond the link's own delay. A Ctrl-C shows about that much later.
	queueDelay = 25 * time.Millisecond
	// minRate is what a pane gets at once on a long link, in bytes a second.
	minRate   = 256 << 10
	minSample = 10 * time.Millisecond
	// keepAliveAfter is well within the second after which the host leaves a slow viewer behind.
	keepAliveAfter = 200 * time.Millisecond
)

// window decides how many bytes the host may send: enough to keep the terminal
// busy, and so few that nothing queues up in front of a key's echo.
type window struct {
	size int
	// credit is what the host may still send; it is negative after an overdraft.
	credit int

	granted, sampled time.Time
	taken            int
}

func minCredit(rtt time.Duration) int {
	return min(minWindow+int(rtt.Seconds()*minRate), maxWindow)
}

func newWindow(now time.Time, rtt time.Duration) window {
	return window{size: minCredit(rtt), credit: minCredit(rtt), granted: now, sampled: now}
}

// took notes that the terminal has taken n bytes and has yet to take waiting. It returns the credit to send.
func (w *window) took(n, waiting int, now time.Time, rtt time.Duration) int {
	w.taken += n
	if elapsed := now.Sub(w.sampled); elapsed >= max(rtt, minSample) {
		wanted := float64(w.taken) * (1.5*rtt.Seconds() + queueDelay.Seconds()) / elapsed.Seconds()
		w.size = max(minCredit(rtt), int(min(wanted, 4*float64(w.size), maxWindow)))
		w.taken, w.sampled = 0, now
	}
	grant := w.size - w.credit - waiting
	if grant < w.size/4 {
		if n == 0 || w.credit > 0 || now.Sub(w.granted) < keepAliveAfter {
			return 0
		}
		grant = max(grant, 1) // A byte of credit tells the host that a slow terminal is still reading.
	}
	w.credit += grant
	w.granted = now
	return grant
}
