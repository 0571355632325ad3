package view

import (
	"strings"
	"testing"
	"time"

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

	r.age()
	e.press("\x1dy")
	assert.Equal(t, Yes, receive(t, answer))
	assert.Contains(t, strings.Join(e.lines(0), "\n"), "forged", "the output was held, not lost")
	e.press("\x1dy")
	assert.Equal(t, "\x1dy", r.input(2), "with no question, the keys are the pane's")
}

// age makes the open question old enough for a yes.
func (r *rig) age() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.question.asked = r.question.asked.Add(-ReadingTime)
}

func TestOnlyATypedYesCounts(t *testing.T) {
	r, e := watching(t)
	r.options.Pasted = func(Paste) bool { return false }
	answer := ask(t, r, Question{Text: "open?"})
	_, sent := e.drawn()
	assert.Contains(t, sent, markPastes)
	r.age()
	for input, want := range map[string]string{
		"y": "y", "text \x1dy": "text \x1dy", "\x1dy text": "\x1dy text",
		pasteStart + "\x1dy" + pasteEnd:       "\x1dy",
		pasteStart + "a" + pasteEnd + "\x1dy": "a\x1dy",
	} {
		r.reader.read([]byte(input))
		assert.Equal(t, want, r.input(len(want)), "the program did not ask for marks")
		assert.Empty(t, answer, "%q", input)
	}
	r.reader.read([]byte("\x1d"))
	r.reader.read([]byte("y"))
	assert.Equal(t, Yes, receive(t, answer))
	_, sent = e.drawn()
	assert.Contains(t, sent, unmarkPastes)
}

func TestAnEarlyYesDoesNothing(t *testing.T) {
	r, _ := watching(t)
	answer := ask(t, r, Question{Text: "open?"})
	r.question.asked = time.Now().Add(time.Hour) // however slowly the test runs
	r.reader.read([]byte("\x1dy"))
	assert.Empty(t, answer)
	r.reader.read([]byte("\x1dq"))
	assert.Equal(t, No, receive(t, answer))
	r.reader.read([]byte("x"))
	assert.Equal(t, "x", r.input(1))
}

func TestAHeldPasteComesBeforeTheKeyThatDeclinesIt(t *testing.T) {
	r, e := watching(t)
	place := r.Reserve()
	answer := ask(t, r, Question{Text: "upload?", KeyDeclines: true})
	const focus = "\x1b[I"
	e.press(focus)
	assert.Equal(t, focus, r.input(len(focus)))
	assert.Empty(t, answer, "a drop often moves the focus")
	e.press("x")
	assert.Equal(t, No, receive(t, answer))
	require.NoError(t, place.Fill(Paste{Text: "/a", Bracketed: true}))
	const want = pasteStart + "/a" + pasteEnd + "x"
	assert.Equal(t, want, r.input(len(want)))
}

func TestKeysWaitBehindEachPlace(t *testing.T) {
	r, _ := watching(t)
	first := r.Reserve()
	r.reader.read([]byte(" and "))
	second := r.Reserve()
	r.reader.read([]byte("\r"))
	third := r.Reserve()
	r.reader.read([]byte("words\x1b[13umore"))
	require.NoError(t, second.Fill(Paste{Text: "/b"}))
	assert.True(t, third.Abandon(), "Enter would submit a line without its path")
	assert.Empty(t, r.input(0))
	require.NoError(t, first.Fill(Paste{Text: "/a"}))
	r.reader.read([]byte("!"))
	const want = "/a and /b\rwords!"
	assert.Equal(t, want, r.input(len(want)))
	r.reconnect(1)
	assert.Equal(t, want, r.input(len(want)), "every byte is kept for the next link")
}

func TestAPasteNeverReachesAnotherPane(t *testing.T) {
	r, _ := watching(t)
	place := r.Reserve()
	r.reader.read([]byte("words"))
	answer := ask(t, r, Question{Text: "upload?"})
	r.watch(2)
	assert.Equal(t, Unanswered, receive(t, answer))
	require.Error(t, place.Fill(Paste{Text: "/far/a"}))
	assert.Empty(t, r.input(0))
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
		r.reader.forward([]byte(chunk))
	}
	r.reader.forward([]byte("/typed"))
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
