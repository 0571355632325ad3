package link

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests play a peer that breaks the rules. The end under test has dialled, so the peer opens even streams.

func join(frames ...frame) (data []byte) {
	for _, f := range frames {
		data = f.append(data)
	}
	return data
}

func opening(id uint32, method string, credit uint64, request string) []byte {
	return join(numberFrame(kindOpen, id, credit, method), frame{kindEvent, id, []byte(request)})
}

// deflated returns the frames of a new compressed stream that holds one frame.
func deflated(inner frame) []byte {
	return join(frame{kind: kindDeflated}, newDeflater().wrap(inner))
}

func TestAPeerThatLiesLosesTheConnection(t *testing.T) {
	chunk := make([]byte, MaxChunk)
	held := opening(2, hold.Name, 0, "{}")
	for name, data := range map[string][]byte{
		"an unknown kind":         join(frame{kind: kindDeflated + 1}),
		"a profile's text":        []byte("Welcome to Ubuntu\n"),
		"an oversize frame":       frame{kindData, 1, make([]byte, maxPayload+1)}.append(nil)[:headerSize],
		"oversize parts":          join(frame{kindPart, 1, chunk}, frame{kindPart, 1, chunk}),
		"more than its credit":    bytes.Repeat(join(frame{kindData, 1, chunk}), Window/MaxChunk+1),
		"endless empty events":    bytes.Repeat(join(frame{kind: kindEvent, stream: 1}), Window/headerSize+2),
		"credit with no number":   join(frame{kind: kindCredit, stream: 1}),
		"a pong with no number":   join(frame{kind: kindPong}),
		"stream zero":             opening(0, hold.Name, 0, "{}"),
		"a stream of ours":        opening(3, hold.Name, 0, "{}"),
		"a stream opened twice":   slices.Concat(held, held),
		"a reply to its own call": slices.Concat(held, join(frame{kindReply, 2, []byte("{}")})),
		"a malformed request":     opening(2, echo.Name, 0, "{"),
		"a deflate bomb":          deflated(frame{kindData, 1, make([]byte, 8<<20)}),
		"deflate within deflate":  deflated(frame{kindDeflated, 1, chunk}),
		"deflate with no start":   join(newDeflater().wrap(frame{kindData, 1, chunk})),
		"no deflate at all":       join(frame{kind: kindDeflated}, frame{kindDeflated, 0, []byte{0xff, 0xff}}),
	} {
		simulate(t, name, func(t *testing.T) {
			own, peer := instant.Pipe()
			c := start(t, own, Options{})
			hold.Open(t.Context(), c, Empty{})
			_, _ = peer.Write(data) // The connection may end before all is written.
			synctest.Wait()
			assert.ErrorIs(t, c.Err(), ErrProtocol)
		})
	}
}

func TestCallsAreLimitedInNumberAndInWhatTheyMayHold(t *testing.T) {
	for name, test := range map[string]struct{ maxHeld, served int }{"number": {0, maxCalls}, "size": {4 * Window, 3}} {
		simulate(t, name, func(t *testing.T) {
			p := connect(t, instant, Options{MaxHeld: test.maxHeld})
			var last Call[Empty]
			for range test.served {
				last = hold.Start(p.near, Empty{}, Window)
			}
			_, err := hold.Call(t.Context(), p.near, Empty{})
			require.ErrorContains(t, err, "too many calls")
			assert.Equal(t, test.served, streamCount(p.far))

			require.NoError(t, last.Close())
			synctest.Wait()
			call := mirror.Open(t.Context(), p.near, Empty{})
			require.NoError(t, call.CloseWrite())
			_, err = call.Wait()
			assert.NoError(t, err)
		})
	}
}

func TestRepliesThatAPeerDoesNotTakeDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, peer := instant.Pipe()
		c := start(t, own, Options{MaxHeld: 10 * Window}, custom.Handle(func(s *Stream, _ Empty) (Empty, error) {
			s.Post([]byte("this waits for credit, and the reply waits for this"))
			return Empty{}, nil
		}))
		for id := range uint32(100) {
			_, err := peer.Write(opening(2+2*id, custom.Name, 0, "{}"))
			require.NoError(t, err)
			synctest.Wait()
		}
		assert.LessOrEqual(t, streamCount(c), 10)
	})
}

func TestAPeerThatPingsAndNeverReadsIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, peer := instant.Pipe()
		c := start(t, own, Options{})
		ping := join(frame{kindPing, 0, make([]byte, MaxChunk)})
		for written := 0; c.Err() == nil; written += len(ping) {
			require.Less(t, written, 4*maxUnwritten)
			_, _ = peer.Write(ping) // It fails once the connection has ended.
			synctest.Wait()
		}
		assert.ErrorIs(t, c.Err(), ErrBacklog)
	})
}

func TestWhatAPeerSentBeforeItLeftIsReadAfterAFailedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, peer := slow.Pipe()
		_, err := peer.Write(join(frame{kindReply, 1, []byte(`"bye"`)}))
		require.NoError(t, err)
		require.NoError(t, peer.Close())
		reply, err := echo.Call(t.Context(), start(t, own, Options{}), "")
		require.NoError(t, err)
		assert.Equal(t, "bye", reply)
	})
}

// FuzzFrames gives arbitrary bytes to a connection that has a call of its own under way. Every call must end with them.
func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(opening(2, echo.Name, Window, `"hi"`), join(numberFrame(kindPing, 0, 9, ""), numberFrame(kindPong, 0, 9, ""))))
	f.Add(slices.Concat(opening(2, mirror.Name, 1, "{}"), join(frame{kindPart, 2, []byte("a")}, frame{kindData, 2, []byte("b")}, numberFrame(kindCredit, 2, 1<<63, ""))))
	f.Add(deflated(frame{kindReply, 1, []byte(`"hi"`)}))
	f.Add(join(frame{kindFail, 1, encodeFailure(Lost)}))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := New(transport{bytes.NewReader(data), io.Discard, io.NopCloser(nil)}, Options{Paced: true})
		c.Handle(echo.Handle(func(_ *Stream, text string) (string, error) { return text, nil }), mirror.Handle(serveMirror))
		call := echo.Start(c, "", Window)
		require.ErrorIs(t, c.Serve(), Lost)
		_, _ = call.Wait()
		c.Close(0)
		assert.Zero(t, streamCount(c))
		assert.Zero(t, c.serving)
		assert.Zero(t, c.held)
	})
}
