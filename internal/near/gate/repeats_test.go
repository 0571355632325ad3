package gate

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestAFloodIsCountedAndLosesNothing(t *testing.T) {
	r := newRig(t)
	feed := r.connect(t)
	for range 5000 {
		require.True(t, r.Record(audit.Record{Event: audit.Decision, Decision: audit.Deny, Method: methodClipboard, Caller: "%0"}))
	}
	for n := range uint64(100) {
		feed.tell(asked(n+1, 7, relay.Close{}))
	}
	feed.tell(happened(101, wire.Exited, 0))
	require.NoError(t, r.Close())

	totals := map[relay.Method]uint64{}
	var last uint64
	records := r.log.records(t)
	for _, record := range records {
		totals[record.Method] += max(record.Count, 1)
		if record.Number > 0 {
			assert.Equal(t, last+max(record.Count, 1), record.Number, "entries stay in order, and none is left out")
			last = record.Number
		}
	}
	assert.EqualValues(t, 5000, totals[methodClipboard])
	assert.EqualValues(t, 100, totals[relay.MethodClose])
	assert.Less(t, len(records), 40)
}

func TestWhatTypesOrRunsIsNeverMerged(t *testing.T) {
	var rs repeats
	for n := range uint64(3 * singleRepeats) {
		typed := audit.Record{Event: audit.Decision, Decision: audit.Allow, Method: relay.MethodSendText, Number: n + 1}
		assert.Len(t, rs.add(typed, time.Now()), 1)
	}
}

func TestARunIsWrittenOnceItPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for range singleRepeats + 3 {
			r.Record(audit.Record{Event: audit.Decision, Decision: audit.Deny, Method: methodClipboard})
		}
		time.Sleep(3 * repeatPause)
		records := r.log.records(t)
		require.Len(t, records, singleRepeats+1)
		assert.EqualValues(t, 3, records[singleRepeats].Count)
		require.NoError(t, r.Close())
	})
}

func TestAFullLogRefusesTheHostAndTellsTheUser(t *testing.T) {
	r := newRig(t)
	r.Configure(r.options.Policy, audit.Options{MaxBytes: 4096})
	feed := r.connect(t)
	for n := range uint64(200) {
		feed.tell(asked(n+1, 0, relay.SendText{Text: "x"}))
	}
	require.NoError(t, r.RecordUser(audit.Record{Event: audit.Decision, Decision: audit.Allow, Method: relay.MethodClose}))
	assert.False(t, r.Record(audit.Record{Event: audit.Decision, Decision: audit.Allow, Method: methodClipboard}))
	assert.Contains(t, string(r.log.text(t)), "refused because the user's audit log is full")
	r.Configure(r.options.Policy, audit.Options{})
	require.NoError(t, r.Close())
	require.Len(t, r.warnings, 1)
	assert.Contains(t, r.warnings[0], "raise [audit] max_bytes")
	report, err := audit.Verify(string(r.log), "")
	require.NoError(t, err)
	assert.EqualValues(t, 1, report.First)
}

func TestAGapRunsFromTheEntryBeforeItToTheOneAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		feed := r.connect(t)
		start := time.Now()
		feed.tell(happened(1, wire.Exited, 0))
		time.Sleep(10 * time.Second)
		late := happened(5, wire.Exited, 0)
		late.Time = start.Add(4 * time.Second)
		feed.tell(late)
		require.NoError(t, r.Close())
		records := r.log.records(t)
		gap := records[len(records)-2]
		assert.Equal(t, []time.Time{start.UTC(), late.Time.UTC()}, []time.Time{gap.From, gap.Until})
	})
}
