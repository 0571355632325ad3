package gate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// flags returns the flag of each record that has one.
func (d logDir) flags(t *testing.T) (flags []string) {
	for _, r := range d.records(t) {
		if r.Flag != "" {
			flags = append(flags, r.Flag)
		}
	}
	return flags
}

func TestMissingEntriesAreFlaggedButAWithdrawnRequestIsNot(t *testing.T) {
	exit := func(number uint64) wire.Entry { return happened(number, wire.Exited, 0) }
	for name, c := range map[string]struct {
		entries []wire.Entry
		last    uint64
		want    string
	}{
		"none":               {entries: []wire.Entry{exit(1), exit(2)}, last: 2},
		"at the start":       {entries: []wire.Entry{exit(4)}, want: "1 to 3"},
		"one":                {entries: []wire.Entry{exit(1), exit(3)}, want: "2 to 2"},
		"at the end":         {entries: []wire.Entry{exit(1)}, last: 5, want: "2 to 5"},
		"withdrawn":          {entries: []wire.Entry{split(1, 1).Withdraw(), decided(again(2, split(1, 1)))}},
		"with one inbetween": {entries: []wire.Entry{split(1, 1).Withdraw(), exit(2), decided(again(3, split(1, 1)))}},
		"before one":         {entries: []wire.Entry{decided(again(5, split(4, 1)))}, want: "1 to 4"},
	} {
		r := newRig(t)
		feed := r.connect(t)
		feed.tell(append(c.entries, live(c.last))...)
		require.NoError(t, r.Close())
		if c.want == "" {
			assert.Empty(t, r.log.flags(t), name)
			continue
		}
		assert.Equal(t, []string{"the host's entries " + c.want + " are missing from this log"}, r.log.flags(t), name)
		assert.Equal(t, 1, feed.missed, name)
		known, err := audit.Summarize(string(r.log), daemonID)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, known.Highest, c.last, "the next proxy would flag it again")
	}
}

func TestPanesAreReconciledAfterAGap(t *testing.T) {
	r := newRig(t)
	feed := r.connect(t)
	feed.tell(split(5, 3))
	feed.tell(happened(6, wire.Closed, 3))
	feed.Reconcile(wire.Status{Panes: []wire.Pane{{ID: 2}, {ID: 3}}}, func() {})
	require.NoError(t, r.Close())
	assert.Equal(t, changes{"released %3 with 1", "released %0", "granted %2 /bin/tethermux"}, r.changes[2:])
}

func TestALostPaneThatThePolicyDeniesIsQuarantined(t *testing.T) {
	r := newRig(t)
	strict := authz.DefaultPolicy()
	strict.WhenDetached = authz.DetachedDeny
	r.Configure(strict, audit.Options{})
	r.connectWith(t, welcomeWith(0), strict).tell(live(0))
	feed := r.connectWith(t, welcomeWith(0), strict)
	feed.Reconcile(wire.Status{Panes: []wire.Pane{{ID: 0}, {ID: 2}}}, func() {})
	require.NoError(t, r.Close())
	assert.Equal(t, []relay.SurfaceID{2}, r.Quarantined())
}

func TestAnEarlierPolicyCountsUntilTheDaemonHasTheNewOne(t *testing.T) {
	r := newRig(t)
	feed := r.connect(t)
	strict := authz.DefaultPolicy()
	strict.WhenDetached = authz.DetachedDeny
	strict.MaxPanes = 1
	r.Configure(strict, audit.Options{})
	feed.tell(decided(split(1, 1)))
	feed.tell(split(2, 2), live(2))
	feed.Confirm(t.Context(), strict, 2)
	feed.tell(decided(split(3, 2)))
	require.NoError(t, r.Close())
	assert.Equal(t, []relay.SurfaceID{2}, r.Quarantined())

	var got []string
	for _, record := range r.log.records(t) {
		if record.Event == audit.Decision {
			got = append(got, record.Decision+" "+record.Policy)
		}
	}
	loose, tight := audit.PolicyHash(authz.DefaultPolicy()), audit.PolicyHash(strict)
	assert.Equal(t, []string{"allow " + loose, "deny " + tight, "allow " + tight}, got)
}

func TestAVanishedWorkspaceIsRecordedOnce(t *testing.T) {
	r := newRig(t)
	feed := r.connect(t)
	feed.tell(happened(1, wire.Ended, relay.NoSurface))
	for _, daemon := range []string{daemonID, otherDaemon, otherDaemon} {
		r.Vanished(daemon, workspaceID, "crashed")
	}
	require.NoError(t, r.Close())
	require.Len(t, r.log.flags(t), 1)
	assert.Contains(t, string(r.log.text(t)), `"what":"gone","detail":"its daemon crashed"`)
}

func TestClipboardWritesAndDenialsAreRecorded(t *testing.T) {
	r := newRig(t)
	assert.True(t, r.Clipboard(authz.DefaultPolicy(), Copy{Size: 5, AfterKey: true}))
	assert.False(t, r.Clipboard(authz.DefaultPolicy(), Copy{Size: 5}))
	assert.True(t, r.Clipboard(authz.Policy{Clipboard: authz.ClipboardWrite}, Copy{From: 1, Size: 5}))
	assert.False(t, r.Clipboard(authz.Policy{Clipboard: authz.ClipboardOff}, Copy{From: 1, Size: 6, AfterKey: true}))
	require.NoError(t, r.Close())
	assert.Equal(t, []string{"allow", "deny remote_relay_method_denied", "allow", "deny remote_relay_method_denied"}, r.log.summary(t))
}

func TestTheUserIsWarnedOfRotatingRecentRecordsAway(t *testing.T) {
	r := newRig(t)
	r.Configure(authz.DefaultPolicy(), audit.Options{MaxBytes: 1, Keep: 1})
	for range 3 {
		r.Note(audit.Attach, 0, "")
	}
	r.settle()
	require.NoError(t, r.Close())
	assert.Contains(t, strings.Join(r.warnings, ""), "less than a day old")
}
