package journal

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
)

func TestALongJournalIsSentInPartsAndNeverLoadedWhole(t *testing.T) {
	j, _ := detached(t)
	entry := wire.Entry{What: wire.Unsupported, Detail: strings.Repeat("word ", 100)}
	store(t, j, slices.Repeat([]wire.Entry{entry}, 1000)...)
	paced := &proxy{}
	for {
		frames, last := j.Backlog(32 << 10)
		if len(frames) == 0 {
			break
		}
		require.Less(t, len(frames), 70)
		again, _ := j.Backlog(32 << 10)
		require.Equal(t, frames, again, "a part that is not acknowledged comes again")
		paced.Send(frames...)
		j.Acknowledge(last)
		store(t, j, entry)
	}
	live := attach(j)
	assert.Less(t, len(live.entries), 300)
	numbers := append(paced.numbers(), live.numbers()...)
	require.EqualValues(t, j.last, len(numbers))
	for i, number := range numbers {
		require.EqualValues(t, i+1, number)
	}
}
