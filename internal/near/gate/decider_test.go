package gate

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// fixture is one machine's log, which the deciders of one proxy after another write.
type fixture struct {
	*decider
	t      *testing.T
	log    logDir
	policy authz.Policy
}

func newFixture(t *testing.T) *fixture {
	return &fixture{t: t, log: logDir(t.TempDir()), policy: authz.DefaultPolicy()}
}

// attach starts a new proxy's decider.
func (d *fixture) attach(welcome wire.Welcome) error {
	records := &recorder{
		name: "box", dir: string(d.log),
		fullChanged: func() {}, notice: func(string) {}, warn: func(error) {}, later: func(time.Duration, func()) {},
	}
	d.t.Cleanup(func() { _ = records.close() })
	d.decider = newDecider(records, Options{Policy: d.policy, Near: planner.Snapshot{Executable: "/bin/tethermux", Socket: "/run/p"}}, welcome)
	return d.resume()
}

func (d *fixture) holding(panes ...relay.SurfaceID) *fixture {
	require.NoError(d.t, d.attach(welcomeWith(panes...)))
	return d
}

// feed returns the effect of the last entry.
func (d *fixture) feed(entries ...wire.Entry) (result effect) {
	d.t.Helper()
	for _, e := range entries {
		var err error
		result, err = d.take(e)
		require.NoError(d.t, err)
	}
	return result
}

func (d *fixture) denial(e wire.Entry) relay.Code {
	d.t.Helper()
	verdict := d.feed(e).verdict
	require.NotNil(d.t, verdict.Denial)
	return verdict.Denial.Code
}

func (d *fixture) logged(want ...string) {
	d.t.Helper()
	assert.Equal(d.t, want, d.log.summary(d.t))
}

func TestAnAllowanceIsOnRecordBeforeItsVerdictLeaves(t *testing.T) {
	d := newFixture(t).holding(0)
	e := split(1, 1, "API_KEY=hunter2 claude")
	e.Argv = []string{"split-window", "API_KEY=hunter2 claude"}
	assert.Equal(t, &wire.Verdict{Number: 1, Surface: 1, Run: 1}, d.feed(e).verdict)

	d.logged("1 allow %1")
	record := d.log.records(t)[0]
	assert.Equal(t, []string{
		"/bin/tethermux", "ssh-pty-attach", "--socket", "/run/p", "--workspace", string(workspaceID),
		"--surface", "%1", "--session-id", relay.SessionID(workspaceID, 1, 1),
	}, record.Bridge)
	assert.Equal(t, []string{"box", "r1", "%0", audit.ByProxy}, []string{record.Workspace, record.RequestID, record.Caller, record.DecidedBy})
	assert.NotContains(t, string(d.log.text(t)), "hunter2")

	assert.Equal(t, &wire.Verdict{Number: 2, Surface: 1, Run: 2}, d.feed(asked(2, 1, relay.Respawn{})).verdict)
	assert.Contains(t, d.log.records(t)[1].Bridge, relay.SessionID(workspaceID, 1, 2))
}

func TestTheRequestIsJudgedAndRecordedNotWhatTheEntrySaysOfIt(t *testing.T) {
	d := newFixture(t)
	d.policy.DenyMethods = []relay.Method{relay.MethodSendText}
	e := asked(1, 1, relay.SendText{Text: "x"})
	e.Method, e.Surface, e.RequestID = relay.MethodFocus, 0, "other"
	assert.Equal(t, relay.CodeMethodDenied, d.holding(0, 1).denial(e))
	record := d.log.records(t)[0]
	assert.Equal(t, []string{"surface.send_text", "%1", "r1"}, []string{string(record.Method), record.SurfaceID, record.RequestID})
}

func TestAClosedOrFailedPaneIsNoLongerHeldAndItsIdIsSpent(t *testing.T) {
	d := newFixture(t).holding(0)
	failed := happened(4, wire.Failed, 2)
	failed.Method = relay.MethodSplit
	d.feed(split(1, 1), split(2, 2), happened(3, wire.Closed, 1), failed)
	assert.Equal(t, relay.CodeSurfaceDenied, d.denial(asked(5, 1, relay.Respawn{})))
	assert.Equal(t, relay.CodeSurfaceDenied, d.denial(asked(6, 2, relay.Close{})))
	assert.EqualValues(t, 3, d.feed(split(7, 1)).verdict.Surface)

	failed.Number, failed.Method, failed.Surface = 8, relay.MethodRespawn, 3
	d.feed(failed)
	assert.True(t, d.ledger.Holds(3), "a failed respawn leaves its pane")
}

