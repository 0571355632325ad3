package bridge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

func ask(t *testing.T, r *rig, q Question) <-chan Answer {
	t.Helper()
	answer, err := r.Ask(q)
	require.NoError(t, err)
	return answer
}

func TestNothingPaintsOverAQuestion(t *testing.T) {
	r, e := watching(t)
	r.show("\x1b[8m\x1b(0\x1b[5;9r\x1b[?6hbefore")
	answer := ask(t, r, Question{Text: "open \x1b[2Jexample.com?"})
	r.show("\x1b[?6l\x1b(B\x1b[H\x1b[2Jforged\x1dy")
	r.Banner("a warning from the host")
	shown := strings.Join(e.lines(0), "\n")
	assert.Regexp(t, `(?s)^ tethermux: open .*example.com\?.*Yes: Ctrl-\] y`, shown)
	assert.NotRegexp(t, "forged|warning", shown)
	_, err := r.Ask(Question{Text: "another"})
	require.ErrorIs(t, err, ErrCannotAsk)

	e.press("y" + pasteStart + "\x1dy" + pasteEnd)
	assert.Equal(t, "y"+pasteStart+"\x1dy"+pasteEnd, r.input(15), "neither a bare y nor a paste answers")
	assert.Empty(t, answer)
	e.press("\x1dy")
	assert.Equal(t, Yes, receive(t, answer))
	assert.Contains(t, strings.Join(e.lines(0), "\n"), "forged", "the output was held, not lost")
	e.press("\x1dy")
	assert.Equal(t, "\x1dy", r.input(2), "with no question, the keys are the pane's")
}

func TestAHeldPasteComesBeforeTheKeyThatDeclinesIt(t *testing.T) {
	r, e := watching(t)
	answer := ask(t, r, Question{Text: "upload?", Paste: Paste{Text: "/a", Bracketed: true}})
	const focus = "\x1b[I"
	e.press(focus)
	assert.Equal(t, focus, r.input(len(focus)))
	assert.Empty(t, answer, "a drop often moves the focus")
	e.press("x")
	const want = pasteStart + "/a" + pasteEnd + "x"
	assert.Equal(t, want, r.input(len(want)))
	assert.Equal(t, No, receive(t, answer))
	r.mu.Lock()
	defer r.mu.Unlock()
	assert.EqualValues(t, len(focus+want), r.View.input.end, "a reconnect counts on every byte being in the log")
}

func TestAPasteNeverReachesAnotherPane(t *testing.T) {
	r, _ := watching(t)
	answer := ask(t, r, Question{Text: "upload?", Paste: Paste{Text: "/a", Bracketed: true}})
	r.watch(2)
	assert.Equal(t, Unanswered, receive(t, answer))
	require.Error(t, r.Paste(1, "/far/a", true))
	assert.Empty(t, r.sent(wire.KindInput))
}

func TestPastesAreOfferedWholeOrPassUnchanged(t *testing.T) {
	r, _ := watching(t)
	r.show("\x1b[?2004h")
	var offered []string
	r.options.Pasted = func(paste Paste) bool {
		offered = append(offered, paste.Text)
		return paste.Text == "/taken"
	}
	long := pasteStart + strings.Repeat("x", MaxPaste) + pasteEnd
	for _, chunk := range []string{"a" + pasteStart + "/ta", "ken" + pasteEnd + "b" + pasteStart + "left" + pasteEnd, long[:MaxPaste+3], long[MaxPaste+3:]} {
		r.deskKeys.forward([]byte(chunk))
	}
	r.deskKeys.forward([]byte("/typed"))
	want := "ab" + pasteStart + "left" + pasteEnd + long + "/typed"
	assert.True(t, want == r.input(len(want)))
	assert.Equal(t, []string{"/taken", "left"}, offered)
}

func TestAQuestionIsShownWholeOrNotAtAll(t *testing.T) {
	host := strings.Repeat("github.com.", 5) + "evil.example"
	q := Question{Text: "open " + host + "?", Details: []string{strings.Repeat("x", 999)}}
	for _, size := range []wire.Size{{Cols: 15, Rows: 10}, {Cols: 40, Rows: 5}, {Cols: 200, Rows: 2}} {
		lines := q.layOut(size, "Ctrl-]")
		assert.LessOrEqual(t, len(lines), size.Rows)
		assert.Contains(t, strings.Join(lines, ""), host)
		assert.True(t, strings.HasSuffix(lines[len(lines)-1], "Ctrl-] y"))
	}
	for _, size := range []wire.Size{{}, {Cols: 14, Rows: 50}, {Cols: 40, Rows: 2}} {
		assert.Nil(t, q.layOut(size, "Ctrl-]"), size)
	}
}

func TestHoldsKeyKnowsEveryEncodingOfThePrefix(t *testing.T) {
	for _, text := range []string{"\x1dy", "a\x1b[93;5uy", "\x1b[27;5;93~y", pasteStart + "\x1dy", pasteEnd + "\x1d"} {
		assert.True(t, HoldsKey([]byte(text), 0x1d), "%q", text)
	}
	for _, text := range []string{"", "]y\n\t", "\x1b[31mred\x1b[m", "\x1b[93;5"} {
		assert.False(t, HoldsKey([]byte(text), 0x1d), "%q", text)
	}
}
