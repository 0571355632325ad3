package predict

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/screen"
)

const rtt = 300 * time.Millisecond

// rig is a terminal behind a predictor, and a plain one that gets only the output. Its clock is the test's.
type rig struct {
	Predictor
	terminal, plain *screen.Screen
	now             time.Time
	// sent is all that the terminal has got.
	sent []byte
}

func newRig(cols, rows int, painting string) *rig {
	r := &rig{terminal: screen.New(cols, rows, 0), plain: screen.New(cols, rows, 0), now: time.Unix(1e9, 0)}
	r.Start(cols, rows)
	r.output(painting)
	return r
}

func (r *rig) write(data []byte) {
	r.terminal.Write(data)
	r.sent = append(r.sent, data...)
}

func (r *rig) wait(d time.Duration) {
	r.now = r.now.Add(d)
	r.write(r.Expire(nil, r.now))
}

func (r *rig) press(keys string) {
	r.wait(time.Millisecond)
	r.write(r.Typed(nil, []byte(keys), r.now, rtt))
}

func (r *rig) output(text string) {
	r.plain.Write([]byte(text))
	r.write(r.Output(nil, []byte(text), r.now))
}

// echo presses keys, and a round trip later shows the output.
func (r *rig) echo(keys, output string) {
	r.press(keys)
	r.wait(rtt)
	r.output(output)
}

// row returns the cursor's row, with | at the cursor.
func (r *rig) row() string {
	l := readLine(r.terminal)
	return strings.TrimRight(string(l.before())+"|"+string(text(l.cells[l.x:])), " ")
}

// state returns all that can be told of a terminal, which it spoils.
func state(s *screen.Screen) string {
	s.Write([]byte("A\x1b8B\x1b[999;2HC")) // these show the pen and the saved cursor, and have every row painted
	var painting []byte
	s.Paint(0, func(chunk []byte, _ screen.Mark) { painting = append(painting, chunk...) })
	return string(painting)
}

func TestGuesses(t *testing.T) {
	const caret = "\x1b[7m \x1b[27m"
	for name, c := range map[string]struct{ painting, echo, keys, want string }{
		"characters":                {"$ ", "a", "bc d", "$ abc d|"},
		"wide and accented":         {"$ ", "a", "漢é", "$ a漢é|"},
		"Backspace":                 {"$ ", "a", "漢\x7f\x7fb", "$ b|"},
		"not into the prompt":       {"$ ", "a", "\x7f\x7f\x7f", "$ |"},
		"not past Enter":            {"$ ", "a", "b\rc", "$ ab|"},
		"not past an arrow":         {"$ ", "a", "b\x1bODc", "$ ab|"},
		"not past an emoji":         {"$ ", "a", "b👍c", "$ ab|"},
		"not a paste":               {"$ ", "a", "\x1b[200~b\x1b[201~", "$ a|"},
		"not to the last column":    {"$ ", "a", strings.Repeat("b", 30), "$ a" + strings.Repeat("b", 15) + "|"},
		"past the mouse and focus":  {"$ ", "a", "b\x1b[<35;2;2M\x1b[Ic", "$ abc|"},
		"not past a click":          {"$ ", "a", "b\x1b[<0;2;2Mc", "$ ab|"},
		"extended keys":             {"$ ", "a", "\x1b[27;2;66~\x1b[49:33;2u\x1b[49;1:3u\x1b[99u\x1b[99;5ud", "$ aB!c|"},
		"within a line":             {"$ o 漢\x1b[3G", "\x1b[@a", "bc", "$ abc|o 漢"},
		"Backspace within a line":   {"$ one\x1b[3G", "\x1b[@a", "\x7f", "$ |one"},
		"over a suggestion":         {"$ ", "a\x1b[2mbcde\x1b[m\x1b[4D", "bc", "$ abc|de"},
		"over half a wide one":      {"$ ", "a\x1b[2m漢字\x1b[m\x1b[4D", "b", "$ ab| 字"},
		"beside a right prompt":     {"$ \x1b[15G12:00\x1b[3G", "a", "bc", "$ abc|         12:00"},
		"on a coloured row":         {"\x1b7\x1b[44m\x1b[K$ \x1b]8;;http://a\a", "a", "bc", "$ abc|"},
		"not in insert mode":        {"$ \x1b[4h", "a", "b", "$ a|"},
		"not within a frame":        {"$ ", "a\x1b[?2026h", "b", "$ a|"},
		"not behind a joined emoji": {"👩\u200d💻 ", "a", "b", "👩 a|"},
		"Claude Code":               {"\x1b[?1049h\x1b[?25l\x1b[2H❯ " + caret + "\x1b[2;3H", "\x1b[H\r\x1b[2C\x1b[1Ba" + caret + "\x1b[4;1H\x1b[2;4H", "bc", "❯ abc|"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(20, 4, c.painting)
			r.echo("a", c.echo)
			r.press(c.keys)
			assert.Equal(t, c.want, r.row())
			r.wait(2*rtt + echoSlack)
			assert.Equal(t, state(r.plain), state(r.terminal), "a guess that was never echoed has left something behind")
		})
	}
}

