package authz_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/relay"
)

const mine, theirs relay.WorkspaceID = "0123456789abcdef0123456789abcdef", "fedcba9876543210fedcba9876543210"

// team is a lead that made %1 and %2, of which %1 made %4. %3 is closed.
func team() authz.Owner {
	return authz.Owner{Workspace: mine, Surfaces: map[relay.SurfaceID]relay.SurfaceID{0: relay.NoSurface, 1: 0, 2: 0, 4: 1}}
}

func from(caller, surface relay.SurfaceID, params relay.Params) authz.Call {
	return authz.Call{Caller: caller, Request: relay.NewRequest("r", mine, surface, params)}
}

func codeOf(denial *relay.Error) relay.Code {
	if denial == nil {
		return ""
	}
	return denial.Code
}

// The call starts with every fault, and loses them one by one.
func TestChecksComeInOrder(t *testing.T) {
	policy := authz.DefaultPolicy()
	policy.DenyMethods = []relay.Method{relay.MethodSplit}
	policy.MaxPanes = 4
	call := authz.Call{StaleLink: true, OverRate: true, Request: relay.Request{
		Method: relay.MethodSplit, Workspace: theirs, Surface: 3, Fault: &relay.Error{Code: relay.CodeInvalidRequest},
	}}
	for _, step := range []struct {
		want relay.Code
		mend func()
	}{
		{relay.CodeInvalidRequest, func() { call.Request.Fault.Code = relay.CodeInvalidParams }},
		{relay.CodeAuthentication, func() { call.StaleLink = false }},
		{relay.CodeMethodDenied, func() { policy.DenyMethods = nil }},
		{relay.CodeWorkspaceDenied, func() { call.Request.Workspace = "" }},
		{relay.CodeWorkspaceDenied, func() { call.Request.Workspace = mine }},
		{relay.CodeSurfaceDenied, func() { call.Request.Surface = relay.NoSurface }},
		{relay.CodeSurfaceDenied, func() { call.Request.Surface = 1 }},
		{relay.CodeInvalidParams, func() { call.Request.Fault = nil }},
		{relay.CodeInvalidParams, func() { call.Request.Params = relay.Close{} }},
		{relay.CodeInvalidParams, func() { call.Request.Params = relay.Split{} }},
		{relay.CodeLimitExceeded, func() { policy.MaxPanes++ }},
		{relay.CodeLimitExceeded, func() { call.OverRate = false }},
	} {
		require.Equal(t, step.want, codeOf(authz.Check(policy, team(), call)))
		step.mend()
	}
	assert.Nil(t, authz.Check(policy, team(), call))
}

