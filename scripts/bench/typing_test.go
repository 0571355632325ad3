package bench

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"os"
	"time"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/screen"
	"tethermux/internal/test/mockapi"
	"tethermux/internal/test/testrig"
)

const (
	typingTrip = 300 * time.Millisecond
	typedText  = "zebra-crossing-the-road-at-noon"
	// firstWord is not timed: nobody guesses on a line before its first echo.
	firstWord = len("zebra-")
)

// prompt is a far program to type at, and what it shows once it is ready.
type prompt struct {
	work   string
	script func() string
	shows  string
}

func typingAtAShell(r *rig) []figure {
	script := func() string { return "PS1='" + ready + " ' exec " + quote(testrig.Tool(r, "bash")) + " --norc" }
	return typing(r, prompt{"A typed character showing, at a shell", script, ready})
}

func typingToClaude(r *rig) []figure {
	program := os.Getenv("TETHERMUX_TEST_CLAUDE")
	require.NotEmpty(r, program, "run this with `make bench`")
	api := httptest.NewServer(mockapi.Handler(mockapi.Team("echo")))
	r.Cleanup(api.Close)
	script := func() string { return r.claudeLead(program, api.URL) }
	return typing(r, prompt{"A typed character showing, in Claude Code", script, "for shortcuts"})
}

func typing(r *rig, p prompt) []figure {
	require.NoError(r, os.Remove(r.config))
	overSSH := func(s side) time.Duration {
		r.sshd.WAN.Delay(0) // for the upload of the host binary
		far := r.session(s, shaped)
		t := r.terminal(far.argv(p.script(), "--viewer", "none"))
		defer t.close()
		defer far.end()
		return t.timeTyping(p.shows, func() { r.sshd.WAN.Delay(typingTrip) })
	}
	took := overSSH(ours)
	against := func(other side, theirs time.Duration, reach, aim goal) figure {
		return figure{
			work: p.work, ours: short(took), against: fmt.Sprint(other, " ", short(theirs)),
			value: float64(took) / float64(typingTrip), unit: "%.3f round trips", reach: reach, aim: aim,
		}
	}
	figures := []figure{against(peer, overSSH(peer), atMost(0.2), atMost(0.05))}
	if t := r.mosh(p.script(), typingTrip); t != nil {
		figures = append(figures, against("mosh", t.timeTyping(p.shows, func() {}), goal{}, goal{}))
	}
	return figures
}

// timeTyping returns the median time until a key is on the screen. It calls slowDown once the prompt shows.
func (t *terminal) timeTyping(prompt string, slowDown func()) time.Duration {
	shown := screen.New(columns, lines, 0)
	await := func(text string) {
		for {
			shown.Write(t.shown)
			t.shown = t.shown[:0]
			if bytes.Contains(shown.Capture(screen.CaptureOptions{End: lines}), []byte(text)) {
				return
			}
			require.NoError(t.rig, t.pty.SetReadDeadline(time.Now().Add(waitTimeout)))
			n, err := t.pty.Read(t.shown[:cap(t.shown)])
			require.NoError(t.rig, err, "waiting for %q on:\n%s", text, shown.Capture(screen.CaptureOptions{End: lines}))
			t.shown = t.shown[:n]
		}
	}
	t.shown = make([]byte, 0, 64<<10)
	await(prompt)
	slowDown()
	t.watch(7 * time.Second) // for each side to measure the link
	var samples []time.Duration
	for n := range typedText {
		start := time.Now()
		_, err := t.pty.WriteString(typedText[n : n+1])
		require.NoError(t.rig, err)
		await(typedText[:n+1])
		samples = append(samples, time.Since(start))
		t.watch(100 * time.Millisecond)
	}
	return percentile(samples[firstWord:], 50)
}