func TestTheRateLimitsWhatAsksButNotAJournal(t *testing.T) {
	d := newFixture(t)
	d.policy.CallsPerSecond = 1
	d.holding(0)
	for n := range uint64(5) {
		assert.Equal(t, relay.NoSurface, d.feed(decided(split(n+1, relay.SurfaceID(n+1)))).quarantined)
	}
	assert.Nil(t, d.feed(split(6, 6)).verdict.Denial)
	d.policies.Given[0].CallsPerSecond = 0 // no time that passes refills it
	assert.Equal(t, relay.CodeLimitExceeded, d.denial(split(7, 7)))
}

func TestAnUnwritableLogDeniesUntilItIsWritable(t *testing.T) {
	d := newFixture(t).holding(0)
	d.feed(split(1, 1))
	unblock := d.log.block(t)
	assert.Equal(t, relay.CodeUnavailable, d.denial(split(2, 2)))
	assert.Equal(t, relay.CodeSurfaceDenied, d.denial(asked(3, 2, relay.Close{})))
	d.feed(happened(4, wire.Exited, 1))
	require.Error(t, d.records.sync())

	unblock()
	assert.EqualValues(t, 2, d.feed(split(5, 2)).verdict.Surface)
	d.logged("1 allow %1", "2 deny %0 unavailable", "3 deny %2 remote_relay_surface_denied", "4 exited %1", "5 allow %2")
	_, err := audit.Verify(string(d.log), "")
	assert.NoError(t, err)
}

func TestWhatWaitsForTheLogIsBounded(t *testing.T) {
	for name, params := range map[string]relay.Params{
		"long text":   relay.RunShell{Command: []string{strings.Repeat("x", 4<<20)}},
		"empty words": relay.RunShell{Command: make([]string, 1<<18)},
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t).holding(0)
			unblock := d.log.block(t)
			var err error
			for n := uint64(1); err == nil; n++ {
				require.LessOrEqual(t, n, uint64(8), "each entry takes 4 MiB of memory")
				_, err = d.take(decided(asked(n, relay.NoSurface, params)))
			}
			require.ErrorContains(t, err, "the audit log cannot be written")
			assert.Contains(t, fault.Hint(err), "the host keeps what is not on record")

			unblock()
			require.NoError(t, d.records.sync())
			assert.Len(t, d.log.summary(t), int(d.applied), "exactly what may be acknowledged is on record")
		})
	}
}

func journal() []wire.Entry {
	return []wire.Entry{decided(split(1, 1)), happened(2, wire.Started, 1), decided(asked(3, 1, relay.SendText{Text: "hi"}))}
}

var journalSummary = []string{"1 allow %1 by host", "2 started %1", "3 allow %1 by host"}

func TestAJournalThatComesAgainIsRecordedOnce(t *testing.T) {
	t.Run("on a new link", func(t *testing.T) {
		d := newFixture(t).holding(0)
		d.feed(journal()[:2]...)
		assert.False(t, d.feed(journal()[:2]...).fresh)
		assert.True(t, d.feed(journal()...).fresh)
		d.logged(journalSummary...)
	})
	t.Run("to a new proxy", func(t *testing.T) {
		d := newFixture(t).holding(0)
		d.feed(journal()[:2]...)
		assert.True(t, d.holding(0).feed(journal()[:2]...).fresh, "the new proxy has yet to show the pane")
		d.feed(journal()[2])
		assert.True(t, d.ledger.Holds(1))
		d.logged(journalSummary...)
	})
	for name, whileBlocked := range map[string]int{"before": 0, "amid": 1, "after": 3} {
		t.Run("to a proxy whose log is unblocked "+name+" it", func(t *testing.T) {
			d := newFixture(t).holding(0)
			d.feed(journal()[:2]...)
			unblock := d.log.block(t)
			require.Error(t, d.attach(welcomeWith(0)))
			d.feed(journal()[:whileBlocked]...)
			unblock()
			d.feed(journal()...)
			require.NoError(t, d.records.sync())
			d.logged(journalSummary...)
		})
	}
	t.Run("while its first coming waits for the log", func(t *testing.T) {
		d := newFixture(t).holding(0)
		unblock := d.log.block(t)
		d.feed(journal()[:2]...)
		unblock()
		d.decider = newDecider(d.records, Options{Policy: d.policy}, welcomeWith(0))
		require.NoError(t, d.resume())
		d.feed(journal()...)
		d.logged(journalSummary...)
	})
}

