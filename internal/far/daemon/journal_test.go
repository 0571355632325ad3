package daemon

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func newJournal(t *testing.T) *journal {
	t.Helper()
	j := &journal{
		path:   filepath.Join(t.TempDir(), "state", "w.journal"),
		header: func() wire.Frame { return wire.Message(wire.KindRemains, 0, wire.Welcome{Version: wire.Version}) },
	}
	t.Cleanup(j.close)
	return j
}

func numbers(entries []wire.Entry) (list []uint64) {
	for _, e := range entries {
		list = append(list, e.Number)
	}
	return list
}

func TestJournalKeepsEntriesUntilAcknowledged(t *testing.T) {
	j := newJournal(t)
	j.remember(wire.Entry{Number: 1})
	require.NoError(t, j.store(wire.Entry{Number: 2}))
	require.NoError(t, j.store(wire.Entry{Number: 3}))
	j.load()
	assert.Equal(t, []uint64{1, 2, 3}, numbers(j.memory))

	j.acknowledge(2)
	assert.FileExists(t, j.path)
	require.NoError(t, j.store(wire.Entry{Number: 4}))
	j.load()
	assert.Equal(t, []uint64{3, 4}, numbers(j.memory))
	j.acknowledge(4)
	assert.NoFileExists(t, j.path)
}

func TestJournalHoldsNoSecret(t *testing.T) {
	const command = "API_TOKEN=hunter2hunter2 deploy"
	j := newJournal(t)
	request := relay.NewRequest("r1", relay.NewWorkspaceID(), 0, relay.Respawn{Launch: relay.Launch{Command: []string{command}}})
	require.NoError(t, j.store(wire.Entry{Number: 1, Argv: []string{"respawn-pane", command}, Line: relay.Encode(request), Detail: command}))
	stored, err := os.ReadFile(j.path)
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "hunter2")
	j.load()
	assert.Nil(t, relay.Decode(j.memory[0].Line).Fault, "the proxy can still check it")
}

func TestTornJournalGivesItsWholeEntries(t *testing.T) {
	j := newJournal(t)
	require.NoError(t, j.store(wire.Entry{Number: 1}, wire.Entry{Number: 2}))
	require.NoError(t, os.Truncate(j.path, j.size-3))
	j.load()
	assert.Equal(t, []uint64{1}, numbers(j.memory))
}

func TestJournalThatCannotBeWrittenLosesNothing(t *testing.T) {
	j := newJournal(t)
	require.NoError(t, os.WriteFile(filepath.Dir(j.path), nil, 0o600))
	j.remember(wire.Entry{Number: 1})
	require.ErrorContains(t, j.store(wire.Entry{Number: 2}), j.path)
	assert.Equal(t, []uint64{1}, numbers(j.memory))
}
