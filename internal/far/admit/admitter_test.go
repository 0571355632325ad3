package admit

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/linktest"
	"tethermux/relay"
)

func TestProxysVerdictDecides(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.connect("p")
		result := g.split()
		denial := &relay.Error{Code: relay.CodeUnavailable, Message: "no"}
		near.answer(wire.Answer{Verdict: &wire.Verdict{Number: near.entry(wire.Asked).Number, Denial: denial}})
		assert.Equal(t, denial, (<-result).err)

		result = g.split()
		near.answer(wire.Answer{Verdict: &wire.Verdict{Number: near.entry(wire.Asked).Number, Surface: 7, Run: 1}})
		grant := <-result
		require.NoError(t, grant.err)
		assert.Equal(t, []relay.SurfaceID{0, 7}, g.open())
		grant.Done(errors.New("no such program"))
		assert.Equal(t, "no such program", near.entry(wire.Failed).Detail)
		assert.Equal(t, []relay.SurfaceID{0}, g.open())
	})
}

func TestRequestsWaitForTheirVerdictsTogether(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.connect("p")
		first, second := g.split(), g.split()
		askedFirst, askedSecond := near.entry(wire.Asked), near.entry(wire.Asked)
		near.allow(askedSecond)
		assert.EqualValues(t, 2, (<-second).Surface)
		assert.Empty(t, first)
		near.allow(askedFirst)
		assert.EqualValues(t, 1, (<-first).Surface)
	})
}

func TestAProxyThatIsThereAndGivesNoVerdictIsANo(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.connect("p")
		start := time.Now()
		assert.ErrorContains(t, (<-g.split()).err, "did not answer in time")
		assert.InDelta(t, wire.VerdictTimeout, time.Since(start), float64(wire.SilentAfter))
		asked := near.entry(wire.Asked)
		refused := near.entry(wire.Decided)
		assert.Equal(t, asked.Number, refused.Supersedes)
		assert.NotNil(t, refused.Denial)

		near.allow(asked)
		assert.Equal(t, []relay.SurfaceID{0}, g.open(), "a verdict that comes late changes nothing")
		result := g.split()
		near.allow(near.entry(wire.Asked))
		assert.Greater(t, (<-result).Surface, asked.Next, "the proxy may have given that id away")
	})
}

func TestASilentLinkHoldsARequestOnlyBriefly(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		g.connect("p").end.Freeze()
		start := time.Now()
		require.NoError(t, (<-g.split()).err)
		assert.Equal(t, wire.SilentAfter, time.Since(start))
	})
}

func TestLostVerdictIsSupersededOnDiskBeforeItTakesEffect(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.connect("p")
		result := g.split()
		asked := near.entry(wire.Asked)
		near.cut()
		require.NoError(t, (<-result).err)
		assert.FileExists(t, g.path)

		near = g.connect("p")
		assert.Len(t, near.welcome.Held, 1, "the proxy learns of the new pane from its entry")
		assert.Equal(t, asked.Number, near.entry(wire.Withdrawn).Number)
		assert.Equal(t, asked.Number, near.entry(wire.Decided).Supersedes)
	})
}

func TestTheSameProxysNextLinkIsAskedAgain(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		old := g.connect("p")
		result := g.split()
		asked := old.entry(wire.Asked)
		current := g.connect("p")
		assert.Equal(t, asked, current.entry(wire.Asked))
		old.allow(asked)
		old.cut()
		assert.Empty(t, result, "neither the word nor the end of a replaced link counts")
		current.allow(asked)
		require.NoError(t, (<-result).err)
		assert.NoFileExists(t, g.path)
		assert.Equal(t, asked.Number, g.connect("p").entry(wire.Relayed).Number, "it is not asked a third time")
	})
}

func TestAnotherProxyRefusesTheRequestsThatWaited(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		first := g.connect("p")
		result := g.split()
		first.entry(wire.Asked)
		second := g.connect("other")
		require.Error(t, (<-result).err)
		second.entry(wire.Withdrawn)
		assert.NotNil(t, second.entry(wire.Decided).Denial)
	})
}

func TestChangeThatCannotBeRecordedIsRefused(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		require.NoError(t, os.WriteFile(filepath.Dir(g.path), nil, 0o600))
		g.connect("p").cut()
		for range 2 {
			assert.ErrorContains(t, (<-g.split()).err, "refused while the user is not connected")
			assert.Equal(t, []relay.SurfaceID{0}, g.open())
		}
		require.NoError(t, os.Remove(filepath.Dir(g.path)))
		assert.NoError(t, (<-g.split()).err)
	})
}

