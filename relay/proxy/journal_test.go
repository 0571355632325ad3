package proxy

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/client"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

func TestAJournalIsShownAndRecordedOnceAcrossLinksAndProxies(t *testing.T) {
	r := newRig(t)
	h := r.start()
	h.welcome(welcomeWith(0), journal()[:2]...)
	h.describe(1)
	r.shows(1)
	h.hangUp()

	h = r.answer()
	assert.Equal(t, daemonID, h.hello.Daemon)
	h.welcome(welcomeWith(0), journal()...)
	for h.acknowledged() != 3 {
		continue
	}
	assert.Equal(t, journalSummary, r.log.summary(t))
	h.hangUp()
	r.stop()
	r.shows(1)

	h = r.start()
	h.welcome(welcomeWith(0), journal()...)
	h.describe(1)
	r.shows(1, 1)
	assert.Equal(t, journalSummary, r.log.summary(t))
}

func TestNothingIsAcknowledgedWhileTheLogIsUnwritable(t *testing.T) {
	r := newRig(t)
	unblock := r.log.block(t)
	h := r.attach()
	assert.Equal(t, relay.CodeUnavailable, h.ask(split(1, 1)).Denial.Code)
	h.tell(happened(2, wire.Exited, 0))
	h.awaitView()
	h.output("")
	testrig.Until(t, "the warning", func() bool { return strings.Contains(r.screen.String(), "the audit log cannot be written") })
	answers := make(chan wire.Answer, 9)
	h.journal.Push(func(m link.Message) error {
		answer, err := link.Decode[wire.Answer](m.Payload)
		answers <- answer
		return err
	})
	select {
	case answer := <-answers:
		require.FailNow(t, "an answer came", "%+v", answer)
	case <-time.After(3 * wire.AckDelay):
	}

	unblock()
	assert.EqualValues(t, 2, receive(t, "the acknowledgement", answers).Acknowledged)
	assert.Equal(t, []string{"1 deny %0 unavailable", "2 exited %0"}, r.log.summary(t))
	h.tell(split(3, 1), happened(4, wire.Started, 1))
	h.describe(1)
	r.shows(1)
}

func TestAQuarantinedPaneGetsNoViewerAndIsToldOnEveryLink(t *testing.T) {
	r := newRig(t)
	r.options.Settings.Policy.DenyMethods = []relay.Method{relay.MethodRespawn}
	h := r.attach()
	h.open(1, 1)
	r.scene(func(s *viewer.Scene) bool { return len(s.Shown()) == 2 })
	h.tell(decided(asked(3, 1, relay.Respawn{})), happened(4, wire.Started, 1))
	h.describe(1)
	assert.Equal(t, []relay.SurfaceID{1}, h.quarantined())
	r.scene(func(s *viewer.Scene) bool { return s.Pane(1) == nil })
	assert.ErrorContains(t, client.GoTo("box", 1), "pane %1 is quarantined")
	h.hangUp()

	h = r.answer()
	h.welcome(welcomeWith(0, 1))
	assert.Equal(t, []relay.SurfaceID{1}, h.quarantined())
	h.describe(1)
	h.open(5, 2)
	r.shows(1, 2)
}

func TestTheRemainsOfAnEndedDaemonAreRecordedOnce(t *testing.T) {
	r := newRig(t)
	for range 2 { // as if the first acknowledgement was lost
		h := r.start()
		require.NoError(t, h.remains(welcomeWith(0), append(journal(), split(4, 2), ended(5, 7))...))
		assert.Equal(t, append(journalSummary[:3:3], "5 ended"), r.log.summary(t))
		h.attach.Fail(wire.Gone)
		status, err := r.wait()
		require.NoError(t, err)
		assert.Equal(t, 7, status)
	}
	assert.Contains(t, r.stderr.String(), "box ended while detached, with status 7")
	r.shows()
}

func TestRemainsGoOnFromWhatTheProxyHasTaken(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.ask(split(1, 1))
	h.hangUp()

	h = r.answer()
	require.NoError(t, h.remains(welcomeWith(0), decided(again(2, split(1, 1))), ended(3, 0)))
	h.attach.Fail(wire.Gone)
	status, err := r.wait()
	require.NoError(t, err)
	assert.Zero(t, status)
	assert.Equal(t, []string{"1 allow %1", "2 superseded %1 by host", "3 ended"}, r.log.summary(t))
	stored, err := r.options.Folder.Load()
	require.NoError(t, err)
	assert.Empty(t, stored.Daemon)
}

func TestAnotherDaemonsEndIsNotTakenForOurs(t *testing.T) {
	r := newRig(t)
	r.attach().hangUp()
	h := r.answer()
	other := welcomeWith(0)
	other.Daemon = otherDaemon
	require.NoError(t, h.remains(other, ended(1, 0)))
	h.attach.Fail(wire.Gone)
	status, err := r.wait()
	assert.ErrorContains(t, err, "box is gone from far.invalid")
	assert.Equal(t, 1, status)
	assert.Equal(t, []string{"1 ended"}, r.log.summary(t))
}

func TestADaemonCannotAnswerAfterItsRemains(t *testing.T) {
	r := newRig(t)
	r.attach().hangUp()
	h := r.answer()
	require.NoError(t, h.remains(welcomeWith(0), decided(split(1, 1))))
	h.welcome(welcomeWith(0), happened(2, wire.Started, 1))
	status, err := r.wait()
	require.ErrorContains(t, err, "a daemon answered after its end")
	assert.Equal(t, 1, status)
	r.shows()
}

func TestRemainsStayOnTheHostIfTheLogIsUnwritable(t *testing.T) {
	r := newRig(t)
	r.log.block(t)
	h := r.start()
	require.Error(t, h.remains(welcomeWith(0), ended(1, 0)))
	status, err := r.wait()
	assert.Equal(t, 1, status)
	require.ErrorContains(t, err, "the record of an ended workspace cannot be written")
	assert.Contains(t, fault.Hint(err), string(r.log))
}

func TestAVerdictThatWentDownWithItsLinkIsGivenAgain(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	first, second := h.ask(split(1, 1)), h.ask(asked(2, 9, relay.Close{}))
	h.hangUp()

	h = r.answer()
	h.welcome(welcomeWith(0), split(1, 1), asked(2, 9, relay.Close{}))
	assert.Equal(t, []wire.Verdict{first, second}, []wire.Verdict{h.verdict(), h.verdict()})
	assert.Equal(t, []string{"1 allow %1", "2 deny %9 remote_relay_surface_denied"}, r.log.summary(t))
}

func TestASecondJournalIsRefused(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.open(1, 1)
	_, err := wire.Journal.Call(t.Context(), h.conn, wire.JournalRequest{})
	require.ErrorContains(t, err, "a second journal")
	h.open(3, 2)
	r.shows(1, 2)
}
