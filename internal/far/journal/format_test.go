package journal

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// The samples never change. A daemon of the release that wrote version 1 left v1.journal and v1.screens,
// after its proxy had stopped during a split. v2.journal holds the same entries in version 2.

func read(t *testing.T, path string) (wire.Welcome, []wire.Entry) {
	t.Helper()
	header, entries, ok := Read(path)
	require.True(t, ok)
	return header, slices.Collect(entries)
}

func TestAJournalOfEveryVersionOpensWhole(t *testing.T) {
	for path, stored := range map[string]int{"testdata/v1.journal": 1, "testdata/v2.journal": 2} {
		header, entries := read(t, path)
		assert.Equal(t, wire.Welcome{
			Version: stored, Daemon: "09922b568f112aac4698693a7c23d3c8", Workspace: "ddf0145a81701ab0d1bb334475144df8", PTY: true, Account: "root",
			Last: 5, Acknowledged: 3, Held: []wire.HeldPane{{Surface: 0, Maker: relay.NoSurface, Run: 1}, {Surface: 1, Maker: 0, Run: 1}},
		}, header)
		var whats []wire.What
		for i, e := range entries {
			assert.EqualValues(t, 4+i, e.Number)
			whats = append(whats, e.What)
		}
		require.Equal(t, []wire.What{
			wire.Withdrawn, wire.Decided, wire.Started, wire.Exited, wire.Closed, wire.Decided,
			wire.Unsupported, wire.Decided, wire.Closed, wire.Exited, wire.Closed, wire.Ended,
		}, whats)

		split := entries[1]
		request := relay.Decode(split.Line)
		assert.Nil(t, request.Fault)
		assert.Equal(t, relay.Split{Launch: relay.Launch{Command: []string{"exit 3"}, Dir: "/"}, Direction: relay.Down}, request.Params)
		split.Line = nil
		assert.Equal(t, wire.Entry{
			Number: 5, What: wire.Decided, Time: time.Date(2027, 1, 2, 13, 44, 47, 134545025, time.UTC), RequestID: "r2", Method: relay.MethodSplit,
			Argv: []string{"split-window", "-d", "exit 3"}, Next: 2, Supersedes: 4,
		}, split)
		assert.Contains(t, entries[6].Detail, "panes have no modes here")
		assert.Equal(t, new(2), entries[11].Status)
	}
}

func storeFile(t *testing.T, header wire.Welcome, entries []wire.Entry) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "w.journal")
	f := file{paths: []string{path}, header: func() wire.Welcome { return header }}
	require.NoError(t, f.append(entries))
	f.close()
	return path
}

func TestAConvertedJournalIsStoredInVersion2AndNotConvertedAgain(t *testing.T) {
	header, converted := read(t, "testdata/v1.journal")
	path := storeFile(t, header, converted)
	header, again := read(t, path)
	assert.Equal(t, 2, header.Version)
	assert.Equal(t, numbers(converted), numbers(again))
	assert.Equal(t, converted[1:], again[1:])
}

func TestEachLostVerdictOfVersion1GetsItsPlace(t *testing.T) {
	stored := []wire.Entry{{Number: 1}, {Number: 3}, {Number: 4, Supersedes: 2}, {Number: 7, Supersedes: 6}}
	assert.Equal(t, []uint64{1, 2, 3, 4, 6, 7}, numbers(slices.Collect(withWithdrawn(slices.Values(stored)))))
}

func TestAFileThatIsNoJournalIsNotRead(t *testing.T) {
	for _, path := range []string{"testdata/v1.screens", "testdata/missing", "format.go"} {
		_, _, ok := Read(path)
		assert.False(t, ok, path)
	}
}

func TestLastScreensOfVersion1OpenWhole(t *testing.T) {
	screens := ReadScreens("testdata/v1.screens")
	require.Len(t, screens, 3)
	assert.Equal(t, []wire.LastScreen{{Pane: 2, Status: new(3)}, {Pane: 1, Text: "API_TOKEN=[redacted]"}}, screens[:2])
	assert.True(t, screens[2].Lead)
	assert.True(t, strings.HasSuffix(screens[2].Text, "\nthe last words"))

	path := filepath.Join(t.TempDir(), "w.screens")
	require.NoError(t, WriteScreens(path, screens))
	assert.Equal(t, screens, ReadScreens(path))
}
