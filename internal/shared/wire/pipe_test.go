package wire

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// link joins two sides until either has taken so many frames. What is in flight then is lost.
func link(t *testing.T, near, far *Pipes, frames int) (wait, cut func()) {
	a, b := net.Pipe()
	conns := map[*Pipes]*Conn{near: NewConn(a), far: NewConn(b)}
	cut = func() {
		for _, conn := range conns {
			conn.Close(0)
		}
	}
	var sides sync.WaitGroup
	for pipes, conn := range conns {
		pipes.Attach(conn)
		sides.Go(func() {
			defer cut()
			for range frames {
				f, err := conn.Recv()
				if err != nil {
					return
				}
				assert.NoError(t, pipes.Handle(f))
			}
		})
	}
	return sides.Wait, cut
}

func TestPipesLoseAndRepeatNothingAcrossCuts(t *testing.T) {
	near, far := NewPipes(false), NewPipes(true)
	var streams sync.WaitGroup
	for i, ends := range [][2]*Pipe{{near[Stdin], far[Stdin]}, {far[Stdout], near[Stdout]}, {far[Stderr], near[Stderr]}} {
		sent := make([]byte, []int{pipeWindow + 1, 3 * pipeWindow, 0}[i])
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sent)
		streams.Go(func() {
			for rest := sent; len(rest) > 0; {
				n, err := ends[0].Write(rest[:min(len(rest), 1+rand.N(3*MaxChunk))])
				assert.NoError(t, err)
				rest = rest[n:]
			}
			assert.NoError(t, ends[0].Close())
			ends[0].AwaitRead()
		})
		streams.Go(func() {
			got, err := io.ReadAll(ends[1])
			assert.NoError(t, err)
			assert.True(t, bytes.Equal(sent, got), "stream %d: %d bytes came of %d", i, len(got), len(sent))
		})
	}
	done := make(chan struct{})
	go func() { streams.Wait(); close(done) }()

	for links := 1; ; links++ {
		wait, cut := link(t, near, far, 1+rand.N(30))
		lost := make(chan struct{})
		go func() { wait(); close(lost) }()
		select {
		case <-lost:
		case <-done:
			cut()
			<-lost
			assert.Greater(t, links, 1)
			return
		}
	}
}

func TestWriterIsPacedByTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := NewPipes(false), NewPipes(true)
		wait, cut := link(t, near, far, 1000)
		defer wait()
		defer cut()
		go func() {
			n, err := far[Stdout].Write(make([]byte, 2*pipeWindow))
			assert.ErrorIs(t, err, io.ErrClosedPipe)
			assert.Equal(t, pipeWindow+100, n)
		}()
		_, err := io.ReadFull(near[Stdout], make([]byte, 100))
		require.NoError(t, err)
		synctest.Wait()

		far.Break()
		far[Stdout].AwaitRead()
		near.Break()
		rest, err := io.ReadAll(near[Stdout])
		require.NoError(t, err)
		assert.Equal(t, pipeWindow, len(rest), "what had arrived can still be read")
	})
}

func pipeFrame(kind Kind, stream uint32, offset uint64, data string) Frame {
	return Frame{kind, stream, append(binary.BigEndian.AppendUint64(nil, offset), data...)}
}

func TestOverlapIsTakenOnce(t *testing.T) {
	near := NewPipes(false)
	for _, part := range []struct {
		offset uint64
		data   string
	}{{0, "abc"}, {0, "ab"}, {1, "bcde"}, {5, ""}, {5, ""}} {
		require.NoError(t, near.Handle(pipeFrame(KindPipeData, Stdout, part.offset, part.data)))
	}
	got, err := io.ReadAll(near[Stdout])
	require.NoError(t, err)
	assert.Equal(t, "abcde", string(got))
}

func TestPipeFramesThatBreakTheProtocol(t *testing.T) {
	for name, f := range map[string]Frame{
		"no offset":        {Kind: KindPipeData, Stream: Stdout},
		"a fourth stream":  pipeFrame(KindPipeData, 3, 0, "x"),
		"data to a writer": pipeFrame(KindPipeData, Stdin, 0, "x"),
		"ack to a reader":  pipeFrame(KindPipeAck, Stdout, 0, ""),
		"a gap":            pipeFrame(KindPipeData, Stdout, 1, "x"),
	} {
		assert.ErrorIs(t, NewPipes(false).Handle(f), ErrProtocol, name)
	}

	near := NewPipes(false)
	chunk := string(make([]byte, MaxChunk))
	var err error
	for offset := uint64(0); offset < 2*pipeWindow && err == nil; offset += MaxChunk {
		err = near.Handle(pipeFrame(KindPipeData, Stdout, offset, chunk))
	}
	assert.ErrorIs(t, err, ErrProtocol, "the window is ignored")
}
