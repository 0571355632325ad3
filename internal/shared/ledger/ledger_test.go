package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

const mine relay.WorkspaceID = "0123456789abcdef0123456789abcdef"

// team is a ledger that starts with the lead.
type team struct {
	*ledger.Ledger
	t      *testing.T
	policy authz.Policy
}

func newTeam(t *testing.T) *team {
	ledger := ledger.New(planner.Snapshot{Workspace: mine, PTY: true, Executable: "/bin/tethermux", Socket: "/run/s"})
	ledger.Hold(wire.HeldPane{Surface: relay.Lead, Maker: relay.NoSurface, Run: 1})
	return &team{ledger, t, authz.DefaultPolicy()}
}

func call(caller, target relay.SurfaceID, params relay.Params) authz.Call {
	return authz.Call{Caller: caller, Request: relay.NewRequest("r", mine, target, params)}
}

func (m *team) grant(caller, target relay.SurfaceID, params relay.Params) (plan planner.Plan, undo func()) {
	m.t.Helper()
	plan, denial := m.Decide(m.policy, call(caller, target, params), relay.NoSurface)
	require.Nil(m.t, denial)
	return plan, m.Commit(plan, caller)
}

func (m *team) denial(caller, target relay.SurfaceID, params relay.Params) relay.Code {
	if _, denial := m.Decide(m.policy, call(caller, target, params), relay.NoSurface); denial != nil {
		return denial.Code
	}
	return ""
}

func TestDecidingChangesNothing(t *testing.T) {
	m := newTeam(t)
	for _, test := range []struct{ proposed, want relay.SurfaceID }{{9, 9}, {1, 1}, {0, 1}, {relay.NoSurface, 1}} {
		plan, denial := m.Decide(m.policy, call(0, 0, relay.Split{}), test.proposed)
		require.Nil(t, denial)
		assert.Equal(t, test.want, plan.Surface)
	}
	assert.Equal(t, 1, m.Len())
	assert.Equal(t, relay.CodeSurfaceDenied, m.denial(0, 1, relay.Close{}))
}

func TestClosedPaneCountsUntilReleasedAndItsIDIsSpent(t *testing.T) {
	m := newTeam(t)
	m.policy.MaxPanes = 2
	m.grant(0, 0, relay.Split{})
	m.grant(0, 1, relay.Close{})
	assert.Equal(t, relay.CodeLimitExceeded, m.denial(0, 0, relay.Split{}))

	m.Release(1)
	assert.Equal(t, relay.CodeSurfaceDenied, m.denial(0, 1, relay.Respawn{}))
	_, err := m.Bridge(1, m.Runs()[1])
	assert.Error(t, err)
	plan, denial := m.Decide(m.policy, call(0, 0, relay.Split{}), 1)
	require.Nil(t, denial)
	assert.Equal(t, relay.SurfaceID(2), plan.Surface)
}

func TestBridgeNamesTheCurrentRun(t *testing.T) {
	m := newTeam(t)
	m.Hold(wire.HeldPane{Surface: 5, Maker: 0, Run: 7})
	assert.Equal(t, relay.SurfaceID(6), m.Next())
	plan, _ := m.grant(0, 5, relay.Respawn{})
	bridge, err := m.Bridge(5, m.Runs()[5])
	require.NoError(t, err)
	assert.Equal(t, plan.Bridge, bridge)
	assert.Contains(t, bridge.Argv(), relay.SessionID(mine, 5, 8))
}

func TestUndoInReverseRestoresThePanesButReusesNoID(t *testing.T) {
	m := newTeam(t)
	_, split := m.grant(0, 0, relay.Split{})
	_, respawn := m.grant(0, 0, relay.Respawn{})
	_, typed := m.grant(0, 1, relay.SendText{Text: "x"})
	typed()
	respawn()
	split()
	assert.Equal(t, newTeam(t).Runs(), m.Runs())
	assert.False(t, m.Holds(1))
	assert.Equal(t, relay.SurfaceID(2), m.Next())
}

func TestReleasedPaneIsNeverBroughtBack(t *testing.T) {
	m := newTeam(t)
	m.grant(0, 0, relay.Split{})
	plan, undo := m.grant(0, 1, relay.Respawn{})
	m.Release(1)
	undo()
	assert.False(t, m.Holds(1))
	m.Commit(plan, 0)
	assert.False(t, m.Holds(1))
}

func TestMakersDecideScope(t *testing.T) {
	m := newTeam(t)
	m.policy.PaneScope = authz.ScopeDescendants
	m.grant(0, 0, relay.Split{})
	m.grant(1, 1, relay.Split{})
	m.grant(2, 2, relay.Split{})
	assert.Equal(t, relay.CodeSurfaceDenied, m.denial(2, 1, relay.Close{}))

	m.Release(2)
	holding, held := m.HeldPane(3)
	assert.True(t, held)
	assert.Equal(t, wire.HeldPane{Surface: 3, Maker: 1, Run: 1}, holding)
	assert.Empty(t, m.denial(1, 3, relay.Close{}))
}
