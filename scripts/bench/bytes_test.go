package bench

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	echoer = "stty raw -echo; echo " + ready + "; exec cat"
	// slowLink is in bytes a second.
	slowLink = 1_000_000
)

var flooder = "yes " + strings.Repeat("y", 79)

func catFile(r *rig) []figure {
	text := randomText(plain, 600_000)
	script := fmt.Sprintf("echo %s; read -r go; %s; echo FINISHED; exec cat", ready, r.printer(text))
	want := bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	room := slices.Repeat([]byte{1}, 2*len(want)) // touched, so that no side pays for its pages
	cat := func(s side) func() time.Duration {
		return func() time.Duration {
			far := r.session(s, direct)
			t := far.open(script)
			defer t.close()
			defer far.end()
			t.shown = room
			took := t.press("\r", "FINISHED")
			require.True(r, s == peer || bytes.Contains(t.shown, want), "%s lost or changed bytes of the file", s)
			return took
		}
	}
	took := inTurn(5, cat(ours), cat(peer), cat(bare))
	work := fmt.Sprintf("cat of %d MB", len(text)/1e6)
	return []figure{
		timeRatio(work, took[0], peer, took[1], atMost(0.8), atMost(0.5)),
		timeRatio(work, took[0], bare, took[2], goal{}, goal{}),
	}
}

func keyEcho(r *rig) []figure {
	echo := func(s side) func() time.Duration {
		t := r.session(s, direct).open(echoer)
		t.watch(time.Second) // past what either side draws as it starts
		return func() time.Duration { return t.press("z", "z") }
	}
	took := inTurn(2000, echo(ours), echo(peer), echo(bare))
	return []figure{
		timeRatio("Key echo", took[0], peer, took[1], atMost(1.1), goal{}),
		timeRatio("Key echo", took[0], bare, took[2], goal{}, atMost(1)),
	}
}

func echoBesideFlood(r *rig) []figure {
	r.sshd.WAN.Limit(slowLink)
	idle, flooded := echoIdleThenFlooded(r, ours)
	peerIdle, peerFlooded := echoIdleThenFlooded(r, peer)
	return []figure{{
		work:    "Key echo beside a flood, p99 over idle",
		ours:    fmt.Sprintf("%s; idle %s", short(flooded), short(idle)),
		against: fmt.Sprintf("%s %s; idle %s", peer, short(peerFlooded), short(peerIdle)),
		value:   (flooded - idle).Seconds() * 1000, unit: millis, reach: atMost(100),
	}}
}

func echoIdleThenFlooded(r *rig, s side) (idle, flooded time.Duration) {
	gate := r.path("gate")
	flood := fmt.Sprintf("until test -e %s; do sleep 1; done; while :; do %s; done", quote(gate), r.printer(randomText(plain, 50_000)))
	flags, bridges := r.openerFlags()
	far := r.session(s, shaped)
	lead := r.terminal(far.argv("tmux split-window -d "+quote(flood)+"; "+echoer, flags...))
	defer lead.close()
	defer far.end()
	lead.await(ready)

	// The peer draws both panes on one terminal. Our second pane has its own, which must be read.
	var delivered byteCount
	if s == ours {
		var opened [][]string
		r.until("the second pane opens", func() bool { opened = bridges(); return opened != nil })
		second := r.terminal(opened[0])
		var reading sync.WaitGroup
		reading.Go(func() { _, _ = io.Copy(&delivered, second.pty) })
		defer reading.Wait()
		defer second.close()
	}

	// No key is used twice, so that a redraw of an old one is not taken for an echo.
	key := 'Ā'
	p99 := func() time.Duration {
		var samples []time.Duration
		for end := time.Now().Add(20 * time.Second); len(samples) < 200 && time.Now().Before(end); key++ {
			samples = append(samples, lead.press(string(key), string(key)))
			lead.watch(time.Duration(5+key%20) * time.Millisecond) // out of step with the link's packets
		}
		return percentile(samples, 99)
	}
	idle = p99()
	require.NoError(r, os.WriteFile(gate, nil, 0o600))
	lead.watch(4 * time.Second) // for the queues to fill
	start, before := time.Now(), delivered.Load()
	flooded = p99()
	if s == ours {
		rate := float64(delivered.Load()-before) / time.Since(start).Seconds()
		require.Greater(r, rate, slowLink/2.0, "the flood did not load the link")
	}
	return idle, flooded
}

type byteCount struct{ atomic.Int64 }

func (c *byteCount) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

func interruptFlood(r *rig) []figure {
	interrupt := func(s side) func() time.Duration {
		return func() time.Duration {
			far := r.session(s, direct)
			t := far.open(fmt.Sprintf("trap 'echo QUIET; exec cat' INT; echo %s; read -r go; %s", ready, flooder))
			defer t.close()
			defer far.end()
			t.rate = 200_000
			t.press("\r", "yyy")
			t.watch(2 * time.Second)
			return t.press("\x03", "QUIET")
		}
	}
	took := inTurn(3, interrupt(ours), interrupt(bare), interrupt(peer))
	return []figure{
		timeRatio("Ctrl-C to quiet", took[0], bare, took[1], atMost(0.15), atMost(0.05)),
		timeRatio("Ctrl-C to quiet", took[0], peer, took[2], goal{}, goal{}),
	}
}

func connect(r *rig) []figure {
	const script = "echo " + ready + "; exec cat"
	timed := func(far *session, script string) time.Duration {
		t := far.open(script)
		defer t.close()
		return time.Since(t.started)
	}
	create := func(s side) func() time.Duration {
		return func() time.Duration {
			far := r.session(s, direct)
			defer far.end()
			return timed(far, script)
		}
	}
	attach := func(s side) func() time.Duration {
		far := r.session(s, direct)
		timed(far, script) // this also uploads the host binary
		return func() time.Duration { return timed(far, "") }
	}
	took := inTurn(15, create(ours), create(peer), attach(ours), attach(peer))
	return []figure{
		timeRatio("Connecting, new workspace", took[0], peer, took[1], atMost(1.1), atMost(0.9)),
		timeRatio("Connecting, running workspace", took[2], peer, took[3], atMost(1.1), atMost(0.9)),
	}
}
