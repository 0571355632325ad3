package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// unread returns all that a reader has to give now.
func unread(r *Reader) (all []wire.Entry) {
	for entries, _ := r.Next(); len(entries) > 0; entries, _ = r.Next() {
		all = append(all, entries...)
	}
	return all
}

func numbers(entries []wire.Entry) (list []uint64) {
	for _, e := range entries {
		list = append(list, e.Number)
	}
	return list
}

// kept returns the numbers of the entries that a new link would be sent.
func kept(j *Journal) []uint64 { return numbers(unread(j.NewReader())) }

func header() wire.Welcome { return wire.Welcome{Daemon: "d"} }

// detached returns a journal whose first link has ended, and its path.
func detached(t *testing.T) (*Journal, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state", "w.journal")
	j := New([]string{path}, header)
	t.Cleanup(j.Close)
	j.Spool(true)
	return j, path
}

func store(t *testing.T, j *Journal, entries ...wire.Entry) {
	t.Helper()
	for _, e := range entries {
		j.Append(e)
	}
	require.NoError(t, j.Sync())
}

func TestEntriesAreKeptUntilAcknowledged(t *testing.T) {
	j, path := detached(t)
	store(t, j, wire.Entry{}, wire.Entry{})
	store(t, j, wire.Entry{})
	j.Spool(false)
	assert.Equal(t, []uint64{1, 2, 3}, kept(j))

	j.Acknowledge(2)
	assert.FileExists(t, path)
	j.Spool(true)
	store(t, j, wire.Entry{})
	assert.Equal(t, []uint64{3, 4}, kept(j))
	assert.EqualValues(t, 4, j.Acknowledge(99), "what was never sent cannot be acknowledged")
	j.Close()
	assert.NoFileExists(t, path)
}

func TestFileHoldsNoSecret(t *testing.T) {
	const command = "API_TOKEN=hunter2hunter2 deploy"
	j, path := detached(t)
	request := relay.NewRequest("r1", relay.NewWorkspaceID(), 0, relay.Respawn{Launch: relay.Launch{Command: []string{command}}})
	store(t, j, wire.Entry{Argv: []string{"respawn-pane", command}, Line: relay.Encode(request), Detail: command})
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "hunter2")
	assert.Nil(t, relay.Decode(unread(j.NewReader())[0].Line).Fault, "the proxy can still check it")
}

func TestTornFileGivesItsWholeEntries(t *testing.T) {
	j, path := detached(t)
	store(t, j, wire.Entry{}, wire.Entry{})
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()-3))
	assert.Equal(t, []uint64{1}, kept(j))
}

func TestFileThatCannotBeWrittenLosesNothing(t *testing.T) {
	j, path := detached(t)
	require.NoError(t, os.WriteFile(filepath.Dir(path), nil, 0o600))
	j.Append(wire.Entry{})
	require.ErrorContains(t, j.Sync(), filepath.Dir(path))
	assert.Equal(t, []uint64{1}, kept(j))
}

func TestStalledWriteHoldsUpNoAppend(t *testing.T) {
	stalled, resume := make(chan struct{}), make(chan struct{})
	j := New([]string{filepath.Join(t.TempDir(), "w.journal")}, func() wire.Welcome {
		close(stalled)
		<-resume
		return header()
	})
	t.Cleanup(j.Close)
	j.Spool(true)
	j.Append(wire.Entry{})
	<-stalled
	assert.EqualValues(t, 2, j.Append(wire.Entry{}))
	close(resume)
	require.NoError(t, j.Sync())
	assert.Equal(t, []uint64{1, 2}, kept(j))
}

func TestFileMovesToTheSparePlaceWhole(t *testing.T) {
	home := filepath.Join(t.TempDir(), "state")
	spare := filepath.Join(t.TempDir(), "w.journal")
	j := New([]string{filepath.Join(home, "w.journal"), spare}, header)
	t.Cleanup(j.Close)
	j.Spool(true)
	store(t, j, wire.Entry{})
	assert.NoFileExists(t, spare)

	require.NoError(t, os.RemoveAll(home))
	require.NoError(t, os.Symlink("nowhere", home)) // no folder can be made there
	store(t, j, wire.Entry{})
	_, entries, ok := Read(spare)
	require.True(t, ok)
	assert.Equal(t, []uint64{1, 2}, numbers(slices.Collect(entries)))
	assert.Equal(t, []uint64{1, 2}, kept(j))
}

func TestRemovedFileLosesNothing(t *testing.T) {
	j, path := detached(t)
	store(t, j, wire.Entry{})
	require.NoError(t, os.Remove(path))
	assert.Equal(t, []uint64{1}, kept(j))
}

func TestALongJournalIsReadInPartsWhileItGrows(t *testing.T) {
	j, _ := detached(t)
	entry := wire.Entry{What: wire.Unsupported, Detail: strings.Repeat("word ", 100)}
	store(t, j, slices.Repeat([]wire.Entry{entry}, 1000)...)
	r := j.NewReader()
	var read []wire.Entry
	for r.Behind() {
		part, _ := r.Next()
		require.Less(t, len(part), 130)
		read = append(read, part...)
		j.Acknowledge(part[len(part)-1].Number)
		store(t, j, entry)
	}
	assert.Greater(t, len(read), 700)
	j.Spool(false)
	j.Append(entry)
	read = append(read, unread(r)...)
	require.Len(t, read, int(j.Last()))
	for i, e := range read {
		require.EqualValues(t, i+1, e.Number)
	}
}

func TestAReaderGoesOnInAFileThatReplacesTheOneItRead(t *testing.T) {
	j, _ := detached(t)
	entry := wire.Entry{What: wire.Unsupported, Detail: strings.Repeat("word ", 100)}
	store(t, j, slices.Repeat([]wire.Entry{entry}, 500)...)
	r := j.NewReader()
	j.Acknowledge(uint64(len(unread(r))))
	store(t, j, slices.Repeat([]wire.Entry{entry}, 500)...)
	assert.Len(t, unread(r), 500)
}

func TestAnEntryAfterTheCloseLeavesTheFileAsItIs(t *testing.T) {
	j, path := detached(t)
	store(t, j, wire.Entry{}, wire.Entry{})
	j.Close()
	j.Append(wire.Entry{})
	require.Error(t, j.Sync())
	_, entries := read(t, path)
	assert.Equal(t, []uint64{1, 2}, numbers(entries))
}