func TestPolicy(t *testing.T) {
	scoped := func(p *authz.Policy) { p.PaneScope = authz.ScopeDescendants }
	full := func(p *authz.Policy) { p.MaxPanes = 4 }
	attended := func(p *authz.Policy) { p.WhenDetached = authz.DetachedDeny }
	detached := func(c authz.Call) authz.Call { c.Detached = true; return c }
	atPrompt := func(c authz.Call) authz.Call { c.AtPrompt = true; return c }
	usual := func(*authz.Policy) {}
	enter := relay.SendText{Text: "\r"}
	for name, test := range map[string]struct {
		set  func(*authz.Policy)
		call authz.Call
		// key is what the denial names, or "" if there is none.
		key string
	}{
		"any pane may close the lead":    {func(*authz.Policy) {}, from(4, 0, relay.Close{}), ""},
		"itself":                         {scoped, from(1, 1, relay.Close{}), ""},
		"its child":                      {scoped, from(1, 4, relay.Close{}), ""},
		"its grandchild":                 {scoped, from(0, 4, relay.Close{}), ""},
		"a read of its maker":            {scoped, from(1, 0, relay.ReadText{}), ""},
		"its maker":                      {scoped, from(1, 0, relay.SendText{}), "pane_scope"},
		"its sibling":                    {scoped, from(1, 2, relay.Rename{}), "pane_scope"},
		"its sibling's child":            {scoped, from(2, 4, relay.Respawn{}), "pane_scope"},
		"a move beside its sibling":      {scoped, from(1, 1, relay.Move{Destination: new(relay.SurfaceID(2))}), "pane_scope"},
		"from no pane":                   {scoped, from(relay.NoSurface, relay.NoSurface, relay.Create{}), "pane_scope"},
		"from a closed pane":             {scoped, from(3, 4, relay.Close{}), "pane_scope"},
		"an unknown scope":               {func(p *authz.Policy) { p.PaneScope = "new" }, from(0, 0, relay.Close{}), "pane_scope"},
		"a split when full":              {full, from(0, 0, relay.Split{}), "max_panes"},
		"a window when full":             {full, from(0, relay.NoSurface, relay.Create{}), "max_panes"},
		"a respawn when full":            {full, from(0, 1, relay.Respawn{}), ""},
		"detached by default":            {func(*authz.Policy) {}, detached(from(0, 0, relay.Split{})), ""},
		"detached":                       {attended, detached(from(0, 0, relay.Split{})), "when_detached"},
		"a detached notice":              {attended, detached(from(0, 0, relay.Focus{})), ""},
		"a key at a prompt":              {usual, atPrompt(from(1, 0, enter)), "answer_prompts"},
		"a key at its own prompt":        {usual, atPrompt(from(1, 1, enter)), "answer_prompts"},
		"a key from an orphan":           {usual, atPrompt(from(relay.NoSurface, 1, enter)), "answer_prompts"},
		"a pane's terminal at a prompt":  {usual, atPrompt(from(1, 0, relay.SendText{})), "answer_prompts"},
		"a login's terminal at a prompt": {usual, atPrompt(from(relay.NoSurface, 0, relay.SendText{})), ""},
		"a title at a prompt":            {usual, atPrompt(from(1, 0, relay.Rename{})), ""},
		"a key that is allowed":          {func(p *authz.Policy) { p.AnswerPrompts = authz.AnswerAny }, atPrompt(from(1, 0, enter)), ""},
		"a listed notice": {
			func(p *authz.Policy) { p.DenyMethods = []relay.Method{relay.MethodRunShell} }, from(0, relay.NoSurface, relay.RunShell{}), "deny_methods",
		},
	} {
		policy := authz.DefaultPolicy()
		test.set(&policy)
		if denial := authz.Check(policy, team(), test.call); test.key == "" {
			assert.Nil(t, denial, name)
		} else if assert.NotNil(t, denial, name) {
			assert.Contains(t, denial.Message, "policy: "+test.key, name)
		}
	}
}

func TestTheZeroPolicyAllowsNoChange(t *testing.T) {
	assert.NotNil(t, authz.Check(authz.Policy{}, team(), from(0, 0, relay.Close{})))
}

func TestReleasePassesPanesToTheirMakersMaker(t *testing.T) {
	policy := authz.DefaultPolicy()
	owner := team()
	policy.PaneScope = authz.ScopeDescendants
	owner.Release(1)
	assert.Equal(t, relay.CodeSurfaceDenied, codeOf(authz.Check(policy, owner, from(0, 1, relay.Close{}))))
	assert.Nil(t, authz.Check(policy, owner, from(0, 4, relay.Close{})))
	assert.NotNil(t, authz.Check(policy, owner, from(2, 4, relay.Close{})))
}

func TestALoopOfMakersEnds(t *testing.T) {
	policy := authz.DefaultPolicy()
	owner := team()
	policy.PaneScope = authz.ScopeDescendants
	owner.Surfaces[1] = 4
	assert.NotNil(t, authz.Check(policy, owner, from(0, 4, relay.Close{})))
}

func TestRate(t *testing.T) {
	var rate authz.Rate
	now := time.Now()
	taken := func(after time.Duration) (n int) {
		now = now.Add(after)
		for n < 100 && rate.Take(now, 10) {
			n++
		}
		return n
	}
	assert.Equal(t, 10, taken(0))
	assert.Equal(t, 0, taken(50*time.Millisecond))
	assert.Equal(t, 3, taken(260*time.Millisecond))
	assert.Equal(t, 10, taken(time.Hour), "idle time is not saved up")
	assert.Equal(t, 0, taken(-time.Hour))
	assert.False(t, new(authz.Rate).Take(now, 0))
}
