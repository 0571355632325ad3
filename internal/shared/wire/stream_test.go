package wire

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// muxPair returns near's Mux on a link to a far one with one service, and a function that cuts the link.
func muxPair(t *testing.T, service func(*Stream) error) (near *Mux, cut func()) {
	t.Helper()
	a, b := net.Pipe()
	near = NewNearMux(NewConn(a), Features{"test", "unserved"})
	far := NewFarMux(NewConn(b), Services{"test": service})
	var readers sync.WaitGroup
	for _, m := range []*Mux{near, far} {
		readers.Go(func() {
			defer m.Close()
			for {
				f, err := m.conn.Recv()
				if err != nil || !assert.NoError(t, m.Handle(f)) {
					return
				}
			}
		})
	}
	cut = func() {
		near.conn.Close(0)
		far.conn.Close(0)
		readers.Wait()
	}
	t.Cleanup(cut)
	return near, cut
}

func openTest(t *testing.T, m *Mux, header string) *Stream {
	t.Helper()
	s, err := OpenStream(m, "test", header)
	require.NoError(t, err)
	return s
}

func scriptedService(s *Stream) error {
	header, err := StreamHeader[string](s)
	switch header {
	case "echo":
		_, err = io.Copy(s, s)
	case "flood":
		_, err = io.Copy(s, rand.Reader)
	case "fail":
		_, _ = io.WriteString(s, "part")
		err = errors.New("no \x1b[2Jroom")
	case "panic":
		panic("oops")
	}
	return err
}

func TestStalledStreamHoldsUpNoOther(t *testing.T) {
	near, _ := muxPair(t, scriptedService)
	stalled := openTest(t, near, "flood")
	require.Eventually(t, func() bool {
		near.mu.Lock()
		defer near.mu.Unlock()
		return stalled.unread.Len() == streamWindow
	}, time.Minute, time.Millisecond)

	data := make([]byte, 3*streamWindow)
	_, _ = rand.Read(data)
	echo := openTest(t, near, "echo")
	go func() {
		_, _ = echo.Write(data)
		_ = echo.CloseWrite()
	}()
	got, err := io.ReadAll(echo)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got))
}

func TestStreamFailuresAreNotEnds(t *testing.T) {
	near, cut := muxPair(t, scriptedService)
	got, err := io.ReadAll(openTest(t, near, "fail"))
	assert.Equal(t, "part", string(got))
	assert.Equal(t, StreamError("no \uFFFD[2Jroom"), err)

	_, err = io.ReadAll(openTest(t, near, "panic"))
	assert.ErrorContains(t, err, "oops")

	_, err = OpenStream(near, "unlisted", "")
	assert.ErrorIs(t, err, ErrOlder)
	unserved, err := OpenStream(near, "unserved", "")
	require.NoError(t, err)
	_, err = io.ReadAll(unserved)
	assert.ErrorContains(t, err, "older")

	s := openTest(t, near, "echo")
	cut()
	_, err = io.ReadAll(s)
	assert.ErrorIs(t, err, ErrLinkDown)
	_, err = s.Write([]byte("x"))
	assert.ErrorIs(t, err, ErrLinkDown)
	_, err = OpenStream(near, "test", "")
	assert.ErrorIs(t, err, ErrLinkDown)
}

func TestStreamsAreLimitedInNumber(t *testing.T) {
	near, _ := muxPair(t, scriptedService)
	var last *Stream
	for range MaxStreams {
		last = openTest(t, near, "echo")
	}
	_, err := OpenStream(near, "test", "echo")
	require.ErrorIs(t, err, errTooManyStreams)
	require.NoError(t, last.Close())
	_, err = io.ReadAll(openTest(t, near, "nothing"))
	assert.NoError(t, err)
}

func TestLyingHostEndsTheLink(t *testing.T) {
	data := func(n int) Frame { return Frame{Kind: KindStreamData, Stream: 1, Payload: make([]byte, n)} }
	for name, frames := range map[string][]Frame{
		"opens a stream":     {{Kind: KindStreamOpen, Stream: 2, Payload: []byte("test\n{}")}},
		"overruns credit":    {data(streamWindow), data(1)},
		"sends past the end": {{Kind: KindStreamEnd, Stream: 1}, data(1)},
		"invents credit":     {{Kind: KindStreamCredit, Stream: 1, Payload: binary.BigEndian.AppendUint64(nil, 1<<63)}},
		"short receipt":      {{Kind: KindStreamReceived}},
	} {
		a, _ := net.Pipe()
		near := NewNearMux(NewConn(a), Features{"test"})
		openTest(t, near, "")
		var err error
		for _, f := range frames {
			require.NoError(t, err, name)
			err = near.Handle(f)
		}
		assert.ErrorIs(t, err, ErrProtocol, name)
		near.conn.Close(0)
	}
}

// simulate keeps a pacer full for 10 s on a link of so many bytes a second. It returns the share of
// the link that was used, and the longest queue after the first second.
func simulate(rate float64, trip func(elapsed time.Duration) time.Duration) (used float64, queue time.Duration) {
	const length = 10 * time.Second
	p := newStreamPacer()
	start := time.Unix(1, 0)
	now := start
	free := start
	var receipts []time.Time
	for now.Sub(start) < length {
		for n := p.room(); n > 0; n = p.room() {
			p.send(n, now)
			if free.Before(now) {
				free = now
			}
			free = free.Add(time.Duration(float64(n) / rate * float64(time.Second)))
			receipts = append(receipts, free.Add(trip(now.Sub(start))))
			if now.Sub(start) > time.Second {
				queue = max(queue, free.Sub(now))
			}
		}
		now = receipts[0]
		receipts = receipts[1:]
		p.acknowledge(p.inFlight[0].end, now)
	}
	return float64(p.acked) / rate / length.Seconds(), queue
}

func TestPacerFillsTheLinkWithAShortQueue(t *testing.T) {
	for _, rate := range []float64{1e6, 10e6, 30e6} {
		for _, trip := range []time.Duration{0, 20 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond} {
			used, queue := simulate(rate, func(time.Duration) time.Duration { return trip })
			assert.Greater(t, used, 1/1.25, "%v B/s, %v", rate, trip)
			assert.Less(t, queue, 100*time.Millisecond, "%v B/s, %v", rate, trip)
		}
	}
}

func TestPacerRecoversWhenThePathGetsLonger(t *testing.T) {
	used, _ := simulate(5e6, func(elapsed time.Duration) time.Duration {
		if elapsed < time.Second {
			return 5 * time.Millisecond
		}
		return 120 * time.Millisecond
	})
	assert.Greater(t, used, 0.6)
}
