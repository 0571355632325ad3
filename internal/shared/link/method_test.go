package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/fault"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestCallsOfAnySizeCrossBothWaysAtOnce(t *testing.T) {
	for _, paced := range []bool{false, true} {
		simulate(t, fmt.Sprint("paced=", paced), func(t *testing.T) {
			p := connect(t, instant, Options{Paced: paced})
			var calls sync.WaitGroup
			for i, size := range []int{0, 1, maxPayload - 2, maxPayload - 1, 2*maxPayload - 2, Window + 1} {
				for _, c := range []*Conn{p.near, p.far} {
					calls.Go(func() {
						text := strings.Repeat(fmt.Sprint(i), size)
						reply, err := echo.Call(t.Context(), c, text)
						assert.NoError(t, err)
						assert.True(t, reply == text, "%d bytes", size)
					})
				}
			}
			calls.Wait()
			assert.Zero(t, streamCount(p.near)+streamCount(p.far))
		})
	}
}

func TestACallTakesOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.InDelta(t, slow.RTT, requireWorking(t, connect(t, slow, Options{Paced: true}).near), float64(time.Millisecond))
	})
}

func TestAnErrorKeepsItsReasonAndHintAndFollowsWhatWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const gone Reason = "gone"
		p := connect(t, slow, Options{Paced: true}, custom.Handle(func(s *Stream, _ Empty) (Empty, error) {
			s.Post(make([]byte, MaxChunk))
			return Empty{}, fmt.Errorf("w: %w", gone.Because(fault.New("start it", "it has ended")))
		}))
		data, err := io.ReadAll(custom.Open(t.Context(), p.near, Empty{}))
		assert.Len(t, data, MaxChunk)
		require.EqualError(t, err, "w: it has ended")
		assert.ErrorIs(t, err, gone)
		assert.NotErrorIs(t, err, Lost)
		assert.Equal(t, "start it", fault.Hint(err))
	})
}

func TestAPeersErrorIsShortAndSafeToPrint(t *testing.T) {
	hostile := `\u001b]52;c;aGk=\u0007` + strings.Repeat("x", 5000)
	err := decodeFailure(fmt.Appendf(nil, `{"reason":"%s","message":"%[1]s","hint":"%[1]s"}`, hostile))
	reason, _ := errors.AsType[Reason](err)
	for _, text := range []string{err.Error(), fault.Hint(err), string(reason)} {
		assert.NotContains(t, text, "\x1b")
		assert.Less(t, len(text), 2*maxFailureText)
	}
	assert.ErrorIs(t, decodeFailure([]byte("{")), ErrProtocol)
}

func TestFailuresThatEndOneCallLeaveTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var panics []string
		large := Method[int, string]{Name: "large"}
		p := connect(t, instant, Options{Panicked: func(what string, value any) { panics = append(panics, fmt.Sprint(what, ": ", value)) }},
			custom.Handle(func(*Stream, Empty) (Empty, error) { panic("a bug") }),
			large.Handle(func(_ *Stream, size int) (string, error) { return strings.Repeat("x", size), nil }))

		_, err := Method[Empty, Empty]{Name: "unknown"}.Call(t.Context(), p.near, Empty{})
		assert.ErrorContains(t, err, `"unknown" is not served`)
		_, err = custom.Call(t.Context(), p.near, Empty{})
		assert.ErrorContains(t, err, "a bug ended this call")
		assert.Equal(t, []string{"a call of custom: a bug"}, panics)
		_, err = echo.Call(t.Context(), p.near, strings.Repeat("x", echo.Limit))
		assert.ErrorContains(t, err, "too large")
		_, err = large.Call(t.Context(), p.near, maxPayload)
		assert.ErrorContains(t, err, "too large")
		requireWorking(t, p.near)
		assert.Zero(t, streamCount(p.near)+streamCount(p.far))
	})
}

