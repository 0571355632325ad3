package link

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/linktest"
)

func TestBytesAreNeitherLostNorRepeatedAcrossCuts(t *testing.T) {
	sent := randomBytes(Window + Window/2)
	for seed := range uint64(4) {
		simulate(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var out Outbox
			in := NewInbox()
			taken, got := make(chan bool, 1), make(chan []byte, 1)
			go func() {
				for data := range slices.Chunk(sent, 1000+60000*int(seed)) {
					_, _ = out.Write(data)
				}
				_ = out.Close()
				taken <- out.AwaitTaken()
			}()
			go func() {
				data, err := io.ReadAll(in)
				assert.NoError(t, err)
				got <- data
			}()
			for cuts := 0; len(taken) == 0; cuts++ {
				require.Less(t, cuts, 1000)
				p := connect(t, linktest.Network{RTT: 20 * time.Millisecond, Rate: 4e6}, Options{Paced: true})
				writer, reader := p.open()
				// The side that calls names the offset, and it may be either.
				offset, _ := out.Offset()
				if seed%2 == 1 {
					writer, reader = reader, writer
					offset = in.Offset()
				}
				require.NoError(t, out.Attach(writer, offset))
				require.NoError(t, in.Attach(reader, offset))
				time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
				p.nearEnd.Cut()
				out.Detach()
			}
			assert.True(t, <-taken)
			assert.True(t, bytes.Equal(sent, <-got))
			assert.True(t, in.Complete())
		})
	}
}

func TestAnOutboxKeepsOneWindowUntilItIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out Outbox
		time.AfterFunc(time.Second, out.GiveUp)
		n, err := out.Write(make([]byte, 2*Window))
		assert.InDelta(t, Window, n, MaxChunk)
		assert.ErrorIs(t, err, io.ErrClosedPipe)
		assert.False(t, out.AwaitTaken())
	})
}

func TestBytesThatCannotBeResumedDoNotPassForWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writer, reader := connect(t, instant, Options{}).open()
		var out Outbox
		out.Post([]byte("lost"))
		out.Discard()
		require.Error(t, out.Attach(writer, 0))
		require.Error(t, out.Attach(writer, 5))
		in := NewInbox()
		require.Error(t, in.Attach(reader, 4))
		in.GiveUp()
		_, err := io.ReadAll(in)
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
		assert.False(t, in.Complete())
	})
}

func TestBytesPostedOnAStreamThatHasEndedAreKept(t *testing.T) {
	simulate(t, "before and after it is attached", func(t *testing.T) {
		p := connect(t, linktest.Network{}, Options{})
		_, writer := p.open() // The callee has sent nothing, so it is owed no credit.
		writer.Conn().Fail(io.ErrClosedPipe)
		var out Outbox
		out.Post([]byte("before"))
		require.NoError(t, out.Attach(writer, 0))
		out.Post([]byte("after"))
		out.Detach()
		offset, _ := out.Offset()
		assert.Zero(t, offset)
	})
}
