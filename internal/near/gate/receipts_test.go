package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/receipt"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestOnlyAReceiptMakesAnEntryTheUsers(t *testing.T) {
	d := newFixture(t)
	d.policy.DenyMethods = []relay.Method{relay.MethodSplit}
	d.holding(0)
	book := receipt.In(t.TempDir())
	d.records.receipts = book
	issue := func(daemon string, e wire.Entry) string {
		issued, err := book.Issue(daemon, 1, []relay.Method{e.Method})
		require.NoError(t, err)
		require.NoError(t, issued.Recorded(e.Number))
		issued.Close(true)
		return issued.Name()
	}
	claim := func(e wire.Entry, receipt string) wire.Entry {
		e.Receipt = receipt
		return decided(e)
	}
	forSplit := issue(d.daemon, split(1, 0))
	forText := issue(d.daemon, asked(5, 0, relay.SendText{Text: "x"}))
	d.feed(
		claim(split(1, 1), forSplit),
		claim(split(2, 2), forSplit),
		claim(split(3, 3), forText),
		claim(split(4, 4), issue("another daemon", split(4, 0))),
		claim(asked(5, 0, relay.SendText{Text: "x"}), "../receipts/"+forText),
	)
	assert.True(t, d.ledger.Holds(1))
	assert.Equal(t, []relay.SurfaceID{2, 3, 4}, d.quarantinedIDs())
	var flags []bool
	for _, record := range d.log.records(t) {
		if record.Number > 0 {
			flags = append(flags, strings.Contains(record.Flag, falseUserFlag))
		}
	}
	assert.Equal(t, []bool{false, true, true, true, true}, flags)
}

func TestTheGateRecordsWhatACommandThatWasCutOffCouldNot(t *testing.T) {
	d := newFixture(t)
	d.policy.DenyMethods = []relay.Method{relay.MethodSplit}
	d.holding(0)
	d.records.receipts = receipt.In(t.TempDir())
	issued, err := d.records.receipts.Issue(d.daemon, 1, []relay.Method{relay.MethodSplit})
	require.NoError(t, err)
	issued.Close(false)
	e := decided(split(1, 1))
	e.Receipt = issued.Name()
	d.feed(e)
	assert.True(t, d.ledger.Holds(1))
	d.logged("1 allow %1")
	assert.Equal(t, audit.User, d.log.records(t)[0].Caller)
}

func TestACommandThatWasCutOffCoversOnlyWhatItCouldDo(t *testing.T) {
	for name, c := range map[string]struct {
		most            int
		ago             time.Duration
		live            bool
		wantQuarantined []relay.SurfaceID
	}{
		"more than it makes":       {most: 2, wantQuarantined: []relay.SurfaceID{3}},
		"just after its end":       {most: 3, live: true},
		"long after its end":       {most: 3, ago: time.Hour, live: true, wantQuarantined: []relay.SurfaceID{1, 2, 3}},
		"from the time of absence": {most: 3, ago: time.Hour},
	} {
		folder := t.TempDir()
		book := receipt.In(folder)
		issued, err := book.Issue(daemonID, c.most, []relay.Method{relay.MethodSplit})
		require.NoError(t, err)
		issued.Close(false)
		require.NoError(t, os.Chtimes(filepath.Join(folder, "receipts", issued.Name()), time.Time{}, time.Now().Add(-c.ago)))
		var quarantined []relay.SurfaceID
		// Each entry comes to a gate of its own, as when commands collect the journal. The first comes twice.
		for _, id := range []relay.SurfaceID{1, 1, 2, 3} {
			d := newFixture(t)
			d.policy.DenyMethods = []relay.Method{relay.MethodSplit}
			d.holding(0)
			d.records.receipts, d.live = book, c.live
			e := decided(split(uint64(id), id))
			e.Receipt = issued.Name()
			d.feed(e)
			quarantined = append(quarantined, d.quarantinedIDs()...)
		}
		assert.Equal(t, c.wantQuarantined, slices.Compact(quarantined), name)
	}
}

func TestAnEntryThatOvertakesItsCommandIsRecordedByOneOfThem(t *testing.T) {
	for want, then := range map[string]func(*receipt.Receipt){
		"1 confirmed %0": func(r *receipt.Receipt) { assert.NoError(t, r.Recorded(1)) },
		"1 allow %0":     func(r *receipt.Receipt) { r.Close(false) },
	} {
		synctest.Test(t, func(t *testing.T) {
			d := newFixture(t).holding(0)
			d.records.receipts = receipt.In(t.TempDir())
			issued, err := d.records.receipts.Issue(d.daemon, 1, []relay.Method{relay.MethodSendText})
			require.NoError(t, err)
			defer issued.Close(false)
			e := decided(asked(1, 0, relay.SendText{Text: "x"}))
			e.Receipt = issued.Name()
			time.AfterFunc(wire.AckDelay, func() { then(issued) })
			d.feed(e)
			d.logged(want)
		})
	}
}

func TestAReceiptIsKeptUntilTheHostHasHadItsAcknowledgement(t *testing.T) {
	for linkLasts, want := range map[bool]receipt.Cover{false: receipt.Recorded, true: receipt.None} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			feed := r.connect(t)
			r.settle()
			book := receipt.In(t.TempDir())
			r.records.receipts = book
			issued, err := book.Issue(daemonID, 1, []relay.Method{relay.MethodSplit})
			require.NoError(t, err)
			require.NoError(t, issued.Recorded(1))
			issued.Close(true)
			e := decided(split(1, 1))
			e.Receipt = issued.Name()
			feed.tell(e)
			time.Sleep(wire.DeadAfter)
			if !linkLasts {
				feed.conn.Fail(link.ErrSilent)
			}
			time.Sleep(time.Minute)
			require.NoError(t, r.Close())
			assert.Equal(t, want, book.Take(receipt.Claim{Receipt: e.Receipt, Daemon: daemonID, Method: e.Method, Entry: 1}, 0))
		})
	}
}
