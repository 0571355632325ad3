//go:build unported

package admit

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// gateRig is an admitter and its uplink, with no pane or shim.
type gateRig struct {
	*admitter
	t    *testing.T
	path string
}

func newGateRig(t *testing.T) *gateRig {
	t.Helper()
	g := &gateRig{t: t, path: filepath.Join(t.TempDir(), "state", "w.journal")}
	up := &uplink{attached: func(*wire.Conn) {}, detached: func(conn *wire.Conn) { g.journal.Detach(conn) }}
	g.admitter = newAdmitter(wire.Welcome{Workspace: relay.NewWorkspaceID(), Features: features}, wire.Rules{}, up, []string{g.path})
	t.Cleanup(g.journal.Close)
	return g
}

// nearEnd is the proxy's end of a link.
type nearEnd struct {
	t       *testing.T
	conn    net.Conn
	link    *link
	welcome wire.Welcome
}

func (g *gateRig) connect(proxy string) *nearEnd {
	g.t.Helper()
	near, far := net.Pipe()
	g.t.Cleanup(func() { near.Close() })
	n := &nearEnd{t: g.t, conn: near, link: newLink(far)}
	g.attach(n.link, linkOffer{Hello: wire.Hello{Proxy: proxy, Rules: wire.Rules{Policy: authz.DefaultPolicy()}}}, false, nil)
	var err error
	n.welcome, err = wire.Parse[wire.Welcome](n.next(wire.KindWelcome))
	require.NoError(g.t, err)
	return n
}

func (n *nearEnd) next(kind wire.Kind) wire.Frame {
	n.t.Helper()
	f, err := wire.ReadFrame(n.conn, nil)
	require.NoError(n.t, err)
	require.Equal(n.t, kind, f.Kind, "%s", f.Payload)
	return f
}

func (n *nearEnd) entry(what wire.What) wire.Entry {
	n.t.Helper()
	e, err := wire.ParseEntry(n.next(wire.KindEntry))
	require.NoError(n.t, err)
	require.Equal(n.t, what, e.What)
	return e
}

type admission struct {
	shimapi.Grant
	err error
}

func (g *gateRig) split() <-chan admission {
	result := make(chan admission, 1)
	go func() {
		req := relay.NewRequest("", g.greeting.Workspace, relay.Lead, relay.Split{Direction: relay.Right})
		grant, err := g.admit(shimapi.Origin{Caller: relay.Lead}, req)
		result <- admission{grant, err}
	}()
	return result
}

func (g *gateRig) open() []relay.SurfaceID {
	open, _ := g.held()
	return open
}

func TestProxysVerdictDecides(t *testing.T) {
	g := newGateRig(t)
	near := g.connect("p")
	assert.True(t, near.welcome.Features.Has(wire.FeatureRecovery))

	result := g.split()
	denial := &relay.Error{Code: relay.CodeUnavailable, Message: "no"}
	near.link.verdicts <- wire.Verdict{Number: near.entry(wire.Asked).Number, Denial: denial}
	assert.Equal(t, denial, (<-result).err)

	result = g.split()
	near.link.verdicts <- wire.Verdict{Number: near.entry(wire.Asked).Number, Surface: 7, Run: 1}
	grant := <-result
	require.NoError(t, grant.err)
	assert.Equal(t, []relay.SurfaceID{0, 7}, g.open())
	grant.Done(errors.New("no such program"))
	assert.Equal(t, "no such program", near.entry(wire.Failed).Detail)
	assert.Equal(t, []relay.SurfaceID{0}, g.open())
}

func TestLostVerdictIsSupersededOnDiskBeforeItTakesEffect(t *testing.T) {
	g := newGateRig(t)
	near := g.connect("p")
	result := g.split()
	asked := near.entry(wire.Asked)
	g.uplink.drop(near.link)
	require.NoError(t, (<-result).err)
	assert.FileExists(t, g.path)

	near = g.connect("p")
	assert.Len(t, near.welcome.Held, 1, "the proxy learns of the new pane from its entry")
	assert.Equal(t, asked.Number, near.entry(wire.Decided).Supersedes)
}

func TestAnotherProxyFencesTheLinkAndItsRequest(t *testing.T) {
	g := newGateRig(t)
	first := g.connect("p")
	result := g.split()
	first.entry(wire.Asked)
	second := g.connect("other")
	assert.Error(t, (<-result).err)
	assert.NotNil(t, second.entry(wire.Decided).Denial)
	assert.Contains(t, string(first.next(wire.KindRefusal).Payload), wire.ReasonElsewhere)
	g.uplink.drop(first.link)
	assert.Same(t, second.link, g.uplink.current())
}

func TestChangeThatCannotBeRecordedIsRefused(t *testing.T) {
	g := newGateRig(t)
	require.NoError(t, os.WriteFile(filepath.Dir(g.path), nil, 0o600))
	g.uplink.drop(g.connect("p").link)
	for range 2 {
		assert.ErrorContains(t, (<-g.split()).err, "refused while the user is not connected")
		assert.Equal(t, []relay.SurfaceID{0}, g.open())
	}
	require.NoError(t, os.Remove(filepath.Dir(g.path)))
	assert.NoError(t, (<-g.split()).err)
}

func TestExitIsRecordedAfterItsStartAndAClosedPaneIsHeldUntilAcknowledged(t *testing.T) {
	g := newGateRig(t)
	near := g.connect("p")
	result := g.split()
	near.link.verdicts <- wire.Verdict{Number: near.entry(wire.Asked).Number, Surface: 1, Run: 1}
	grant := <-result
	go g.paneExited(1, 1, 0)
	grant.Done(nil)
	near.entry(wire.Started)
	near.entry(wire.Exited)
	g.paneClosed(1, true, 0)
	closed := near.entry(wire.Closed)

	assert.Len(t, g.connect("p").welcome.Held, 2)
	g.acknowledge(closed.Number)
	assert.Len(t, g.connect("p").welcome.Held, 1)
}

func TestWarningWaitsForTheNextWelcome(t *testing.T) {
	g := newGateRig(t)
	g.uplink.warn("early")
	g.uplink.warn("early")
	near := g.connect("p")
	assert.Equal(t, []string{"early"}, near.welcome.Warnings)
	g.uplink.warn("late")
	assert.Equal(t, "late", string(near.next(wire.KindWarning).Payload))
	assert.Empty(t, g.connect("p").welcome.Warnings)
}

func TestPatternsSavedWhileALongJournalIsSentStayInForce(t *testing.T) {
	g := newGateRig(t)
	near := g.connect("p")
	rules := wire.Rules{Redact: redact.Rules{Patterns: []string{"corp-[0-9]+"}}}
	redactor, err := redact.New(rules.Redact)
	require.NoError(t, err)
	g.setRules(near.link, rules, redactor)
	g.sendBacklog(near.link)
	g.uplink.drop(near.link)
	g.record(wire.Entry{What: wire.Unsupported, Detail: "badge corp-1234"})
	require.NoError(t, g.journal.Sync())
	stored, err := os.ReadFile(g.path)
	require.NoError(t, err)
	assert.Contains(t, string(stored), "badge")
	assert.NotContains(t, string(stored), "corp-1234")
}
