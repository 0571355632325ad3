package view

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// reconnect loses the link, and watches a pane on another.
func (r *rig) reconnect(id relay.SurfaceID) wire.Open {
	r.near.Fail(link.ErrSilent)
	r.connect()
	return r.watch(id)
}

func typedAndUnconfirmed(t *testing.T) *rig {
	r, _ := watching(t)
	r.reader.send([]byte("please "))
	require.Equal(t, "please ", r.input(7))
	r.host.Grant(link.Message{Payload: []byte("please ")}.Cost())
	require.NoError(t, r.pass(r.far))
	r.reader.send([]byte("do not "))
	require.Equal(t, "do not ", r.input(7))
	return r
}

func TestUnconfirmedKeysAreSentAgain(t *testing.T) {
	r := typedAndUnconfirmed(t)
	start := r.reconnect(1).Input
	assert.Equal(t, wire.InputStart{Terminal: r.stream.terminal, Offset: 7}, start)
	assert.Equal(t, "do not ", r.input(7))
}

func TestOldKeysAreNotSentAgain(t *testing.T) {
	r, _ := watching(t)
	r.Unwatch()
	synctest.Test(t, func(*testing.T) { r.stream.keys.Post([]byte("long ago")) }) // A bubble's clock is decades behind.
	r.stream.inDoubt = true
	start := r.watch(1).Input
	assert.Equal(t, wire.InputStart{Terminal: r.stream.terminal, Offset: 8, Skipped: true}, start)
	assert.Empty(t, r.input(0))
	r.tell(wire.InputLost)
	assert.True(t, receive(t, r.keysLost))
}

func TestUnconfirmedKeysNeverReachAnotherPane(t *testing.T) {
	r := typedAndUnconfirmed(t)
	assert.Zero(t, r.reconnect(2).Input.Offset)
	assert.False(t, receive(t, r.keysLost))
	assert.Empty(t, r.input(0))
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
