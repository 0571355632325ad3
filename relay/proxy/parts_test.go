package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/client"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// hangingDialer never reaches the host, and notes when each dial began and ended.
type hangingDialer struct{ began, ended chan time.Time }

func (d hangingDialer) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	d.began <- time.Now()
	<-ctx.Done()
	d.ended <- time.Now()
	return nil, ctx.Err()
}

func (hangingDialer) LoginAge() time.Duration { return 0 }
func (hangingDialer) Route() transport.Route  { return transport.Route{} }
func (hangingDialer) askForKey(error) bool    { return false }
func (hangingDialer) dialFailed(error)        {}
func (hangingDialer) dialIsBusy() bool        { return false }

func TestHangingDialsOverlapUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := hangingDialer{make(chan time.Time, 9), make(chan time.Time, 9)}
		ctx, cancel := context.WithTimeout(t.Context(), maxDials*overlapAfter+time.Second)
		defer cancel()
		_, err := (&connector{dialer: d, progress: d}).redial(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Len(t, d.began, maxDials+1)
		began := <-d.began
		assert.Equal(t, maxDials*overlapAfter, (<-d.ended).Sub(began))
	})
}

func TestAHostThatGivesNoStatusIsNotCalledAttached(t *testing.T) {
	r := newRig(t)
	r.attach().awaitView()
	status, err := client.ProxyStatus("box")
	require.NoError(t, err)
	assert.False(t, status.Attached)
	assert.Len(t, status.Panes, 1)
}

func TestAHostThatTalksButNeverAnswersIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		newFakeHost(t, far)
		s := &session{proxy: &Proxy{ctx: t.Context()}, conn: client.Connect(near, link.Options{})}
		asked := time.Now()
		require.ErrorIs(t, (&handshaker{proxy: s.proxy}).askToAttach(s, &handshake{}), errNoAnswer)
		assert.Equal(t, wire.StartTimeout, time.Since(asked))
	})
}

// noScreen is a run whose output is no terminal.
type noScreen struct{ noticeScreen }

func (noScreen) live() bool      { return true }
func (noScreen) hasScreen() bool { return false }

func TestTheHostsWarningsAreLimitedAndCrowdNothingOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stderr strings.Builder
		n := &notifier{ctx: t.Context(), host: "box", screen: noScreen{}, stderr: &stderr}
		for round := range 10 {
			for i := range 100 {
				n.warnFromHost(fmt.Sprint(round, " ", i, hostileText, strings.Repeat("x", 9999)))
			}
			time.Sleep(hostWarningPeriod)
		}
		n.warn("our own")
		n.warn("our own")
		n.printWarnings()
		assert.Equal(t, 10*maxHostWarnings, strings.Count(stderr.String(), "tethermux: box: "))
		assert.Equal(t, 1, strings.Count(stderr.String(), "our own"))
		assert.Less(t, stderr.Len(), 10*maxHostWarnings*2*fault.MaxLong)
		assertHarmless(t, "stderr", stderr.String())
	})
}

func TestAPanicEndsOnlyItsControlCall(t *testing.T) {
	t.Setenv("TETHERMUX_TMPDIR", testrig.ShortDir(t))
	path, err := client.ProxySocket("box")
	require.NoError(t, err)
	var stderr transcript
	n := &notifier{folder: t.TempDir(), screen: noScreen{}, stderr: &stderr, redactor: func() *redact.Redactor { return nil }}
	s := &controlServer{name: "box", path: path, panicked: n.panicked, ended: t.Context(), handlers: func(*sock.Receiver) []link.Handler {
		return []link.Handler{
			wire.Evict.Handle(func(*link.Stream, link.Empty) (link.Empty, error) { panic("a bug") }),
			wire.GoTo.Handle(func(*link.Stream, relay.SurfaceID) (link.Empty, error) { return link.Empty{}, errors.New("still here") }),
		}
	}}
	require.NoError(t, s.listen())
	s.serve()
	defer s.close()
	_, err = client.AskProxy("box", wire.Evict, link.Empty{})
	assert.ErrorContains(t, err, "a bug ended this call")
	assert.EqualError(t, client.GoTo("box", 1), "still here")
	n.printWarnings()
	assert.Contains(t, stderr.String(), panicLog)
	report, err := os.ReadFile(filepath.Join(n.folder, panicLog))
	require.NoError(t, err)
	assert.Contains(t, string(report), "parts_test.go")
}

func TestTheDisplayKnowsOnlyGrantedPanes(t *testing.T) {
	d := newDisplay(t.Context(), displayOptions{name: "box"})
	d.Granted(1, nil)
	d.Granted(2, nil)
	d.update(wire.Update{Panes: []wire.Pane{{ID: 1, Title: "one"}, {ID: 2}, {ID: 3}}})
	d.Released(2, nil)
	assert.Equal(t, []wire.Pane{{ID: 1, Title: "one"}}, d.describe())
	assert.EqualError(t, d.goTo(3), "box has no pane %3")
}

func TestAPanicEndsOnlyItsView(t *testing.T) {
	r := newRig(t)
	h := r.start()
	r.proxy.display.keys['!'] = func(*localPane) { panic("a bug") }
	h.welcome(welcomeWith(0))
	h.awaitView()
	_, err := r.keyboard.WriteString("\x1d!")
	require.NoError(t, err)
	receive(t, "the view's end", h.view.Context().Done())
	r.awaitScreen("an internal error ended the view of %0")
	_, err = r.keyboard.WriteString("x")
	require.NoError(t, err)
	h.awaitView()
	h.output("shown again")
	r.awaitScreen("shown again")
}

func TestAWarningComesFromTheLink(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.awaitView()
	h.output("")
	_, err := wire.Warn.Call(t.Context(), h.conn, "a call failed")
	require.NoError(t, err)
	r.awaitScreen("far.invalid: a call failed")
}

func TestOutputAndReconnectsDoNotWaitForTheLog(t *testing.T) {
	r := newRig(t)
	h := r.attach()
	h.open(1, 1)
	log, err := os.Open(r.log.path())
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, syscall.Flock(int(log.Fd()), syscall.LOCK_SH))
	for n := range uint64(100) {
		h.tell(decided(asked(3+n, 0, relay.Rename{Title: "t"})))
	}
	h.hangUp()
	h = r.answer()
	h.welcome(welcomeWith(0))
	h.awaitView()
	h.output("echoed")
	r.awaitScreen("echoed")
	assert.Less(t, len(r.log.summary(t)), 3)
}
