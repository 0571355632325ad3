//go:build unported

package bridge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

// reconnect loses the link, and watches pane 1 on another.
func (r *rig) reconnect(resumes bool) wire.Open {
	r.link.Lose()
	r.Unwatch()
	r.link = &Link{Conn: r.link.Conn, Resumes: resumes}
	return r.watch(1)
}

func typedAndUnconfirmed(t *testing.T) *rig {
	r, _ := watching(t)
	r.reader.send([]byte("please "))
	r.link.Confirm(time.Now().Add(time.Nanosecond))
	require.Equal(t, "please ", r.input(7))
	r.reader.send([]byte("do not "))
	require.Equal(t, "do not ", r.input(7))
	return r
}

func TestUnconfirmedKeysAreSentAgain(t *testing.T) {
	r := typedAndUnconfirmed(t)
	start := r.reconnect(true).Input
	assert.Equal(t, wire.InputStart{Terminal: r.stream.input.terminal, Offset: 7}, start)
	assert.Equal(t, "do not ", r.input(7))
}

func TestOldKeysAreNotSentAgain(t *testing.T) {
	r := typedAndUnconfirmed(t)
	r.stream.input.frames[0].typed = time.Now().Add(-wire.ResumeTimeout - time.Second)
	start := r.reconnect(true).Input
	assert.Equal(t, wire.InputStart{Terminal: r.stream.input.terminal, Offset: 14, Skipped: true}, start)
	assert.Empty(t, r.sent(wire.KindInput))
}

func TestKeysAreNotSentAgainToAReleasedDaemon(t *testing.T) {
	r := typedAndUnconfirmed(t)
	lost := make(chan bool)
	r.options.KeysLost = func(certain bool) { lost <- certain }
	r.reconnect(false)
	assert.False(t, receive(t, lost))
	assert.Empty(t, r.sent(wire.KindInput))
}

func TestWhatFollowsAReleaseLandsBelowThePane(t *testing.T) {
	for output, want := range map[string][]string{
		"top\r\n> \r\nfooter\x1b[2;3H":      {"top", ">", "footer", "$"},
		"one\r\n":                           {"one", "$"},
		"no newline":                        {"no newline", "$"},
		"shell\r\n\x1b[?1049h\x1b[5Heditor": {"shell", "$"},
		"1\r\n2\r\n3\r\n4\r\n5\r\n6\x1b[H":  {"2", "3", "4", "5", "6", "$"},
	} {
		e := newEmulator(t)
		e.run()
		r := newRig(t, e.fd, e.fd, true)
		r.Acquire()
		r.watch(0)
		r.show(output)
		r.Release()
		_, err := e.tty.WriteString("$")
		require.NoError(t, err)
		assert.Equal(t, want, e.lines(0), "%q", output)
	}
}
