//go:build unported

package journal

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// proxy is a link that keeps the entries that it is sent.
type proxy struct{ entries []wire.Entry }

func (p *proxy) Fail(error) {}

func (p *proxy) Send(frames ...wire.Frame) {
	for _, f := range frames {
		if e, err := wire.ParseEntry(f); f.Kind == wire.KindEntry && err == nil {
			p.entries = append(p.entries, e)
		}
	}
}

func (p *proxy) numbers() (list []uint64) {
	for _, e := range p.entries {
		list = append(list, e.Number)
	}
	return list
}

func attach(j *Journal) *proxy {
	p := &proxy{}
	j.Load(func() { j.Attach(p, wire.Frame{Kind: wire.KindWelcome}) })
	return p
}

func header() wire.Frame {
	return wire.Message(wire.KindRemains, 0, wire.Welcome{Version: wire.Version})
}

// detached returns a journal whose first link has ended, and its path.
func detached(t *testing.T) (*Journal, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state", "w.journal")
	j := New([]string{path}, header)
	t.Cleanup(j.Close)
	j.Detach(attach(j))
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
	p := attach(j)
	assert.Equal(t, []uint64{1, 2, 3}, p.numbers())

	j.Acknowledge(2)
	assert.FileExists(t, path)
	j.Detach(p)
	store(t, j, wire.Entry{})
	assert.Equal(t, []uint64{3, 4}, attach(j).numbers())
	assert.False(t, j.WaitAcknowledged(time.Millisecond))
	assert.EqualValues(t, 4, j.Acknowledge(99), "what was never sent cannot be acknowledged")
	assert.True(t, j.WaitAcknowledged(time.Minute))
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
	assert.Nil(t, relay.Decode(attach(j).entries[0].Line).Fault, "the proxy can still check it")
}

func TestTornFileGivesItsWholeEntries(t *testing.T) {
	j, path := detached(t)
	store(t, j, wire.Entry{}, wire.Entry{})
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()-3))
	assert.Equal(t, []uint64{1}, attach(j).numbers())
}

func TestFileThatCannotBeWrittenLosesNothing(t *testing.T) {
	j, path := detached(t)
	require.NoError(t, os.WriteFile(filepath.Dir(path), nil, 0o600))
	j.Append(wire.Entry{})
	require.ErrorContains(t, j.Sync(), filepath.Dir(path))
	assert.Equal(t, []uint64{1}, attach(j).numbers())
}

func TestStalledWriteHoldsUpNoAppend(t *testing.T) {
	stalled, resume := make(chan struct{}), make(chan struct{})
	j := New([]string{filepath.Join(t.TempDir(), "w.journal")}, func() wire.Frame {
		close(stalled)
		<-resume
		return header()
	})
	t.Cleanup(j.Close)
	j.Detach(attach(j))
	j.Append(wire.Entry{})
	<-stalled
	assert.EqualValues(t, 2, j.Append(wire.Entry{}))
	close(resume)
	require.NoError(t, j.Sync())
	assert.Equal(t, []uint64{1, 2}, attach(j).numbers())
}

func TestEndOfAReplacedLinkChangesNothing(t *testing.T) {
	j, path := detached(t)
	old, current := attach(j), attach(j)
	j.Detach(old)
	store(t, j, wire.Entry{})
	assert.Equal(t, []uint64{1}, current.numbers())
	assert.NoFileExists(t, path)
}

func TestFileMovesToTheSparePlaceWhole(t *testing.T) {
	home := filepath.Join(t.TempDir(), "state")
	spare := filepath.Join(t.TempDir(), "w.journal")
	j := New([]string{filepath.Join(home, "w.journal"), spare}, header)
	t.Cleanup(j.Close)
	j.Detach(attach(j))
	store(t, j, wire.Entry{})
	assert.NoFileExists(t, spare)

	require.NoError(t, os.RemoveAll(home))
	require.NoError(t, os.Symlink("nowhere", home)) // no folder can be made there
	store(t, j, wire.Entry{})
	assert.Len(t, slices.Collect(Read(spare)), 3, "the header and both entries")
	assert.Equal(t, []uint64{1, 2}, attach(j).numbers())
}

func TestRemovedFileLosesNothing(t *testing.T) {
	j, path := detached(t)
	store(t, j, wire.Entry{})
	require.NoError(t, os.Remove(path))
	assert.Equal(t, []uint64{1}, attach(j).numbers())
}
