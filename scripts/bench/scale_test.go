package bench

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

const (
	fewest, most = 20, 200
	// flat is the ratio up to which a cost counts as not growing. Longer ids and noise fit under it.
	flat = 1.2
	// quiet is the silence on the link after which a change, and the viewer's resizes, count as over.
	quiet = 300 * time.Millisecond
)

// largeWorkspace is a workspace of many full panes, with a meter on its link.
type largeWorkspace struct {
	*workspace
	link  *meter
	panes int
}

func scale(r *rig) (figures []figure) {
	r.needProc()
	for _, shape := range []struct{ name, command string }{{"a window each", "new-window"}, {"one window", "split-window"}} {
		gather := func(panes int) largeWorkspace {
			link := r.meter(r.sshd.Port)
			c := largeWorkspace{r.workspace(ours, link.route), link, panes}
			c.fill(shape.command, panes-1, r.overflow(plain))
			link.awaitQuiet(time.Second)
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

func growth(small, large largeWorkspace) []figure {
	small.sleep(rest)
	less, more := small.resident(), large.resident()
	memory := figure{
		work: "memory", ours: fmt.Sprintf("%.1f MiB", more), against: fmt.Sprintf("%.1f MiB", less),
		value: more / less, unit: times, reach: atMost(most / fewest),
	}
	timeOf := func(name string, rounds int, call func(largeWorkspace) time.Duration) figure {
		took := inTurn(rounds, func() time.Duration { return call(small) }, func() time.Duration { return call(large) })
		return figure{
			work: "time of a " + name, ours: short(took[1]), against: short(took[0]),
			value: float64(took[1]) / float64(took[0]), unit: times, reach: atMost(flat),
		}
	}
	bytesOf := func(name string, call func(largeWorkspace) time.Duration) figure {
		sent := []int64{small.sent(call), large.sent(call)}
		return figure{
			work: "bytes of a " + name, ours: fmt.Sprint(sent[1], " B"), against: fmt.Sprint(sent[0], " B"),
			value: float64(sent[1]) / float64(sent[0]), unit: times, reach: atMost(flat),
		}
	}
	return []figure{
		memory, timeOf("read", 300, largeWorkspace.read), timeOf("respawn", 100, largeWorkspace.respawn), timeOf("split", 15, largeWorkspace.split),
		bytesOf("new title", largeWorkspace.retitle), bytesOf("respawn", largeWorkspace.respawn), bytesOf("split", largeWorkspace.split),
		bytesOf("zoom", largeWorkspace.zoom),
	}
}

// sent takes the least of several rounds, since a heartbeat that falls into one only adds bytes.
func (c largeWorkspace) sent(change func(largeWorkspace) time.Duration) int64 {
	least := int64(math.MaxInt64)
	for range 4 {
		before := c.link.awaitQuiet(quiet)
		change(c)
		least = min(least, c.link.awaitQuiet(quiet)-before)
	}
	return least
}

// newest is the pane that a search in order would come to last.
func (c largeWorkspace) newest() string { return "%" + strconv.Itoa(c.panes-1) }

func (c largeWorkspace) read() time.Duration {
	return c.call("display-message", "-p", "-t", c.newest(), "#{window_id}").Took
}

func (c largeWorkspace) retitle() time.Duration {
	return c.call("select-pane", "-t", c.newest(), "-T", time.Now().Format("150405.000000")).Took
}

func (c largeWorkspace) respawn() time.Duration {
	return c.call("respawn-pane", "-k", "-t", c.newest(), "--", "cat", "-").Took
}

// zoom stands for a change to a window that is about one of its panes.
func (c largeWorkspace) zoom() time.Duration {
	return c.call("resize-pane", "-Z", "-t", c.newest()).Took
}

// split closes the new pane again, to keep the count. It lets the viewer finish each step, or the
// number of repaints would depend on a race.
func (c largeWorkspace) split() time.Duration {
	done := c.call("split-window", "-d", "-t", c.newest(), "-P", "-F", "#{pane_id}", "--", "cat", "-")
	c.shown(c.panes + 1)
	c.link.awaitQuiet(quiet)
	c.call("kill-pane", "-t", done.Output)
	c.shown(c.panes)
	c.link.awaitQuiet(quiet)
	return done.Took
}
