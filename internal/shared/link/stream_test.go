package link

import (
	"bytes"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBytesComeBackExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := randomBytes(3*Window + 1)
		call := mirror.Open(t.Context(), connect(t, instant, Options{Paced: true}).near, Empty{})
		go func() {
			_, _ = call.Write(sent)
			_ = call.CloseWrite()
		}()
		got, err := io.ReadAll(call)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(sent, got))
	})
}

func TestAStalledStreamTakesOneWindowAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, instant, Options{})
		stalled := flood.Open(t.Context(), p.near, Control)
		requireWorking(t, p.near)
		synctest.Wait()
		assert.InDelta(t, Window, p.farEnd.Written(), MaxChunk)
		requireWorking(t, p.near)

		_, err := io.CopyN(io.Discard, stalled, Window)
		require.NoError(t, err)
		synctest.Wait()
		assert.InDelta(t, 2*Window, p.farEnd.Written(), Window/4+MaxChunk)
	})
}

func TestPushedMessagesKeepTheirOrderAndTheirCreditUntilReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, instant, Options{})
		caller, callee := p.open()
		callee.Post([]byte("early "))
		synctest.Wait()
		var got []byte
		var taken atomic.Int64
		caller.Push(func(m Message) error {
			got = append(got, m.Payload...)
			taken.Add(int64(m.Cost()))
			return nil
		})
		callee.Post([]byte("late"))
		p.far.Ping()
		synctest.Wait()
		assert.Equal(t, "early late", string(got))
		assert.Zero(t, callee.Granted())

		caller.Release(int(taken.Load()))
		synctest.Wait()
		assert.Zero(t, callee.Granted(), "a little credit gets no frame of its own")
		p.far.Ping()
		synctest.Wait()
		assert.EqualValues(t, taken.Load(), callee.Granted())
	})
}

func TestPostingWithoutEndFailsOnlyThatCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, instant, Options{})
		call := hold.Open(t.Context(), p.near, Empty{})
		chunk := make([]byte, MaxChunk)
		for range (Window+maxQueued)/MaxChunk + 3 {
			call.Post(chunk)
		}
		_, err := call.Wait()
		require.ErrorIs(t, err, ErrBacklog)
		requireWorking(t, p.near)
	})
}

func TestGatheredWritesLeaveTogetherAndSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, instant, Options{})
		caller, callee := p.open()
		callee.Gather()
		began := time.Now()
		for _, text := range []string{"a", "b"} {
			callee.Post([]byte(text))
		}
		got := make([]byte, 2)
		_, err := io.ReadFull(caller, got)
		require.NoError(t, err)
		assert.Equal(t, "ab", string(got))
		assert.Equal(t, localGather, time.Since(began))

		callee.Post([]byte("c"))
		Post(callee, "an event does not wait")
		_, err = Receive[string](caller)
		require.NoError(t, err)
		assert.Equal(t, localGather, time.Since(began))
	})
}

func TestAWriteThatLeftSucceedsEvenIfTheReplyComesAtOnce(t *testing.T) {
	for _, credit := range []uint64{0, Window} {
		synctest.Test(t, func(t *testing.T) {
			p := connect(t, instant, Options{})
			call := hold.Open(t.Context(), p.near, Empty{})
			result := make(chan error)
			go func() {
				_, err := call.Write(make([]byte, Window+1))
				result <- err
			}()
			synctest.Wait()
			p.near.mu.Lock()
			for _, f := range []frame{numberFrame(kindCredit, call.id, credit, ""), {kindReply, call.id, []byte("{}")}} {
				_, _, err := call.takeLocked(f)
				assert.NoError(t, err)
			}
			p.near.mu.Unlock()
			assert.Equal(t, credit > 0, <-result == nil, "credit %d", credit)
			assert.ErrorIs(t, call.CloseWrite(), io.ErrClosedPipe)
		})
	}
}
