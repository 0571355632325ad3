package headless

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agent"
)

const result = `{"type":"result"}`

func turnLine(text string) string {
	return `{"type":"user","message":{"role":"user","content":"` + text + `"}}`
}

// harness plays both the user and the process around one Converse.
type harness struct {
	typed, events  *io.PipeWriter
	sent           chan string
	interrupts     chan os.Signal
	stdout, stderr bytes.Buffer
	stops, status  int
	err            error
	done           bool
}

func converse(t *testing.T, script func(*testing.T, *harness)) {
	t.Helper()
	converseAfter(t, "", script)
}

func converseAfter(t *testing.T, prompt string, script func(*testing.T, *harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		userIn, typed := io.Pipe()
		processOut, events := io.Pipe()
		processIn, stdin := io.Pipe()
		c := &harness{typed: typed, events: events, sent: make(chan string, 16), interrupts: make(chan os.Signal)}
		go func() {
			lines := bufio.NewScanner(processIn)
			for lines.Buffer(nil, 64<<20); lines.Scan(); {
				c.sent <- lines.Text()
			}
			c.sent <- "EOF"
		}()
		go func() {
			c.status, c.err = Converse(
				Process{stdin, processOut, strings.NewReader("é\x1b]52;c;?\n"), func() { c.stops++ }, func() (int, error) { return 7, nil }},
				User{userIn, &c.stdout, &c.stderr, prompt, c.interrupts})
			c.done = true
		}()
		defer func() { _, _ = typed.Close(), events.Close() }()
		script(t, c)
	})
}

// received returns what the process has been sent, once nothing more can happen.
func (c *harness) received() (lines []string) {
	synctest.Wait()
	for len(c.sent) > 0 {
		lines = append(lines, <-c.sent)
	}
	return lines
}

func (c *harness) user(text string) []string {
	_, _ = io.WriteString(c.typed, text)
	return c.received()
}

func (c *harness) emit(line string) []string {
	_, _ = io.WriteString(c.events, line+"\n")
	return c.received()
}

func (c *harness) ctrlC() []string {
	c.interrupts <- os.Interrupt
	return c.received()
}

func (c *harness) exit() {
	_ = c.events.Close()
	c.received()
}

func TestEachTurnWaitsForTheLastResult(t *testing.T) {
	converse(t, func(t *testing.T, c *harness) {
		const own = `{ "type": "user", "message": 1 }`
		assert.Equal(t, []string{turnLine(`a <\"b\">`)}, c.user("a <\"b\">\r\n\n"+own+"\n[3]"))
		require.NoError(t, c.typed.Close())
		assert.Empty(t, c.emit(`{"type":"assistant","inner":{"type":"result"}}`))
		assert.Equal(t, []string{own}, c.emit(result))
		assert.Equal(t, []string{turnLine("[3]")}, c.emit(result))
		assert.Equal(t, []string{"EOF"}, c.emit(result))
		assert.False(t, c.done)
		c.exit()
		require.NoError(t, c.err)
		assert.Equal(t, 7, c.status)
		assert.Equal(t, 4, strings.Count(c.stdout.String(), "\n"))
		assert.Equal(t, "é\uFFFD]52;c;?\n", c.stderr.String())
	})
}

func TestControlLinesPassDuringATurn(t *testing.T) {
	converse(t, func(t *testing.T, c *harness) {
		const answer = `{"type":"control_response"}`
		assert.Equal(t, []string{answer, turnLine("a"), answer}, c.user(answer+"\na\n"+answer+"\n"))
	})
}

func TestAnAnswerPassesAWaitingPrompt(t *testing.T) {
	converse(t, func(t *testing.T, c *harness) {
		const answer = `{"type":"control_response","response":{"request_id":"1"}}`
		c.user("a\nb\nc\n")
		c.emit(`{"type":"control_request","request_id":"1"}`)
		assert.Equal(t, []string{answer}, c.user(answer+"\n"))
		require.NoError(t, c.typed.Close())
		assert.Empty(t, c.received())
		refused := c.emit(`{"type":"control_request","request_id":"2"}`)
		require.Len(t, refused, 1, "nobody is left to answer")
		assert.Contains(t, refused[0], `"subtype":"error","request_id":"2"`)
		assert.Equal(t, []string{turnLine("b")}, c.emit(result))
	})
}

