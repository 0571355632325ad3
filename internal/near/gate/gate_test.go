//go:build unported

package gate

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// changes has a line for each pane that the gate granted or released.
type changes []string

func (c *changes) Granted(id relay.SurfaceID, bridge []string) {
	*c = append(*c, fmt.Sprint("granted ", id, " ", bridge[0]))
}

func (c *changes) Released(id relay.SurfaceID, status int) {
	*c = append(*c, fmt.Sprint("released ", id, " ", status))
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

// connect returns a new link's feed, and the daemon's end of it.
func (r *rig) connect(t *testing.T) (*Feed, net.Conn) {
	near, far := net.Pipe()
	require.NoError(t, far.SetDeadline(time.Now().Add(time.Minute)))
	conn := wire.NewConn(near)
	t.Cleanup(func() { conn.Close(0) })
	return r.Attach(conn, welcomeWith(0)), far
}

func TestTheObserverFollowsTheLedger(t *testing.T) {
	r := newRig(t)
	feed, _ := r.connect(t)
	closed := happened(2, wire.Closed, 1)
	closed.Status = new(3)
	refusedThere := decided(again(4, split(3, 2)))
	refusedThere.Denial = &relay.Error{Code: relay.CodeMethodDenied}
	for _, e := range []wire.Entry{split(1, 1), closed, split(3, 2), refusedThere} {
		feed.Entry(e.Frame())
	}
	require.NoError(t, r.Close())
	assert.Equal(t, changes{
		"granted %0 /bin/tethermux", "granted %1 /bin/tethermux", "released %1 3", "granted %2 /bin/tethermux", "released %2 0",
	}, r.changes)
}

func TestAFullQueueHoldsNobodyUpAndLosesNoEntry(t *testing.T) {
	r := newRig(t)
	feed, far := r.connect(t)
	stall := make(chan struct{})
	feed.InOrder(wire.Frame{}, func(wire.Frame) error {
		<-stall
		return nil
	})
	feed.Entry(happened(1, wire.Exited, 0).Frame())
	filler := wire.Frame{Payload: make([]byte, 1<<20)}
	for range maxQueued >> 20 {
		feed.InOrder(filler, func(wire.Frame) error { return nil })
	}
	feed.Entry(happened(3, wire.Killed, 0).Frame()) // it would fit, but entry 2 may have been dropped
	assert.Contains(t, strings.Join(r.warnings, ""), "the audit log is stalled")
	close(stall)
	for {
		if _, err := wire.ReadFrame(far, nil); err != nil {
			require.NotErrorIs(t, err, net.ErrClosed)
			break
		}
	}
	assert.Equal(t, []string{"1 exited %0"}, r.log.summary(t))

	feed, _ = r.connect(t)
	for number, what := range []wire.What{wire.Exited, wire.Unsupported, wire.Killed} {
		feed.Entry(happened(uint64(number+1), what, 0).Frame())
	}
	require.NoError(t, r.Close())
	assert.Equal(t, []string{"1 exited %0", "2 unsupported %0", "3 killed %0"}, r.log.summary(t))
}
