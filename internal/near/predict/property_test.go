package predict

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/internal/shared/screen"
)

// shell is a line editor that asks for a password after a line that ends in "!".
type shell struct {
	// redraws is set if it draws the whole line and its own cursor for each key.
	redraws bool
	mask    string
	line    []rune
	hiding  bool
}

// answer returns the output for a key, in the pieces in which it may arrive.
func (s *shell) answer(key rune) []string {
	switch {
	case key == '\r':
		s.hiding = !s.hiding && strings.HasSuffix(string(s.line), "!")
		s.line = nil
		if s.hiding {
			return []string{"\r\n", "Pass", "word: "}
		}
		return []string{"\r\n", "$ "}
	case s.hiding:
		return []string{s.mask}
	case key == '\t':
		key = 'a'
	case key == 0x7f && len(s.line) == 0:
		return []string{"\a"}
	}
	echo := string(key)
	if key == 0x7f {
		echo = strings.Repeat("\b \b", screen.RuneWidth(s.line[len(s.line)-1]))
		s.line = s.line[:len(s.line)-1]
	} else {
		s.line = append(s.line, key)
	}
	if s.redraws {
		return []string{"\x1b[?25l\r$ ", string(s.line) + "\x1b[7m \x1b[m\x1b[K\b"}
	}
	return []string{echo}
}

// noise is what other programs draw meanwhile.
var noise = []string{
	"\x1b7\x1b[Hjob done\x1b8", "\r\n", "漢字", "e\u0301", "\x1b[41m", "\x1b[m", "\x1b[K", "\x1b[2P", "\x1b[2@", "\x1b[3D", "\x1b[A", "\x1bM",
	"\x1b[4h", "\x1b[4l", "\x1b(0", "\x1b(B", "\x1b[?2026h", "\x1b[?2026l", "\x1b[?1049h", "\x1b[?1049l", "\x1b[?7l", "\x1b[?7h",
	"\x1b]8;;http://a\a", "\x1b]8;;\a", "\x1b[2;3r\x1b[?6h", "\x1b[r\x1b[?6l",
}

// delayed is a link that keeps order.
type delayed struct {
	*rig
	due    []time.Time
	pieces []string
}

func (d *delayed) send(delay time.Duration, pieces ...string) {
	for _, piece := range pieces {
		d.due = append(d.due, d.now.Add(delay))
		d.pieces = append(d.pieces, piece)
	}
}

func (d *delayed) pass(duration time.Duration) {
	end := d.now.Add(duration)
	for len(d.due) > 0 && !d.due[0].After(end) {
		d.wait(max(d.due[0].Sub(d.now), 0))
		d.output(d.pieces[0])
		d.due, d.pieces = d.due[1:], d.pieces[1:]
	}
	d.wait(end.Sub(d.now))
}

// resize ends in a painting, which would hide any damage, so it first compares the terminals.
func (d *delayed) resize(t *rapid.T, cols, rows int) {
	d.write(d.Stop(nil))
	require.Equal(t, state(d.plain), state(d.terminal))
	d.plain.Resize(cols, rows)
	var painting []byte
	d.plain.Paint(0, func(chunk []byte, _ screen.Mark) { painting = append(painting, chunk...) })
	d.terminal = screen.New(cols, rows, 0)
	d.plain = screen.New(cols, rows, 0)
	d.Start(cols, rows)
	d.output(string(painting))
}

func TestTheScreenSettlesAndNoPasswordIsDrawn(t *testing.T) {
	keysOf := func(alphabet string, most int) *rapid.Generator[[]rune] {
		return rapid.SliceOfN(rapid.SampledFrom([]rune(alphabet)), 0, most)
	}
	pauses := rapid.SampledFrom([]time.Duration{0, 40 * time.Millisecond, 150 * time.Millisecond, rtt, 2 * time.Second})
	delays := rapid.SampledFrom([]time.Duration{rtt, rtt, rtt, rtt, rtt + 50*time.Millisecond, 3 * rtt})
	guessed := 0
	rapid.Check(t, func(t *rapid.T) {
		far := shell{redraws: rapid.Bool().Draw(t, "redraws"), mask: rapid.SampledFrom([]string{"", "*", "x"}).Draw(t, "mask")}
		link := delayed{rig: newRig(rapid.IntRange(4, 40).Draw(t, "cols"), 4, "$ ")}
		for range rapid.IntRange(1, 6).Draw(t, "lines") {
			keys := keysOf("abcdé漢 \x7f\t", 24).Draw(t, "command")
			if rapid.Bool().Draw(t, "asks") {
				// The password shares letters with the commands, and only it has a Q.
				keys = slices.Concat(keys, []rune("!\r"), keysOf("abx*Q", 6).Draw(t, "password"), []rune("Q"))
			}
			for _, key := range append(keys, '\r') {
				link.press(string(key))
				if link.drawn != nil {
					guessed++
				}
				link.send(delays.Draw(t, "delay"), far.answer(key)...)
				link.pass(pauses.Draw(t, "pause"))
				switch rapid.IntRange(0, 40).Draw(t, "event") {
				case 10, 11, 12, 13:
					link.output(rapid.SampledFrom(noise).Draw(t, "noise"))
				case 14:
					link.resize(t, rapid.IntRange(4, 40).Draw(t, "cols"), rapid.IntRange(2, 6).Draw(t, "rows"))
				case 15:
					link.write(link.Withdraw(nil)) // the link is lost
				}
			}
		}
		link.pass(forgetAfter)
		require.NotContains(t, string(link.sent), "Q")
		require.Equal(t, state(link.plain), state(link.terminal))
	})
	assert.Positive(t, guessed, "nothing was ever guessed, so nothing was tested")
}
