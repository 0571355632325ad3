package wire

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/relay"
)

func TestEntryCarriesItsLineUntouched(t *testing.T) {
	sent := Entry{
		Number: 4, What: Asked, Caller: 0, Surface: relay.NoSurface, Next: 2, Argv: []string{"two\nlines"},
		Line: []byte("{\"a\":1,\n \"a\":\"\xff\"}\n"),
	}
	stamped := sent
	stamped.Made = time.Now()
	payload, err := stamped.MarshalBinary()
	require.NoError(t, err)
	got, err := link.Decode[Entry](payload)
	require.NoError(t, err)
	clear(payload)
	assert.Equal(t, sent, got)
}

func TestEntryThatNamesNoPaneIsNotTheLeads(t *testing.T) {
	got, err := link.Decode[Entry]([]byte(`{"number":1}`))
	require.NoError(t, err)
	assert.Equal(t, relay.NoSurface, got.Caller)
	assert.Equal(t, relay.NoSurface, got.Surface)
}

func TestLargestRequestFitsTheJournal(t *testing.T) {
	payload, err := Entry{Argv: []string{strings.Repeat("\x01", 256<<10)}, Line: make([]byte, relay.MaxRequest)}.MarshalBinary()
	require.NoError(t, err)
	assert.Less(t, len(payload), Journal.Limit)
}
