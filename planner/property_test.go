package planner_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tethermux/authz"
	"tethermux/internal/shared/redact"
	"tethermux/planner"
	"tethermux/relay"
)

// TestMain makes runs repeatable. -rapid.seed and -rapid.checks still override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// member is a key and its value in JSON. A list of them can hold a key twice.
type member struct{ key, value string }

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

var farText = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"$(id)", "'; id; '", "--socket", "%0", "TOKEN=a", "x;"}))

// drawParams draws what a well-behaved caller would send, and then may corrupt it.
func drawParams(t *rapid.T, method relay.Method) []member {
	text := func() string { return quote(farText.Draw(t, "text")) }
	pane := func() string { return quote(relay.SurfaceID(rapid.IntRange(0, 4).Draw(t, "pane")).String()) }
	params := []member{{"workspace_id", quote(string(mine))}}
	if method.NeedsSurface() {
		params = append(params, member{"surface_id", pane()})
	}
	switch method {
	case relay.MethodSplit, relay.MethodCreate, relay.MethodRespawn:
		params = append(params, member{"command", "[" + text() + "]"}, member{"working_directory", text()}, member{"env", `{"A":` + text() + "}"})
	case relay.MethodRunShell:
		params = append(params, member{"command", "[" + text() + "," + text() + "]"})
	case relay.MethodSendText:
		params = append(params, member{"text", text()})
	case relay.MethodRename:
		params = append(params, member{"title", text()})
	case relay.MethodOpenURL:
		start := rapid.SampledFrom([]string{"", "https://", "https://a.example/", "file://"}).Draw(t, "start")
		params = append(params, member{"url", quote(start + farText.Draw(t, "text"))})
	case relay.MethodMove:
		params = append(params, member{"destination", pane()})
	}

	keys := rapid.SampledFrom([]string{
		"workspace_id", "surface_id", "Workspace_ID", "SURFACE_ID", "ſurface_id", "preferred_workspace_id", "target_surface_id", "panel_id", "env",
	})
	for range rapid.IntRange(0, 2).Draw(t, "changes") {
		values := []string{quote(string(mine)), quote(strings.Repeat("f", 32)), pane(), text(), "null", "1", `{"surface_id":"%3"}`}
		switch i := rapid.IntRange(0, len(params)-1).Draw(t, "member"); rapid.IntRange(0, 2).Draw(t, "change") {
		case 0:
			params[i].key = keys.Draw(t, "key")
		case 1:
			params[i].value = rapid.SampledFrom(values).Draw(t, "value")
		default:
			params = slices.Insert(params, i, member{keys.Draw(t, "key"), rapid.SampledFrom(values).Draw(t, "value")})
		}
	}
	return params
}

// forAnyRequest takes requests through the decoder and authz, for an owner of %0, %1 and %2.
func forAnyRequest(t *testing.T, check func(t *rapid.T, sent []member, request relay.Request, decide func(relay.Request) *relay.Error)) {
	owner := authz.Owner{Workspace: mine, Surfaces: map[relay.SurfaceID]relay.SurfaceID{0: relay.NoSurface, 1: 0, 2: 0}}
	allowed := 0
	rapid.Check(t, func(t *rapid.T) {
		method := rapid.SampledFrom(append(relay.Methods(), "workspace.close")).Draw(t, "method")
		sent := drawParams(t, method)
		members := make([]string, len(sent))
		for i, m := range sent {
			members[i] = quote(m.key) + ":" + m.value
		}
		request := relay.Decode([]byte(`{"id":` + quote(farText.Draw(t, "id")) + `,"method":"` + string(method) + `","params":{` + strings.Join(members, ",") + `}}`))
		decide := func(r relay.Request) *relay.Error {
			return authz.Check(authz.DefaultPolicy(), owner, authz.Call{Request: r, CanAsk: true})
		}
		if decide(request) == nil {
			allowed++
		}
		check(t, sent, request, decide)
	})
	assert.Positive(t, allowed, "the property held only because everything was denied")
}

func TestEverySelectorOfAnAllowedRequestIsTheOwners(t *testing.T) {
	forAnyRequest(t, func(t *rapid.T, sent []member, request relay.Request, decide func(relay.Request) *relay.Error) {
		if decide(request) != nil {
			return
		}
		seen := map[string]bool{}
		for _, m := range sent {
			require.False(t, seen[m.key], "%s is there twice", m.key)
			seen[m.key] = true
			switch m.key {
			case "workspace_id":
				require.Equal(t, quote(string(mine)), m.value)
			case "surface_id", "destination":
				require.Contains(t, []string{`"%0"`, `"%1"`, `"%2"`}, m.value)
			default:
				require.Contains(t, []string{"command", "working_directory", "env", "text", "title", "url"}, m.key)
				require.NotContains(t, m.value, `{"surface_id"`)
			}
		}
		require.True(t, seen["workspace_id"])
		require.True(t, seen["surface_id"] || !request.Method.NeedsSurface())
	})
}

func TestNoFarTextReachesTheNearCommand(t *testing.T) {
	forAnyRequest(t, func(t *rapid.T, _ []member, request relay.Request, decide func(relay.Request) *relay.Error) {
		if decide(request) != nil {
			return
		}
		plan, denial := planner.Make(snapshot(), request)
		if request.Method == relay.MethodOpenURL && denial != nil {
			require.Equal(t, relay.CodeInvalidParams, denial.Code)
			require.Nil(t, plan.Page)
			return
		}
		require.Nil(t, denial)
		require.Equal(t, request.Method == relay.MethodOpenURL, plan.Page != nil)
		if plan.Page != nil {
			require.Regexp(t, `^https://[!#%&(-;=?-\[\]_a-z~]+$`, plan.Page.URL())
		}
		var want []string
		switch request.Method {
		case relay.MethodSplit, relay.MethodCreate:
			want = bridge("%7", "-7-1")
		case relay.MethodRespawn:
			want = [][]string{bridge("%0", "-0-3"), bridge("%1", "-1-3"), bridge("%2", "-2-3")}[request.Surface]
		}
		require.Equal(t, want, plan.Bridge.Argv())
	})
}

// A journal holds requests in this form, and the proxy checks them again.
func TestARedactedRequestGetsTheSameVerdict(t *testing.T) {
	redactor, err := redact.New(redact.Rules{Patterns: []string{"[a-f0-9]"}, TypedLength: true})
	require.NoError(t, err)
	forAnyRequest(t, func(t *rapid.T, _ []member, request relay.Request, decide func(relay.Request) *relay.Error) {
		before, after := decide(request), decide(relay.Decode(relay.Encode(redactor.Request(request))))
		require.Equal(t, before == nil, after == nil)
		if before != nil {
			require.Equal(t, before.Code, after.Code)
		}
	})
}
