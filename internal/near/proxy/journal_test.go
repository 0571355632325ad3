//go:build unported

package proxy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/control"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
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
	h.stream.Close()

	h = r.answer()
	assert.Equal(t, daemonID, h.hello.Daemon)
	h.welcome(welcomeWith(0), journal()...)
	for h.acknowledged() != 3 {
		continue
	}
	assert.Equal(t, journalSummary, r.log.summary(t))
	h.stream.Close()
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
	testrig.Until(t, "the warning", func() bool { return strings.Contains(r.screen.String(), "the audit log cannot be written") })
	// The second ping leaves a heartbeat later, long after an acknowledgement would have.
	for {
		f, err := wire.ReadFrame(h.stream, nil)
		require.NoError(t, err)
		require.NotEqual(t, wire.KindAck, f.Kind)
		if sent, _, _ := f.Number(); f.Kind == wire.KindPing && sent >= uint64(wire.Heartbeat) {
			break
		}
	}

	unblock()
	assert.EqualValues(t, 2, h.acknowledged())
	assert.Equal(t, []string{"1 deny %0 unavailable", "2 exited %0"}, r.log.summary(t))
	h.open(3, 1)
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
	assert.EqualValues(t, 1, h.next(wire.KindQuarantine).Surface())
	r.scene(func(s *viewer.Scene) bool { return s.Pane(1) == nil })
	assert.ErrorContains(t, control.Show("box", 1), "pane %1 is quarantined")
	h.stream.Close()

	h = r.answer()
	h.welcome(welcomeWith(0, 1))
	assert.EqualValues(t, 1, h.next(wire.KindQuarantine).Surface())
	h.describe(1)
	h.open(5, 2)
	r.shows(1, 2)
}

func TestTheRemainsOfAnEndedDaemonAreRecordedOnce(t *testing.T) {
	r := newRig(t)
	for range 2 { // as if the first acknowledgement was lost
		h := r.start()
		h.remains(welcomeWith(0), append(journal(), split(4, 2), ended(5, 7))...)
		assert.EqualValues(t, 5, h.acknowledged())
		assert.Equal(t, append(journalSummary[:3:3], "5 ended"), r.log.summary(t))
		h.refuse(wire.ReasonGone)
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
	h.stream.Close()

	h = r.answer()
	h.remains(welcomeWith(0), decided(again(2, split(1, 1))), ended(3, 0))
	assert.EqualValues(t, 3, h.acknowledged())
	h.refuse(wire.ReasonGone)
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
	r.attach().stream.Close()
	h := r.answer()
	other := welcomeWith(0)
	other.Daemon = otherDaemon
	h.remains(other, ended(1, 0))
	h.refuse(wire.ReasonGone)
	status, err := r.wait()
	assert.ErrorContains(t, err, "box is gone from far.invalid")
	assert.Equal(t, 1, status)
	assert.Equal(t, []string{"1 ended"}, r.log.summary(t))
}

func TestADaemonCannotAnswerAfterItsRemains(t *testing.T) {
	r := newRig(t)
	r.attach().stream.Close()
	h := r.answer()
	h.remains(welcomeWith(0), decided(split(1, 1)))
	h.welcome(welcomeWith(0), happened(2, wire.Started, 1))
	r.endsInProtocolError()
}

func TestRemainsStayOnTheHostIfTheLogIsUnwritable(t *testing.T) {
	r := newRig(t)
	r.log.block(t)
	h := r.start()
	h.remains(welcomeWith(0), ended(1, 0))
	status, err := r.wait()
	assert.Equal(t, 1, status)
	require.ErrorContains(t, err, "the record of an ended workspace cannot be written")
	assert.Contains(t, fault.Hint(err), string(r.log))
	_, err = wire.ReadFrame(h.stream, nil)
	assert.Error(t, err, "no acknowledgement came")
}
