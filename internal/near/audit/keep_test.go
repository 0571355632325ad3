package audit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/relay"
)

// ask returns what a query prints, and what it warns of.
func ask(t *testing.T, q Query, dir string) (out, warnings string, err error) {
	var text strings.Builder
	q.Warn = func(err error) { warnings += err.Error() + "\n" }
	err = Show(t.Context(), &text, []string{dir}, q)
	return text.String(), warnings, err
}

func TestAFullLogDeletesNothingYoungAndAllowsNothing(t *testing.T) {
	dir := t.TempDir()
	log := open(t, dir, Options{MaxBytes: 4096})
	n := 0
	for err := error(nil); err == nil; n++ {
		require.Less(t, n, 1000)
		err = log.AppendAllowance(split(n + 1))
	}
	require.ErrorIs(t, log.Full(), ErrFull)
	assert.EqualValues(t, 1, verified(t, dir).First)

	denials := 0
	for log.Append(Record{Event: Decision, Decision: Deny}) == nil {
		denials++
		require.Less(t, denials, 1000)
	}
	assert.Positive(t, denials, "denials have some room, but not without end")
	require.NoError(t, log.Append(Record{Event: Decision, Decision: Allow, Caller: User}))

	log.Configure(Options{MaxBytes: 1 << 20})
	require.NoError(t, log.AppendAllowance(split(n)))
	require.NoError(t, log.Full())
	assert.EqualValues(t, 1, verified(t, dir).First)
}

func TestOnlyFilesThatAreOldEnoughMakeRoom(t *testing.T) {
	for age, deleted := range map[int]bool{89: false, 91: true} {
		dir := t.TempDir()
		writtenAt(t, dir, Record{Time: time.Now().AddDate(0, 0, -age), Detail: "old"})
		log := open(t, dir, Options{MaxBytes: 1})
		fill(t, log, 1, defaultKeep)
		assert.Equal(t, deleted, log.AppendAllowance(split(99)) == nil, age)
		assert.Equal(t, deleted, verified(t, dir).First == 2, age)
		require.ErrorIs(t, log.AppendAllowance(split(100)), ErrFull, "the second file is new")
	}
}

func TestToolCallsLeaveRoomForOtherRecords(t *testing.T) {
	for _, options := range []Options{{MaxBytes: 4096}, {MaxBytes: 4096, Keep: 1}} {
		dir := t.TempDir()
		log := open(t, dir, options)
		for n := 0; log.HasToolRoom(); n++ {
			require.Less(t, n, 1000)
			require.NoError(t, log.Append(Record{Event: Tool, What: Called}))
		}
		require.NoError(t, log.AppendAllowance(split(1)))
		assert.EqualValues(t, 1, verified(t, dir).First)
		log.Configure(Options{Keep: 100})
		assert.True(t, log.HasToolRoom())
	}
}

func TestVerifyFindsAFileThatRotationDidNotDelete(t *testing.T) {
	for name, want := range map[string]string{"audit.3.jsonl": "no rotate record says", FileName: "audit.jsonl is missing"} {
		dir := t.TempDir()
		fill(t, open(t, dir, Options{MaxBytes: 1, Keep: 2}), 1, 5)
		require.Greater(t, verified(t, dir).First, uint64(1))
		require.NoError(t, os.Remove(filepath.Join(dir, name)))
		_, err := Verify(dir, "")
		assert.ErrorContains(t, err, want)
	}
}

func TestADeletedStretchIsNotAQuietOne(t *testing.T) {
	dir := t.TempDir()
	start := time.Now()
	fill(t, open(t, dir, Options{MaxBytes: 1, Keep: 1}), 1, 4)
	_, warnings, err := ask(t, Query{Until: start}, dir)
	require.ErrorIs(t, err, ErrIncomplete)
	assert.Contains(t, warnings, "were deleted")
	_, warnings, err = ask(t, Query{Since: time.Now()}, dir)
	require.NoError(t, err)
	assert.Empty(t, warnings)
}

func TestAGapShowsInEveryQueryThatOverlapsIt(t *testing.T) {
	for name, gap := range map[string]Record{
		"with its times":       {From: noon(10), Until: noon(30)},
		"of the first release": {},
	} {
		dir := t.TempDir()
		gap.Time, gap.Event, gap.What, gap.Daemon, gap.Flag = noon(30), Lifecycle, Gap, "d", "entries 2 to 5 are missing"
		writtenAt(t, dir, Record{Time: noon(10), Daemon: "d", Number: 1}, gap)

		for _, q := range []Query{{Since: noon(15), Until: noon(20)}, {Since: noon(15), Until: noon(20), JSON: true}, {Pane: "%7"}} {
			out, warnings, err := ask(t, q, dir)
			require.ErrorIs(t, err, ErrIncomplete, name)
			assert.Empty(t, out, name)
			assert.Contains(t, warnings, "has a gap from 2020 Mar 10 12:10:00 to 2020 Mar 10 12:30:00: entries 2 to 5", name)
		}
		_, warnings, err := ask(t, Query{Until: noon(20)}, dir)
		require.NoError(t, err, "there is a record to show")
		assert.Contains(t, warnings, "has a gap", name)
		for _, q := range []Query{{Until: noon(5)}, {Since: noon(35)}} {
			_, warnings, err := ask(t, q, dir)
			require.NoError(t, err, name)
			assert.Empty(t, warnings, name)
		}
	}
}

func TestAFailedSyncLastsUntilTheRecordsAreStored(t *testing.T) {
	dir := t.TempDir()
	log := open(t, dir, Options{})
	fill(t, log, 1, 2)
	// A pipe cannot be synced, and a file that has lost its name cannot be written again.
	reader, pipe, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer pipe.Close()
	path := filepath.Join(dir, FileName)
	require.NoError(t, os.Rename(path, path+".aside"))
	log.mu.Lock()
	file := log.file
	log.file = pipe
	log.syncTimer = time.NewTimer(time.Hour)
	log.mu.Unlock()

	require.Error(t, log.Sync())
	require.Error(t, log.Append(split(3)))
	require.Error(t, log.Sync(), "the failure is not forgotten once it has been told")

	require.NoError(t, os.Rename(path+".aside", path))
	log.mu.Lock()
	log.file = file
	log.mu.Unlock()
	require.NoError(t, log.Sync())
	fill(t, log, 3, 3)
	assert.EqualValues(t, 3, verified(t, dir).Last)
}

func TestTheUsersOwnTextIsRecordedByItsLength(t *testing.T) {
	dir := t.TempDir()
	typed := Record{Argv: []string{"send-keys", "-t", "%1", "hunter2", "Enter"}, Params: relay.SendText{Text: "hunter2\r"}}
	require.NoError(t, AppendByUser(dir, Options{}, Origin{}, typed))
	assert.Contains(t, lines(t, dir)[0], `"argv":["send-keys","-t","%1","[length=7]","Enter"],"params":{"text":"[length=8]"}`)
}
