package gate

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// changes has a line for each pane that the gate granted or released.
type changes []string

func (c *changes) Granted(id relay.SurfaceID, bridge []string) {
	*c = append(*c, fmt.Sprint("granted ", id, " ", bridge[0]))
}

func (c *changes) Released(id relay.SurfaceID, status *int) {
	line := fmt.Sprint("released ", id)
	if status != nil {
		line += fmt.Sprint(" with ", *status)
	}
	*c = append(*c, line)
}

func (*changes) Applied(wire.Entry) {}

type rig struct {
	*Gate
	log      logDir
	changes  changes
	warnings []string
}

func newRig(t *testing.T) *rig {
	r := &rig{log: logDir(t.TempDir())}
	r.Gate = New(Options{
		Name: "box", Dir: string(r.log), Policy: authz.DefaultPolicy(), Near: planner.Snapshot{Executable: "/bin/tethermux", Socket: "/run/p"},
		Observer: &r.changes, Warn: func(text string) { r.warnings = append(r.warnings, text) },
	})
	r.Begin(welcomeWith(0))
	return r
}

// settle waits for the jobs that the gate has.
func (r *rig) settle() { _ = r.queue.run(context.Background(), func() error { return nil }) }

// testFeed is a link's feed, with the daemon's end of that link.
type testFeed struct {
	*Feed
	t   *testing.T
	far *link.Conn
	// missed counts the calls of that name.
	missed int
}

func (r *rig) connect(t *testing.T) *testFeed {
	return r.connectWith(t, welcomeWith(0), r.options.Policy)
}

func (r *rig) connectWith(t *testing.T, welcome wire.Welcome, policy authz.Policy) *testFeed {
	a, b := net.Pipe()
	near := link.Dial(a, link.Options{})
	t.Cleanup(func() { near.Close(0) })
	f := &testFeed{t: t, far: link.Dial(b, link.Options{Accepted: true})}
	f.Feed = r.Attach(near, welcome, policy, func() { f.missed++ })
	near.Handle(wire.Journal.Handle(func(s *link.Stream, _ wire.JournalRequest) (link.Empty, error) { return link.Empty{}, f.Serve(s) }))
	return f
}

// tell returns once the gate has taken the entries.
func (f *testFeed) tell(entries ...wire.Entry) {
	f.t.Helper()
	for _, e := range entries {
		require.NoError(f.t, f.run(func() error { return f.take(e) }))
	}
}

func live(number uint64) wire.Entry { return wire.Entry{What: wire.Live, Number: number} }

func TestTheObserverFollowsTheLedger(t *testing.T) {
	r := newRig(t)
	feed := r.connect(t)
	closed := happened(2, wire.Closed, 1)
	closed.Status = new(3)
	refusedThere := decided(again(4, split(3, 2)))
	refusedThere.Denial = &relay.Error{Code: relay.CodeMethodDenied}
	feed.tell(split(1, 1), closed, split(3, 2), refusedThere)
	require.NoError(t, r.Close())
	assert.Equal(t, changes{
		"granted %0 /bin/tethermux", "granted %1 /bin/tethermux", "released %1 with 3", "granted %2 /bin/tethermux", "released %2",
	}, r.changes)
}

func TestAStalledGateHoldsTheJournalBackAndLosesNoEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		feed := r.connect(t)
		stall := make(chan struct{})
		r.queue.add(0, func() { <-stall })
		journal := wire.Journal.Start(feed.far, wire.JournalRequest{}, link.Window)
		const entries = 100
		var sent atomic.Int64
		go func() {
			for n := range uint64(entries) {
				e := happened(n+1, wire.Saved, 0)
				e.Detail = fmt.Sprint(n, strings.Repeat("x", link.MaxChunk))
				assert.NoError(t, link.Send(journal.Stream, e))
				sent.Add(1)
			}
			link.Post(journal.Stream, live(entries))
		}()
		synctest.Wait()
		assert.LessOrEqual(t, int(sent.Load()), link.Window/link.MaxChunk)
		close(stall)
		require.True(t, feed.Await(t.Context(), entries))
		require.NoError(t, r.Close())
		assert.Len(t, r.log.summary(t), entries)
	})
}

func TestALinkThatWasReplacedFeedsNothing(t *testing.T) {
	r := newRig(t)
	old := r.connect(t)
	r.connect(t)
	journal := wire.Journal.Start(old.far, wire.JournalRequest{}, link.Window)
	link.Post(journal.Stream, split(1, 1))
	_, err := journal.Wait()
	require.ErrorIs(t, err, link.Lost)
	require.NoError(t, r.Close())
	assert.Empty(t, r.log.summary(t))
}
