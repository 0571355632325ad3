package planner_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/planner"
	"tethermux/relay"
)

const mine relay.WorkspaceID = "0123456789abcdef0123456789abcdef"

func snapshot() planner.Snapshot {
	return planner.Snapshot{Workspace: mine, NextSurface: 7, Run: 2, PTY: true, Executable: "/bin/tethermux", Socket: "/run/s"}
}

func bridge(surface, session string) []string {
	return []string{
		"/bin/tethermux", "ssh-pty-attach", "--socket", "/run/s", "--workspace", string(mine),
		"--surface", surface, "--session-id", string(mine) + session,
	}
}

func TestPlans(t *testing.T) {
	for _, test := range []struct {
		params relay.Params
		want   planner.Plan
		bridge []string
	}{
		{relay.Split{}, planner.Plan{Step: planner.Open, Surface: 7, Run: 1}, bridge("%7", "-7-1")},
		{relay.Create{}, planner.Plan{Step: planner.Open, Surface: 7, Run: 1}, bridge("%7", "-7-1")},
		{relay.Respawn{}, planner.Plan{Step: planner.Replace, Surface: 3, Run: 3}, bridge("%3", "-3-3")},
		{relay.Close{}, planner.Plan{Step: planner.Close, Surface: 3, Run: 2}, nil},
		{relay.SendText{}, planner.Plan{Step: planner.Apply, Surface: 3, Run: 2}, nil},
		{relay.RunShell{}, planner.Plan{Step: planner.Apply, Surface: 3, Run: 2}, nil},
	} {
		request := relay.NewRequest("r", mine, 3, test.params)
		plan, denial := planner.Make(snapshot(), request)
		require.Nil(t, denial)
		assert.Equal(t, test.bridge, plan.Bridge.Argv())
		plan.Bridge = nil
		assert.Equal(t, test.want, plan)

		alone := snapshot()
		alone.Executable, alone.Socket = "", ""
		plan, denial = planner.Make(alone, request)
		require.Nil(t, denial)
		assert.Equal(t, test.want, plan, "a daemon plans the same, without a bridge")
	}
	assert.Nil(t, new(planner.Bridge).Argv())
}

func TestRefusals(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(*planner.Snapshot, *relay.Request)
		want  relay.Code
	}{
		"no terminals":  {func(s *planner.Snapshot, _ *relay.Request) { s.PTY = false }, relay.CodeUnavailable},
		"relative path": {func(s *planner.Snapshot, _ *relay.Request) { s.Executable = "tethermux" }, relay.CodeUnavailable},
		"no socket":     {func(s *planner.Snapshot, _ *relay.Request) { s.Socket = "" }, relay.CodeUnavailable},
		"text as an id": {func(s *planner.Snapshot, r *relay.Request) { s.Workspace, r.Workspace = "$(x)", "$(x)" }, relay.CodeUnavailable},
		"last run":      {func(s *planner.Snapshot, _ *relay.Request) { s.Run = math.MaxUint32 }, relay.CodeLimitExceeded},
		"last id": {func(s *planner.Snapshot, r *relay.Request) {
			s.NextSurface = math.MaxInt32
			*r = relay.NewRequest("r", mine, 3, relay.Split{})
		}, relay.CodeLimitExceeded},
		"other workspace": {func(_ *planner.Snapshot, r *relay.Request) { r.Workspace = relay.NewWorkspaceID() }, relay.CodeWorkspaceDenied},
		"no surface":      {func(_ *planner.Snapshot, r *relay.Request) { r.Surface = relay.NoSurface }, relay.CodeSurfaceDenied},
		"other params":    {func(_ *planner.Snapshot, r *relay.Request) { r.Params = relay.Split{} }, relay.CodeInvalidParams},
		"faulty":          {func(_ *planner.Snapshot, r *relay.Request) { *r = relay.Decode(nil) }, relay.CodeInvalidRequest},
	} {
		s := snapshot()
		request := relay.NewRequest("r", mine, 3, relay.Respawn{})
		test.spoil(&s, &request)
		plan, denial := planner.Make(s, request)
		require.NotNil(t, denial, name)
		assert.Equal(t, test.want, denial.Code, name)
		assert.Equal(t, planner.Plan{Surface: relay.NoSurface}, plan, name)
	}
}
