package daemon

import (
	"bytes"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/relay"
)

func TestRequestAtTheCapArrivesWhole(t *testing.T) {
	// All but a little of the budget is taken, or one byte a read would make this slow.
	const room = 100_000
	for _, end := range []string{"", "\n", "\r\n"} {
		b := budget{used: relay.MaxRequest - room}
		request := strings.Repeat("x", room)
		line, whole, err := b.read(iotest.OneByteReader(strings.NewReader(request + end)))
		require.NoError(t, err)
		assert.True(t, whole && string(line) == request)
		assert.Equal(t, relay.MaxRequest, b.used)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("x"), len(p))), nil }

func TestRequestPastTheCapIsRefusedAtOnce(t *testing.T) {
	for _, taken := range []int{0, relay.MaxRequest} {
		b := budget{used: taken}
		head, whole, err := b.read(io.MultiReader(strings.NewReader(`{"id":"r7",`), endless{}))
		require.NoError(t, err)
		assert.False(t, whole)
		assert.True(t, bytes.HasPrefix(head, []byte(`{"id":"r7"`)), "its start names it")
		assert.Equal(t, taken, b.used)
	}
}

func TestBudgetIsGivenBackAfterAnError(t *testing.T) {
	var b budget
	_, _, err := b.read(io.MultiReader(strings.NewReader("part"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.Error(t, err)
	assert.Zero(t, b.used)
	assert.True(t, b.take(1))
	assert.False(t, b.take(math.MaxInt))
}