func TestExitIsRecordedAfterItsStartAndAClosedPaneIsHeldUntilAcknowledged(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.connect("p")
		result := g.split()
		near.allow(near.entry(wire.Asked))
		go g.PaneExited(1, 1, 0)
		synctest.Wait()
		(<-result).Done(nil)
		near.entry(wire.Started)
		near.entry(wire.Exited)
		g.PaneClosed(1, true, 0)
		closed := near.entry(wire.Closed)

		near = g.connect("p")
		assert.Len(t, near.welcome.Held, 2)
		assert.False(t, near.feed.AwaitAcknowledged(time.Second))
		near.answer(wire.Answer{Acknowledged: closed.Number})
		assert.True(t, near.feed.AwaitAcknowledged(time.Second))
		assert.Len(t, g.connect("p").welcome.Held, 1)
	})
}

// returnTo connects over 1 Mbit/s to a journal of so many entries, of some 700 bytes each.
func (g *rig) returnTo(entries int) *proxy {
	g.connect("p").cut()
	for range entries {
		g.Record(wire.Entry{What: wire.Unsupported, Detail: strings.Repeat("word ", 100)})
	}
	require.NoError(g.t, g.journal.Sync())
	g.network = linktest.Network{RTT: 100 * time.Millisecond, Rate: 125e3}
	return g.connect("p")
}

func TestFloodsLeaveALongJournalASixthOfTheLink(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.returnTo(1000)
		for _, class := range []link.Class{link.Focused, link.Visible, link.Visible} {
			flood := wire.Copy.Start(near.feed.conn, wire.Clipboard{}, link.Window)
			flood.SetClass(class)
			go func() { _, _ = io.Copy(flood, rand.Reader) }()
		}
		start := time.Now()
		for range 1000 {
			near.entry(wire.Unsupported)
		}
		assert.Less(t, time.Since(start), 40*time.Second)
	})
}

func TestAProxyThatDoesNotTakeALongJournalIsSoonANo(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		const entries = 6000 // more than the stream's credit
		near := g.returnTo(entries)
		time.Sleep(wire.VerdictTimeout + time.Second)
		assert.ErrorContains(t, (<-g.split()).err, "did not answer in time")
		assert.Len(t, near.feed.Preview(), 1)

		result := g.split()
		for range entries {
			near.entry(wire.Unsupported)
		}
		near.entry(wire.Withdrawn)
		assert.NotNil(t, near.entry(wire.Decided).Denial)
		near.allow(near.entry(wire.Asked))
		assert.NoError(t, (<-result).err)
	})
}

func TestALongJournalDelaysNoRequestAndArrivesWhole(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.returnTo(1000)
		start := time.Now()
		require.NoError(t, (<-g.split()).err)
		assert.Zero(t, time.Since(start))
		assert.Len(t, near.feed.Preview(), 2)

		for number := range uint64(1000) {
			require.Equal(t, number+1, near.entry(wire.Unsupported).Number)
		}
		near.entry(wire.Decided)
		assert.EqualValues(t, 1001, near.entry(wire.Live).Number)
		assert.Nil(t, near.feed.Preview())
		result := g.split()
		near.allow(near.entry(wire.Asked))
		assert.NoError(t, (<-result).err)
	})
}

func TestAProxyThatFailsTheJournalLosesItsLink(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.connect("p")
		near.journal.Fail(errors.New("the log is full"))
		near.running.Wait()
		assert.ErrorIs(t, near.feed.conn.Err(), link.Lost)
	})
}

func TestTheLatestPatternsRedactTheJournal(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		near := g.connect("p")
		redactor, err := redact.New(redact.Rules{Patterns: []string{"corp-[0-9]+"}})
		require.NoError(t, err)
		g.Record(wire.Entry{What: wire.Unsupported, Detail: "badge corp-1234"})
		assert.EqualValues(t, 1, g.SetRules(g.Rules(), redactor))
		near.cut()
		require.NoError(t, g.journal.Sync())
		stored, err := os.ReadFile(g.path)
		require.NoError(t, err)
		assert.Contains(t, string(stored), "badge")
		assert.NotContains(t, string(stored), "corp-1234")
	})
}

func TestARequestThatPassesFromASilentLinkToTheNextStillHasItsTimeout(t *testing.T) {
	withRig(t, func(t *testing.T, g *rig) {
		_, end := g.network.Pipe()
		silent := link.New(end, link.Options{Accepted: true})
		g.Attach(silent, "p")
		result := g.split()
		<-silent.Context().Done()
		g.connect("p").entry(wire.Asked)
		select {
		case refused := <-result:
			assert.ErrorContains(t, refused.err, "did not answer in time")
		case <-time.After(2 * wire.VerdictTimeout):
			t.Error("the request still waits")
		}
	})
}
