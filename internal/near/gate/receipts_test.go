package gate

import (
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
		issued, err := book.Issue(daemon, []relay.Method{e.Method})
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
	issued, err := d.records.receipts.Issue(d.daemon, []relay.Method{relay.MethodSplit})
	require.NoError(t, err)
	issued.Close(false)
	e := decided(split(1, 1))
	e.Receipt = issued.Name()
	d.feed(e)
	assert.True(t, d.ledger.Holds(1))
	d.logged("1 allow %1")
	assert.Equal(t, audit.User, d.log.records(t)[0].Caller)
}

func TestAnEntryThatOvertakesItsCommandIsRecordedByOneOfThem(t *testing.T) {
	for want, then := range map[string]func(*receipt.Receipt){
		"1 confirmed %0": func(r *receipt.Receipt) { assert.NoError(t, r.Recorded(1)) },
		"1 allow %0":     func(r *receipt.Receipt) { r.Close(false) },
	} {
		synctest.Test(t, func(t *testing.T) {
			d := newFixture(t).holding(0)
			d.records.receipts = receipt.In(t.TempDir())
			issued, err := d.records.receipts.Issue(d.daemon, []relay.Method{relay.MethodSendText})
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
			issued, err := book.Issue(daemonID, []relay.Method{relay.MethodSplit})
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
			assert.Equal(t, want, book.Covers(e.Receipt, daemonID, e.Method, 1, 0))
		})
	}
}