func TestThePromptIsTheFirstTurn(t *testing.T) {
	converseAfter(t, "{}\nmore", func(t *testing.T, c *harness) {
		assert.Equal(t, []string{turnLine(`{}\nmore`)}, c.user("b\n"))
		assert.Equal(t, []string{turnLine("b")}, c.emit(result))
	})
}

func TestAMessageThatGetsNoResultHoldsNothingUp(t *testing.T) {
	converse(t, func(t *testing.T, c *harness) {
		const first, resumed = `{"type":"user","uuid":"1"}`, `{"type":"user","uuid":"2"}`
		c.user(first + "\n" + first + "\n" + resumed + "\nlast\n")
		c.emit(`{"type":"system"}`)
		time.Sleep(10 * agent.IgnoredAfter)
		assert.Empty(t, c.received(), "a turn that has begun may take any time")
		assert.Equal(t, []string{first, resumed}, c.emit(result))
		time.Sleep(agent.IgnoredAfter)
		assert.Equal(t, []string{turnLine("last")}, c.received())
		assert.Equal(t, 2, strings.Count(c.stderr.String(), "uuid"))
	})
}

func TestHugeLines(t *testing.T) {
	converse(t, func(t *testing.T, c *harness) {
		text := strings.Repeat("x", 5<<20)
		assert.True(t, c.user(text + "\n")[0] == turnLine(text))
		event := `{"text":"` + text + `","type":"result"}`
		c.emit(event)
		assert.True(t, c.stdout.String() == event+"\n")
		assert.Len(t, c.user("next\n"), 1)
	})
}

func TestCtrlC(t *testing.T) {
	converse(t, func(t *testing.T, c *harness) {
		c.user("a\nb\n")
		assert.Contains(t, c.ctrlC()[0], `"subtype":"interrupt"`)
		assert.Equal(t, []string{turnLine("b")}, c.emit(result))
		c.emit(result)
		c.user("c\nd\n")
		assert.Len(t, c.ctrlC(), 1, "a turn has run undisturbed, so this is a first Ctrl-C again")
		assert.Zero(t, c.stops)
		assert.Empty(t, c.ctrlC())
		assert.Equal(t, 1, c.stops)
		assert.Empty(t, c.emit(result), "no turn starts in a process that is being stopped")
		assert.False(t, c.done, "it is reaped first")
		c.ctrlC()
		assert.ErrorIs(t, c.err, errAbandoned)
	})
}

func TestExitEndsATurnThoughStdinIsOpen(t *testing.T) {
	converse(t, func(t *testing.T, c *harness) {
		c.user("a\n")
		_, _ = io.WriteString(c.events, "last words")
		c.exit()
		assert.True(t, c.done)
		assert.JSONEq(t, `{"type":"raw","text":"last words"}`, c.stdout.String())
	})
}

func TestClosedStdoutStopsTheProcess(t *testing.T) {
	_, closed := io.Pipe()
	require.NoError(t, closed.Close())
	out, events := io.Pipe()
	go func() { _, _ = io.WriteString(events, "a\nb\n") }()
	_, err := Converse(
		Process{closed, out, strings.NewReader(""), func() { _ = events.Close() }, func() (int, error) { return 143, nil }},
		User{Stdin: strings.NewReader(""), Stdout: closed, Stderr: io.Discard})
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestStderrKeepsCharactersThatArriveInPieces(t *testing.T) {
	var out strings.Builder
	copyText(&out, iotest.OneByteReader(strings.NewReader("✳ ok\n")))
	assert.Equal(t, "✳ ok\n", out.String())
}

func FuzzEventsAreInertObjects(f *testing.F) {
	for _, seed := range []string{result, "plain", "{", "42", "", `{"type":1}`, "{\"a\":\r\"\u009b\xff\"}", "\x1b[2J", "{}{}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var out strings.Builder
		require.NoError(t, copyEvents(&out, strings.NewReader(text+"\n"), func(header) {}))
		assert.Equal(t, strings.Count(text, "\n")+1, strings.Count(out.String(), "\n"))
		for line := range strings.Lines(out.String()) {
			var object map[string]json.RawMessage
			require.NoError(t, json.Unmarshal([]byte(line), &object))
			assert.NotNil(t, object)
			assert.False(t, strings.ContainsAny(line, "\x1b\u009b\u009d\r"))
		}
	})
}
