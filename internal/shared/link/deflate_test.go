package link

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/linktest"
)

func TestFramesOfAnySizeSurviveCompression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var z inflater
	for range 2 {
		d := newDeflater()
		_, err := z.open(frame{kind: kindDeflated})
		require.NoError(t, err)
		// The first two end exactly where deflate's window does.
		for i, size := range []int{32<<10 - headerSize, 32<<10 - headerSize, minDeflated, maxDeflated, maxDeflated, 500, 40} {
			sent := frame{kindData, uint32(i), make([]byte, size)}
			for j := range sent.payload {
				sent.payload[j] = byte(random.IntN(4 + i%2*252))
			}
			wrapped := d.wrap(sent)
			require.LessOrEqual(t, len(wrapped.payload), maxPayload)
			got, err := z.open(wrapped)
			require.NoError(t, err)
			require.True(t, bytes.Equal(sent.append(nil), got.append(nil)), "a frame of %d bytes", size)
		}
	}
}

func TestOnlyASlowNetworkIsCompressedAndNeverBulk(t *testing.T) {
	text := bytes.Repeat([]byte("the same again "), 1000)
	for name, test := range map[string]struct {
		network           linktest.Network
		class             Class
		compress, shrinks bool
	}{
		"slow":       {slow, Visible, true, true},
		"fast":       {instant, Visible, true, false},
		"not wanted": {slow, Visible, false, false},
		"bulk":       {slow, Bulk, true, false},
	} {
		simulate(t, name, func(t *testing.T) {
			p := connect(t, test.network, Options{Paced: true, Compress: test.compress})
			caller, callee := p.open()
			p.far.Ping()
			time.Sleep(time.Second)
			callee.SetClass(test.class)
			callee.Post(text)
			callee.Post(nil)
			got, err := io.ReadAll(caller)
			require.NoError(t, err)
			assert.Equal(t, text, got)
			assert.Equal(t, test.shrinks, p.farEnd.Written() < len(text))
		})
	}
}