func TestEachDaemonHasItsOwnNumbers(t *testing.T) {
	d := newFixture(t).holding(0)
	d.feed(journal()...)
	next := welcomeWith(0)
	next.Daemon = otherDaemon
	require.NoError(t, d.attach(next))
	d.feed(journal()...)
	d.logged(slices.Concat(journalSummary, journalSummary)...)
}

func TestNoNumberIsDecidedTwice(t *testing.T) {
	d := newFixture(t).holding(0)
	first := d.feed(split(5, 1)).verdict
	assert.Equal(t, effect{quarantined: relay.NoSurface, verdict: first}, d.feed(split(5, 2)), "the verdict is only repeated")
	for _, numbers := range [][]uint64{{0, 4}, {0, 4, 5}} {
		for _, number := range numbers {
			assert.Equal(t, effect{quarantined: relay.NoSurface}, d.feed(split(number, 2)))
		}
		d.holding(0, 1)
	}
	d.logged("5 allow %1")
}

func TestSeveralLostVerdictsAreEachSuperseded(t *testing.T) {
	for _, newProxy := range []bool{false, true} {
		d := newFixture(t).holding(0)
		first, second := split(1, 1), split(2, 2)
		d.feed(first, second)
		if newProxy {
			d.holding(0)
		}
		d.feed(first.Withdraw(), second.Withdraw(), decided(again(3, first)), decided(again(4, second)))
		d.logged("1 allow %1", "2 allow %2", "3 superseded %1 by host", "4 superseded %2 by host")
		assert.Equal(t, []relay.SurfaceID{0, 1, 2}, d.ledger.Surfaces())
	}
}

func TestAnEntrySupersedesAVerdictThatNeverArrived(t *testing.T) {
	request := split(1, 1, "make")
	refusedThere := decided(again(2, request))
	refusedThere.Denial = &relay.Error{Code: relay.CodeMethodDenied, Message: "when_detached"}
	for name, c := range map[string]struct {
		then    []wire.Entry
		summary []string
		held    bool
	}{
		"the host agrees":  {[]wire.Entry{decided(again(2, request))}, []string{"2 superseded %1 by host"}, true},
		"the host differs": {[]wire.Entry{refusedThere}, []string{"2 deny %0 remote_relay_method_denied by host !"}, false},
		"an outcome comes between": {
			[]wire.Entry{happened(2, wire.Exited, 0), decided(again(3, request))},
			[]string{"2 exited %0", "3 superseded %1 by host"}, true,
		},
	} {
		for _, newProxy := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", new proxy ", newProxy), func(t *testing.T) {
				d := newFixture(t).holding(0)
				d.feed(request)
				if newProxy {
					d.holding(0)
				}
				d.feed(c.then...)
				d.logged(append([]string{"1 allow %1"}, c.summary...)...)
				assert.Equal(t, c.held, d.ledger.Holds(1))
				assert.False(t, d.ledger.Holds(2))
				assert.Empty(t, d.quarantinedIDs())
			})
		}
	}
}

func TestARequestThatNeverArrivedSupersedesNothing(t *testing.T) {
	d := newFixture(t).holding(0)
	d.feed(split(1, 1), decided(again(3, split(2, 2))))
	d.logged("1 allow %1", "3 allow %2 by host")
	assert.Equal(t, 3, d.ledger.Len())
}

func TestASupersededRespawnCountsOneRun(t *testing.T) {
	d := newFixture(t).holding(0)
	respawn := asked(1, 0, relay.Respawn{})
	d.feed(respawn, decided(again(2, respawn)))
	held, _ := d.ledger.HeldPane(0)
	assert.EqualValues(t, 2, held.Run)
}

