package bench

import (
	"fmt"
	"strconv"
	"time"
)

const (
	fewest, most = 20, 200
	// flat is the ratio up to which a cost counts as not growing. Longer ids and noise fit under it.
	flat = 1.2
)

// crowd is a workspace of many full panes, with a meter on its link.
type crowd struct {
	*workspace
	link  *meter
	panes int
}

func scale(r *rig) (figures []figure) {
	r.needProc()
	for _, shape := range []struct{ name, command string }{{"a window each", "new-window"}, {"one window", "split-window"}} {
		gather := func(panes int) crowd {
			link := r.meter()
			c := crowd{r.workspace(ours, link.route), link, panes}
			c.fill(shape.command, panes-1, r.overflow(plain))
			link.settle(time.Second)
			return c
		}
		small, large := gather(fewest), gather(most)
		for _, f := range growth(small, large) {
			f.work = fmt.Sprintf("%d panes, %s: %s", most, shape.name, f.work)
			f.against = fmt.Sprintf("%d panes %s", fewest, f.against)
			figures = append(figures, f)
		}
		small.end()
		large.end()
	}
	return figures
}

func growth(small, large crowd) []figure {
	small.sleep(rest)
	less, more := small.resident(), large.resident()
	memory := figure{
		work: "memory", ours: fmt.Sprintf("%.1f MiB", more), against: fmt.Sprintf("%.1f MiB", less),
		value: more / less, unit: times, reach: atMost(most / fewest),
	}
	timeOf := func(name string, call func(crowd) time.Duration) figure {
		took := inTurn(50, func() time.Duration { return call(small) }, func() time.Duration { return call(large) })
		return figure{
			work: "time of a " + name, ours: short(took[1]), against: short(took[0]),
			value: float64(took[1]) / float64(took[0]), unit: times, reach: atMost(flat),
		}
	}
	bytesOf := func(name string, call func(crowd) time.Duration) figure {
		// The median leaves out the rounds into which a heartbeat falls.
		sent := inTurn(7, func() int64 { return small.sent(call) }, func() int64 { return large.sent(call) })
		return figure{
			work: "bytes of a " + name, ours: fmt.Sprint(sent[1], " B"), against: fmt.Sprint(sent[0], " B"),
			value: float64(sent[1]) / float64(sent[0]), unit: times, reach: atMost(flat),
		}
	}
	return []figure{
		memory, timeOf("read", crowd.read), timeOf("respawn", crowd.respawn), timeOf("split", crowd.split),
		bytesOf("new title", crowd.retitle), bytesOf("respawn", crowd.respawn), bytesOf("split", crowd.split),
		bytesOf("zoom", crowd.zoom),
	}
}

func (c crowd) sent(change func(crowd) time.Duration) int64 {
	const quiet = 150 * time.Millisecond
	before := c.link.settle(quiet)
	change(c)
	return c.link.settle(quiet) - before
}

// newest is the pane that a search in order would come to last.
func (c crowd) newest() string { return "%" + strconv.Itoa(c.panes-1) }

func (c crowd) read() time.Duration {
	return c.call("display-message", "-p", "-t", c.newest(), "#{window_id}").Took
}

func (c crowd) retitle() time.Duration {
	return c.call("select-pane", "-t", c.newest(), "-T", time.Now().Format("150405.000000")).Took
}

func (c crowd) respawn() time.Duration {
	return c.call("respawn-pane", "-k", "-t", c.newest(), "--", "cat", "-").Took
}

// zoom stands for a change to a window that is about one of its panes.
func (c crowd) zoom() time.Duration { return c.call("resize-pane", "-Z", "-t", c.newest()).Took }

// split closes the new pane again, to keep the count. It lets the viewer follow each step, or the
// two would cancel out before the link heard of either.
func (c crowd) split() time.Duration {
	done := c.call("split-window", "-d", "-t", c.newest(), "-P", "-F", "#{pane_id}", "--", "cat", "-")
	c.shown(c.panes + 1)
	c.call("kill-pane", "-t", done.Output)
	c.shown(c.panes)
	return done.Took
}
