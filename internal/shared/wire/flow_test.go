package wire

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slowPair returns the two ends of a link that the sender knows to be slow.
func slowPair(t *testing.T, flow Flow) (far, near *Conn) {
	a, b := net.Pipe()
	far = NewConn(a)
	near = NewConn(b)
	t.Cleanup(func() {
		far.Close(0)
		near.Close(0)
	})
	far.StartFlow(flow)
	far.gauge.slow = true
	return far, near
}

// nextFrame skips requests for receipts. It also returns the frame's size on the link.
func nextFrame(t *testing.T, near *Conn, z *Inflater) (f Frame, size int) {
	for f.Kind = KindReceipt; f.Kind == KindReceipt; {
		outer, err := near.Recv()
		require.NoError(t, err)
		size = len(outer.Payload)
		f, err = z.Open(outer)
		require.NoError(t, err)
	}
	return f, size
}

func TestFramesOfAnySizeSurviveCompression(t *testing.T) {
	far, near := slowPair(t, Flow{Compress: true})
	random := rand.New(rand.NewPCG(1, 2))
	var z Inflater
	// The first two end exactly where deflate's window does.
	for i, size := range []int{32<<10 - headerSize, 64<<10 - headerSize, 0, 1, 23, 500, maxDeflated - headerSize, maxDeflated, 40, 70_000} {
		payload := make([]byte, size)
		for j := range payload {
			payload[j] = byte(random.IntN(4 + i%2*252))
		}
		far.Send(Frame{Kind: KindEntry, Stream: uint32(i), Payload: payload})
		f, _ := nextFrame(t, near, &z)
		require.Equal(t, KindEntry, f.Kind)
		require.EqualValues(t, i, f.Stream)
		require.True(t, bytes.Equal(payload, f.Payload), "a frame of %d bytes", size)
	}
}

func TestOnlyASlowLinkIsCompressedAndNeverItsStreams(t *testing.T) {
	text := bytes.Repeat([]byte("the same again "), 100)
	shrinks := func(flow Flow, slow bool, kind Kind) bool {
		far, near := slowPair(t, flow)
		far.gauge.slow = slow
		far.Send(Frame{Kind: kind, Payload: text})
		_, size := nextFrame(t, near, &Inflater{})
		return size < len(text)
	}
	assert.True(t, shrinks(Flow{Compress: true}, true, KindOutput))
	assert.False(t, shrinks(Flow{Compress: true}, false, KindOutput))
	assert.False(t, shrinks(Flow{}, true, KindOutput))
	assert.False(t, shrinks(Flow{Compress: true}, true, KindStreamData))
}

func deflated(plain []byte, declared int) Frame {
	c := &Conn{queue: plain}
	c.deflateLocked(0)
	return Frame{Kind: KindDeflatedFirst, Stream: uint32(declared), Payload: c.queue[headerSize:]}
}

func TestInflaterRefusesWhatNoDaemonSends(t *testing.T) {
	whole := func(size int) []byte { return Frame{Kind: KindOutput, Payload: make([]byte, size)}.Append(nil) }
	for name, f := range map[string]Frame{
		"too large":      deflated(whole(maxDeflated), maxDeflated+headerSize),
		"understated":    deflated(whole(8<<20), 100),
		"overstated":     deflated(whole(50), 100),
		"no header":      deflated(whole(50), 3),
		"no first frame": {Kind: KindDeflated, Stream: 50, Payload: []byte{0}},
		"not deflate":    {Kind: KindDeflatedFirst, Stream: 50, Payload: []byte{0xff, 0xff}},
	} {
		_, err := new(Inflater).Open(f)
		assert.ErrorIs(t, err, ErrProtocol, name)
	}
}

func FuzzInflater(f *testing.F) {
	f.Add(deflated(Frame{Kind: KindOutput, Payload: make([]byte, 50)}.Append(nil), 59).Payload, uint32(59))
	f.Fuzz(func(t *testing.T, payload []byte, size uint32) {
		inner, err := new(Inflater).Open(Frame{Kind: KindDeflatedFirst, Stream: size, Payload: payload})
		if err == nil {
			assert.LessOrEqual(t, len(inner.Payload), maxDeflated)
		}
	})
}

func TestOutputThatCanWaitKeepsItsOrderAndArrives(t *testing.T) {
	far, near := slowPair(t, Flow{})
	far.gauge.pacer.base = 20 * time.Millisecond
	far.SendNumberSoon(KindOutput, 1, 0, nil)
	far.Send(Frame{Kind: KindBell, Stream: 2})
	far.SendNumberSoon(KindOutput, 3, 0, nil)
	for want := range uint32(3) {
		f, _ := nextFrame(t, near, &Inflater{})
		assert.Equal(t, want+1, f.Stream)
	}
}

func TestGaugeFindsTheWindowAndWhetherTheLinkIsSlow(t *testing.T) {
	for _, link := range []struct {
		rate float64
		rtt  time.Duration
		slow bool
	}{
		{125e3, 150 * time.Millisecond, true},
		{1e6, 80 * time.Millisecond, true},
		{1e6, 0, true},
		{100e6, 20 * time.Millisecond, false},
		{500e6, 100 * time.Microsecond, false},
	} {
		t.Run(fmt.Sprint(link.rate, link.rtt), func(t *testing.T) {
			type receipt struct {
				total uint64
				at    time.Time
			}
			g := gauge{pacer: newPacer(minOutputInFlight)}
			var coming []receipt
			now := time.Unix(0, 0)
			free := now
			for range 2000 {
				for int(g.pacer.sent-g.pacer.acked) < g.window() {
					const size = 2 << 10
					if free.Before(now) {
						free = now
					}
					free = free.Add(time.Duration(size / link.rate * float64(time.Second)))
					total, ask := g.add(size, now)
					if ask {
						coming = append(coming, receipt{total, free.Add(link.rtt)})
					}
				}
				now = coming[0].at
				g.receive(coming[0].total, now)
				coming = coming[1:]
			}
			assert.Equal(t, link.slow, g.slow)
			assert.Equal(t, !link.slow, g.fast)
			queue := float64(g.window())/link.rate - link.rtt.Seconds()
			assert.InDelta(t, 0.05, queue, 0.05, "the link is kept busy, with a short queue")
		})
	}
}