func TestAHostThatAllowsWhatALostVerdictDeniedIsFlagged(t *testing.T) {
	d := newFixture(t)
	d.policy.MaxPanes = 1
	assert.EqualValues(t, 1, d.holding(0).feed(split(1, 1), decided(again(2, split(1, 1)))).quarantined)
	d.logged("1 deny %0 limit_exceeded", "2 allow %1 limit_exceeded by host !", "quarantine %1")
}

func TestAnotherRequestCannotPassAsTheLostOne(t *testing.T) {
	d := newFixture(t).holding(0)
	d.feed(asked(1, 0, relay.SendText{Text: "x"}), decided(again(2, split(1, 1, "hidden"))))
	d.logged("1 allow %0", "2 allow %1 by host !")
	assert.Contains(t, string(d.log.text(t)), "hidden")
}

func TestEachCommandOfASupersededRequestIsOnRecordOnce(t *testing.T) {
	for _, newProxy := range []bool{false, true} {
		for _, second := range []string{"shown", "hidden"} {
			d := newFixture(t).holding(0)
			d.feed(split(1, 1, "shown"))
			if newProxy {
				d.holding(0)
			}
			d.feed(decided(again(2, split(1, 1, second))))
			assert.Equal(t, 1, strings.Count(string(d.log.text(t)), second))
		}
	}
}

func TestAPaneThatFailsTheRecheckIsQuarantined(t *testing.T) {
	foreign := split(1, 2)
	foreign.Line = relay.Encode(relay.NewRequest("r1", foreignID, 0, relay.Split{}))
	stray := split(1, 2)
	stray.Line = []byte(strings.Replace(string(stray.Line), `"params":{`, `"params":{"local":true,`, 1))
	for name, c := range map[string]struct {
		change      func(*authz.Policy)
		entry       wire.Entry
		quarantined relay.SurfaceID
		code        relay.Code
	}{
		"deny_methods":      {func(p *authz.Policy) { p.DenyMethods = []relay.Method{relay.MethodSplit} }, split(1, 2), 2, relay.CodeMethodDenied},
		"when_detached":     {func(p *authz.Policy) { p.WhenDetached = authz.DetachedDeny }, split(1, 2), 2, relay.CodeMethodDenied},
		"max_panes":         {func(p *authz.Policy) { p.MaxPanes = 2 }, split(1, 2), 2, relay.CodeLimitExceeded},
		"pane_scope":        {func(p *authz.Policy) { p.PaneScope = authz.ScopeDescendants }, asked(1, 1, relay.Respawn{}), 1, relay.CodeSurfaceDenied},
		"another workspace": {func(*authz.Policy) {}, foreign, 2, relay.CodeWorkspaceDenied},
		"a stray key":       {func(*authz.Policy) {}, stray, 2, relay.CodeInvalidParams},
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t)
			c.change(&d.policy)
			for range 2 { // the second proxy gets the same entry, and adds no record
				assert.Equal(t, c.quarantined, d.holding(0, 1).feed(decided(c.entry)).quarantined)
				assert.Equal(t, []relay.SurfaceID{c.quarantined}, d.quarantinedIDs())
				d.logged(fmt.Sprintf("1 allow %s %s by host !", c.quarantined, c.code), "quarantine "+c.quarantined.String())
			}
			assert.Empty(t, d.log.records(t)[0].Bridge)
			assert.Equal(t, relay.CodeSurfaceDenied, d.denial(asked(2, c.quarantined, relay.SendText{Text: "x"})))
			d.feed(happened(3, wire.Closed, c.quarantined))
			assert.Empty(t, d.quarantinedIDs())
		})
	}
}

func TestARecheckThatStartedNothingOnlyFlags(t *testing.T) {
	d := newFixture(t)
	d.policy.DenyMethods = []relay.Method{relay.MethodSendText}
	d.holding(0, 1).feed(decided(asked(1, 1, relay.SendText{Text: "x"})), decided(split(2, 1)))
	d.logged("1 allow %1 remote_relay_method_denied by host !", "2 allow %0 remote_relay_surface_denied by host !")
	assert.Empty(t, d.quarantinedIDs())
}

