package shim

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// controller is a control client that reads only when a test says so.
type controller struct {
	t     *testing.T
	input *io.PipeWriter
	lines *bufio.Reader
}

func (h *fakeHost) controller(t *testing.T, flags string) controller {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	t.Cleanup(func() {
		input.Close()
		output.Close()
	})
	go h.Run(t.Context(), shimapi.Invocation{Argv: []string{"-C", "attach", "-f", flags}, Stdin: stdin, Stdout: stdout, PID: 7})
	c := controller{t, input, bufio.NewReader(output)}
	c.until("%session-changed")
	return c
}

// until returns what the client reads, up to and with the first line that has the prefix.
func (c controller) until(prefix string) string {
	var read strings.Builder
	for {
		line, err := c.lines.ReadString('\n')
		require.NoError(c.t, err)
		read.WriteString(line)
		if strings.HasPrefix(line, prefix) {
			return read.String()
		}
	}
}

func (c controller) send(line string) {
	_, err := io.WriteString(c.input, line+"\n")
	require.NoError(c.t, err)
}

func (h *fakeHost) prints(id relay.SurfaceID, text string) {
	h.terminals[id].observer.Output([]byte(text), screen.Events{})
}

func TestControlCommandsPassTheGate(t *testing.T) {
	h := newHost(t)
	h.denied = []relay.Method{relay.MethodSplit, relay.MethodEqualize}
	c := h.controller(t, "")
	for _, line := range []string{"splitw cat", "refresh -C 9x9"} {
		c.send(line)
		assert.Contains(t, c.until("%error"), "denied by policy\n")
	}
	assert.Equal(t, "1 200", h.tmux("display", "-p", "#{window_panes} #{window_width}"))
}

func TestAControlClientGetsNoOutputThatItMayNotRead(t *testing.T) {
	h := newHost(t)
	h.denied = []relay.Method{relay.MethodReadText}
	c := h.controller(t, "")
	h.prints(0, "secret")
	c.send("has")
	assert.NotContains(t, c.until("%end"), "secret")
	h.mu.Lock()
	defer h.mu.Unlock()
	require.Len(t, h.entries, 1)
	assert.Equal(t, wire.Decided, h.entries[0].What)
}

func TestAControlClientGetsAPanesFirstOutputAfterItsWindow(t *testing.T) {
	h := newHost(t)
	h.onStart = func(shimapi.Process) { h.prints(1, "first\r\n") }
	c := h.controller(t, "")
	c.send("neww -d cat")
	assert.Regexp(t, `%end .*\n%window-add @1\n%output %1 first\\015\\012\n$`, c.until("%output"))
}

func TestAControlClientThatDoesNotReadHoldsUpNobody(t *testing.T) {
	for flags, want := range map[string]string{"": "%exit too far behind\n", "pause-after=1000": "%pause %0\n"} {
		h := newHost(t)
		c := h.controller(t, flags)
		chunk := string(bytes.Repeat([]byte("x"), 1<<20))
		for range maxControlBacklog>>20 + 8 {
			h.prints(0, chunk)
		}
		assert.Equal(t, "%1", h.tmux("splitw", "-PF", "#D", "cat"))
		read := c.until(want)
		assert.Less(t, len(read), 4<<20, "what it had not read is dropped")
	}
}

func TestOldOutputPausesItsPane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newControlQueue(func() {})
		q.setPauseAfter(true, time.Second)
		stream := &controlStream{queue: q, pane: 3}
		stream.write([]byte("old"))
		time.Sleep(2 * time.Second)
		assert.Equal(t, "%pause %3\n", string(q.next()))
		stream.write([]byte("lost"))
		stream.setState("continue")
		stream.write([]byte("new"))
		assert.Equal(t, "%continue %3\n%extended-output %3 0 : new\n", string(q.next()))
	})
}