func TestACallEndsWithItsCaller(t *testing.T) {
	// A stream's context ends with io.EOF once it has its reply, and may be the context of another call.
	for _, cause := range []error{context.DeadlineExceeded, io.EOF} {
		simulate(t, cause.Error(), func(t *testing.T) {
			ended := make(chan error, 1)
			p := connect(t, slow, Options{}, custom.Handle(func(s *Stream, _ Empty) (Empty, error) {
				<-s.Context().Done()
				ended <- context.Cause(s.Context())
				return Empty{}, nil
			}))
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
			defer cancel()
			call := custom.Open(ctx, p.near, Empty{})
			_, err := io.Copy(io.Discard, call)
			assert.ErrorIs(t, err, Cancelled, "the bytes were cut short")
			_, err = call.Wait()
			assert.ErrorIs(t, err, Cancelled)
			assert.ErrorIs(t, <-ended, Cancelled)
			requireWorking(t, p.near)
		})
	}
}

func TestALostConnectionIsNoEndOfTheBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, instant, Options{})
		caller, callee := p.open()
		callee.Post([]byte("last words"))
		p.far.Close(time.Second)
		data, err := io.ReadAll(caller)
		assert.Equal(t, "last words", string(data))
		assert.ErrorIs(t, err, Lost)
		_, err = callee.Write([]byte("more"))
		assert.ErrorIs(t, err, Lost)
		_, err = echo.Call(t.Context(), p.near, "")
		assert.ErrorIs(t, err, Lost)
	})
}

func TestARelayPassesOnMessagesRepliesErrorsAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream := connect(t, slow, Options{Paced: true}, custom.Handle(func(*Stream, Empty) (Empty, error) {
			return Empty{}, fault.New("a hint", "no")
		}))
		var relays []Handler
		for _, spec := range []Spec{Spec(mirror), Spec(custom), Spec(hold)} {
			relays = append(relays, spec.Relay(func() (*Conn, error) { return upstream.near, nil }))
		}
		command := connect(t, instant, Options{}, relays...).near

		call := mirror.Open(t.Context(), command, Empty{})
		call.Post([]byte("bytes"))
		Post(call.Stream, "event")
		require.NoError(t, call.CloseWrite())
		for _, want := range []Message{{false, []byte("bytes")}, {true, []byte(`"event"`)}} {
			m, err := call.Next()
			require.NoError(t, err)
			assert.Equal(t, want, m)
		}
		count, err := call.Wait()
		require.NoError(t, err)
		assert.Equal(t, 2, count)

		_, err = custom.Call(t.Context(), command, Empty{})
		assert.Equal(t, "a hint", fault.Hint(err))

		left, cut := hold.Open(t.Context(), command, Empty{}), hold.Open(t.Context(), command, Empty{})
		time.Sleep(slow.RTT)
		require.NoError(t, left.Close())
		time.Sleep(slow.RTT)
		assert.Equal(t, 1, streamCount(upstream.far))
		upstream.nearEnd.Cut()
		_, err = cut.Wait()
		assert.ErrorIs(t, err, Lost, "the command learns that its outcome is unknown")
		requireWorking(t, command)
	})
}

func TestAnotherProcessCanTakeACallOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nearEnd, farEnd := slow.Pipe()
		near := start(t, nearEnd, Options{Paced: true})
		first := New(transport{farEnd, farEnd, io.NopCloser(nil)}, Options{Accepted: true, Unbuffered: true})
		var replay string
		first.Handle(echo.Handle(func(s *Stream, _ string) (string, error) {
			replay = string(s.Surrender(time.Second))
			first.Fail(io.EOF)
			return "", nil
		}).Inline())
		go func() {
			_ = first.Serve()
			start(t, transport{io.MultiReader(strings.NewReader(replay), farEnd), farEnd, farEnd}, Options{Accepted: true})
		}()
		text := strings.Repeat("x", 3*MaxChunk)
		call := echo.Open(t.Context(), near, text)
		requireWorking(t, near)
		reply, err := call.Wait()
		require.NoError(t, err)
		assert.True(t, reply == text)
	})
}

type transport struct {
	io.Reader
	io.Writer
	io.Closer
}

func TestElementsAreCountedOutsideStrings(t *testing.T) {
	for text, want := range map[string]int{
		`{"a":1,"b":2}`: 0, `[1,2,3]`: 3, `[[1],[2,3]]`: 5, `[{"a":1,"b":[2]}]`: 2, `[",,[{","\",","\\",":"]`: 4, `[]`: 1,
	} {
		assert.Equal(t, want, countElements([]byte(text)), text)
	}
	_, err := Decode[[]Spec]([]byte("[" + strings.Repeat("{},", maxElements) + "{}]"))
	assert.ErrorIs(t, err, ErrProtocol)
}