func TestASuggestionThatComesAfterTheEchoIsOverwritten(t *testing.T) {
	r := newRig(20, 4, "$ ")
	r.echo("a", "a")
	r.output("\x1b[2mbcde\x1b[m\x1b[4D")
	r.press("bc")
	assert.Equal(t, "$ abc|de", r.row())
}

func TestARightGuessLooksLikeItsEcho(t *testing.T) {
	frame := func(text string) string { return "\r> \x1b[32m" + text + "\x1b[0;7m \x1b[m\x1b[K\b" }
	for keys, text := range map[string]string{"b漢": "ab漢", "bc\x7f": "ab", "\x7f": ""} {
		r := newRig(20, 4, "\x1b[?25l"+frame(""))
		r.echo("a", frame("a"))
		r.press(keys)
		r.plain.Write([]byte(frame(text)))
		assert.Equal(t, state(r.plain), state(r.terminal), "%q", keys)
	}
}

func TestGuessesStayWhileTheirEchoesArrive(t *testing.T) {
	r := newRig(20, 4, "\n$ ")
	r.echo("h", "h")
	r.press("ello")
	for _, output := range []string{"e", "\x1b7\x1b[Hspinner\x1b8", "l", "\r\x1b[K\n$ hel", "lo"} {
		r.output(output)
		assert.Equal(t, "$ hello|", r.row(), "after %q", output)
	}
	assert.Zero(t, r.Deadline())
	assert.Equal(t, state(r.plain), state(r.terminal))
}

func TestTypingThatNeverPausesIsCaughtUpWith(t *testing.T) {
	r := newRig(20, 4, "$ ")
	r.press("\r")
	r.press("abc")
	r.wait(rtt)
	r.output("\r\n$ ")
	r.output("a")
	r.output("b")
	assert.Equal(t, "$ abc|", r.row())
}

func TestAPasswordIsNotDrawn(t *testing.T) {
	for name, play := range map[string]func(*rig){
		"after Enter": func(r *rig) {
			r.echo("\r", "\r\nPassword: ")
		},
		"before Enter has had an effect": func(r *rig) { r.press("\r") },
		"that starts like the command's late echo": func(r *rig) {
			r.press("d\r")
			r.echo("d", "d")
		},
		"that starts like a late completion": func(r *rig) {
			r.press("\t\r")
			r.echo("d", "d")
		},
		"that starts like a completion behind other output": func(r *rig) {
			r.press("\x7f\t\r")
			r.wait(rtt)
			r.output("\r$ ")
			r.echo("d", "d")
		},
		"that starts like its prompt": func(r *rig) {
			r.press("\r")
			r.echo("P", "\r\n")
			r.output("P")
		},
		"with a letter of its prompt": func(r *rig) {
			r.echo("\r", "\r\n")
			r.echo("aP", "P")
		},
		"that starts with its mask": func(r *rig) {
			r.echo("\r", "\r\nPassword: ")
			r.echo("*", "*")
			r.echo("x", "x")
		},
		"at a prompt on the same line": func(r *rig) { r.output(" Password: ") },
		"at a prompt that goes away": func(r *rig) {
			r.output("\x1b[?1049h\x1b[HPIN: ")
			r.press("QQ")
			r.output("\x1b[?1049l")
		},
		"that was given up, when echo is back": func(r *rig) {
			r.output("\r\nPassword: ")
			r.wait(time.Second)
			r.press("s")
			r.press("QQ")
			r.echo("s", "s")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(40, 4, "$ ")
			r.echo("s", "s")
			r.press("u")
			assert.Equal(t, "$ su|", r.row())
			r.output("u")
			play(r)
			r.press("QQ")
			r.output("\a")
			assert.NotContains(t, string(r.sent), "Q")
			r.wait(forgetAfter)
			assert.Nil(t, r.keys, "it is still in memory")
		})
	}
}

func TestOnlyANewSizeStopsThePredictor(t *testing.T) {
	r := newRig(20, 4, "$ ")
	r.echo("a", "a")
	r.press("b")
	r.write(r.Resized(nil, 20, 4))
	assert.Equal(t, "$ ab|", r.row())
	r.write(r.Resized(nil, 30, 4))
	assert.Equal(t, "$ a|", r.row())
	assert.False(t, r.Started())
}