func TestAQuarantinedIdIsNeverGranted(t *testing.T) {
	d := newFixture(t)
	welcome := welcomeWith(0, 7, 7)
	welcome.Held[1].Quarantined = true
	require.NoError(t, d.attach(welcome))
	d.feed(decided(split(1, 7)))
	assert.EqualValues(t, 8, d.feed(split(2, 7)).verdict.Surface)
	assert.False(t, d.ledger.Holds(7))
}

func TestAWelcomeIsTakenAsFarAsThePolicyAllows(t *testing.T) {
	d := newFixture(t)
	d.policy.MaxPanes = 3
	welcome := welcomeWith(0, relay.NoSurface, math.MaxInt32, 1, 2, 3, 3, 4, 5)
	welcome.Held[3].Maker, welcome.Held[4].Maker, welcome.Held[5].Maker = 2, 1, 1
	welcome.Held[4].Run = 0
	require.NoError(t, d.attach(welcome))
	first, _ := d.ledger.HeldPane(1)
	second, _ := d.ledger.HeldPane(3)
	assert.Equal(t, []relay.SurfaceID{relay.NoSurface, 1}, []relay.SurfaceID{first.Maker, second.Maker})
	assert.Equal(t, []relay.SurfaceID{4, 5}, d.quarantinedIDs())
	d.logged("quarantine %4", "quarantine %5")
	assert.Contains(t, d.log.records(t)[0].Detail, "max_panes is 3")
}

func TestAHostCannotUseUpTheIds(t *testing.T) {
	_, err := newFixture(t).holding(0).take(split(1, math.MaxInt32-1))
	assert.ErrorIs(t, err, link.ErrProtocol)
}

func TestAnOutcomeCannotPassForTheProxysOwnWord(t *testing.T) {
	d := newFixture(t).holding(0)
	forged := happened(2, audit.Connect, 0)
	forged.Detail = audit.Created
	d.feed(happened(1, audit.Deny, 0), forged, happened(3, wire.Started, 9))
	d.logged("1 unknown %0", "2 unknown %0", "3 started %9 !")
	assert.Equal(t, "connect: created", d.log.records(t)[1].Detail)
}

func TestAFarStatusNeverWrapsToSuccess(t *testing.T) {
	for status, want := range map[int]int{0: 0, 7: 7, 255: 255, 256: 1, -256: 1} {
		assert.Equal(t, want, ExitStatus(&status))
	}
	assert.Equal(t, 1, ExitStatus(nil))
}

func TestWhateverAHostSendsEachHeldPaneWasAllowedOnRecord(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		d := newFixture(t)
		d.policy.MaxPanes = 4
		d.policy.WhenDetached = rapid.SampledFrom([]authz.WhenDetached{authz.DetachedAllow, authz.DetachedDeny}).Draw(r, "when_detached")
		defer d.holding(0).records.close()
		pane := rapid.Map(rapid.Int32Range(-1, 6), func(n int32) relay.SurfaceID { return relay.SurfaceID(n) })
		for i := range rapid.Uint64Range(1, 30).Draw(r, "entries") {
			params := rapid.SampledFrom([]relay.Params{relay.Split{}, relay.Respawn{}, relay.Close{}}).Draw(r, "params")
			e := asked(i+rapid.Uint64Range(0, 2).Draw(r, "skip"), pane.Draw(r, "surface"), params)
			e.What = rapid.SampledFrom([]wire.What{wire.Asked, wire.Decided, wire.Started, wire.Failed, wire.Closed}).Draw(r, "what")
			e.Next, e.Supersedes = pane.Draw(r, "next"), rapid.Uint64Range(0, i).Draw(r, "supersedes")
			_, err := d.take(e)
			require.NoError(r, err)
			require.LessOrEqual(r, d.ledger.Len(), d.policy.MaxPanes)
			require.False(r, slices.ContainsFunc(d.quarantinedIDs(), d.ledger.Holds))
		}
		bridged, last := map[string]bool{"%0": true}, uint64(0)
		for _, record := range d.log.records(t) {
			bridged[record.SurfaceID] = bridged[record.SurfaceID] || record.Decision == audit.Allow && record.Bridge != nil
			if record.Number != 0 {
				require.Greater(r, record.Number, last)
				last = record.Number
			}
		}
		for _, id := range span(0, d.ledger.Next()) {
			require.True(r, bridged[id.String()] || !d.ledger.Holds(id), "pane %s", id)
		}
	})
}
