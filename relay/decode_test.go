package relay

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const workspace WorkspaceID = "0123456789abcdef0123456789abcdef"

// call is a request with good selectors and further params.
func call(method Method, params string) string {
	if params != "" {
		params = "," + params
	}
	return `{"id":"r1","method":"` + string(method) + `","params":{"workspace_id":"` + string(workspace) + `","surface_id":"%3"` + params + `}}`
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var accepted = map[string]Params{
	call(MethodClose, ""):                  Close{},
	" \t" + call(MethodClose, "") + "\r\n": Close{},
	call(MethodRespawn, ` "command" : [ "a b" , "" ] , "kill" : true , "env" : { } `): Respawn{Launch: Launch{Command: []string{"a b", ""}}, Kill: true},
	call(MethodSplit, `"direction":"up","size":20,"focus":false`):                     Split{Direction: Up, Size: "20"},
	call(MethodSplit, `"size":"70%","env":{"WORKSPACE_ID":"x","a":"","A":"="}`): Split{
		Size: "70%", Launch: Launch{Env: map[string]string{"WORKSPACE_ID": "x", "a": "", "A": "="}},
	},
	call(MethodSendText, `"te\u0078t":"\u0000\ud83d\ude00\\ud800\"}\\"`): SendText{Text: "\x00😀\\ud800\"}\\"},
	call(MethodMove, `"destination":"%0"`):                               Move{Destination: new(Lead)},
}

var refused = map[Code][]string{
	CodeInvalidRequest: {
		"", "null", "[]", `"x"`, "{", "{}", call(MethodClose, "") + "{}", "\ufeff" + call(MethodClose, ""),
		`{"id":1,"method":"pane.list"}`, `{"ID":"r","method":"pane.list"}`, `{"id":"r","method":null}`,
		`{"id":"r","method":"pane.list","params":null}`, `{"id":"r","method":"pane.list","params":[]}`,
		`{"id":"r","method":"pane.list","method":"surface.close"}`,
		`{"id":"` + strings.Repeat("r", maxLabel+1) + `","method":"pane.list"}`,
		call(MethodClose, `"surface_id":"%0"`), call(MethodClose, `"surface\u005fid":"%0"`),
		call(MethodSplit, `"env":{"A":"1","A":"2"}`), call(MethodClose, `"x":[{"a":1,"a":1}]`),
		call(MethodSendText, `"text":"\ud800"`), call(MethodSendText, `"text":"\udc00\ud800"`), call(MethodSendText, "\"text\":\"\xff\""),
		call(MethodClose, `"x":`+nested(maxDepth-1)), strings.Repeat("[", 20_000),
	},
	CodeInvalidParams: {
		call(MethodClose, `"x":`+nested(maxDepth-2)),
		call(MethodClose, `"Surface_ID":"%0"`), call(MethodClose, `"panel_id":"%0"`), call(MethodClose, `"kill":true`),
		strings.Replace(call(MethodClose, ""), `{"id"`, `{"surface_id":"%0","id"`, 1),
		call(MethodRespawn, `"Kill":true`), call(MethodRespawn, `"kill":null`), call(MethodRespawn, `"kill":"true"`),
		call(MethodRespawn, `"command":"ls"`), call(MethodRespawn, `"command":null`), call(MethodRespawn, `"command":[1]`),
		call(MethodRespawn, `"command":[{"surface_id":"%0"}]`), call(MethodRespawn, `"command":["\u0000"]`),
		call(MethodRespawn, `"working_directory":"\u0000"`), call(MethodRespawn, `"Launch":{}`),
		call(MethodSplit, `"env":{"surface_id":"%0"}`), call(MethodSplit, `"env":{"A":{"B":"c"}}`), call(MethodSplit, `"env":{"A":null}`),
		call(MethodSplit, `"env":{"A=B":"c"}`), call(MethodSplit, `"env":{"":"c"}`), call(MethodSplit, `"env":["A=b"]`),
		call(MethodSplit, `"direction":"Left"`), call(MethodSplit, `"size":-1`), call(MethodSplit, `"size":1e3`), call(MethodSplit, `"size":"%"`),
		call(MethodSendText, ""), call(MethodSendText, `"text":null`),
		call(MethodMove, `"destination":"%03"`), call(MethodMove, `"destination":null`),
	},
}

func TestDecodeAccepts(t *testing.T) {
	for line, params := range accepted {
		assert.Equal(t, NewRequest("r1", workspace, 3, params), Decode([]byte(line)), line)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for code, lines := range refused {
		for _, line := range lines {
			r := Decode([]byte(line))
			require.NotNil(t, r.Fault, "%.200s", line)
			assert.Equal(t, code, r.Fault.Code, "%.200s", line)
			assert.Nil(t, r.Params)
		}
	}
}

func TestOnlyLiteralKeysSelect(t *testing.T) {
	for _, params := range []string{
		`"Workspace_ID":"W","SURFACE_ID":"%3"`, `"preferred_workspace_id":"W","target_surface_id":"%3"`,
		`"env":{"workspace_id":"W","surface_id":"%3"}`, `"workspace_id":["W"],"surface_id":3`, `"workspace_id":null,"surface_id":"3"`,
	} {
		r := Decode([]byte(`{"id":"r","method":"surface.respawn","params":{` + params + `}}`))
		assert.Empty(t, r.Workspace, params)
		assert.Empty(t, r.Surfaces(), params)
		assert.NotNil(t, r.Fault, params)
	}
}

func TestSizeLimit(t *testing.T) {
	room := MaxRequest - len(call(MethodSendText, `"text":""`))
	text := strings.Repeat("x", room)
	r := Decode([]byte(call(MethodSendText, `"text":"`+text+`"`)))
	require.Nil(t, r.Fault)
	assert.True(t, r.Params == SendText{Text: text})

	r = Decode([]byte(call(MethodSendText, `"text":"x`+text+`"`)))
	require.NotNil(t, r.Fault)
	assert.Equal(t, Request{ID: "r1", Method: MethodSendText, Surface: NoSurface, Fault: r.Fault}, r)
	assert.Equal(t, &Error{Code: CodeInvalidRequest, Message: "the request is larger than 16 MiB"}, r.Fault)
}

func TestFaultsQuoteNoValue(t *testing.T) {
	for _, params := range []string{`"command":"canary"`, `"env":{"TOKEN=canary":""}`, `"TOKEN=canary":1`, `"direction":"canary"`} {
		assert.NotContains(t, Decode([]byte(call(MethodSplit, params))).Fault.Message, "canary")
	}
}

// A field of a type that the codec does not know would be refused only when it was first used.
func TestEveryParameterRoundTrips(t *testing.T) {
	for _, spec := range methods {
		params := reflect.New(reflect.TypeOf(spec.params)).Elem()
		for _, f := range schemas()[spec.method] {
			v := params.FieldByIndex(f.index)
			candidates := []string{`"%7"`, `"7"`, `7`, `true`, `["a"]`, `{"A":"b"}`}
			if f.enum != nil {
				candidates = []string{`"` + f.enum[0] + `"`}
			}
			bound := false
			for _, candidate := range candidates {
				bound = bound || f.bind(v, value(candidate)) == nil
			}
			require.True(t, bound, "%s %s", spec.method, f.key)
		}
		filled, _ := reflect.TypeAssert[Params](params)
		require.Equal(t, spec.method, filled.Method())
		surface := NoSurface
		if spec.needsSurface {
			surface = 3
		}
		want := NewRequest("r", workspace, surface, filled)
		assert.Equal(t, want, Decode(Encode(want)))
	}
}

func TestIDs(t *testing.T) {
	for _, text := range []string{"", "%", "3", "%03", "%+3", "%-1", "%3 ", "%%3", "%2147483648"} {
		_, err := ParseSurfaceID(text)
		assert.Error(t, err, text)
	}
	for _, id := range []SurfaceID{NoSurface, Lead, 2147483647} {
		text, err := json.Marshal(id)
		require.NoError(t, err)
		var back SurfaceID
		require.NoError(t, json.Unmarshal(text, &back))
		assert.Equal(t, id, back)
	}
	assert.True(t, NewWorkspaceID().Valid())
	for _, id := range []WorkspaceID{"", workspace[1:], workspace[:9] + ";" + workspace[10:], "A" + workspace[1:]} {
		assert.False(t, id.Valid(), id)
	}
}

// FuzzDecode compares the decoder with encoding/json on what it accepts, and round-trips all input.
func FuzzDecode(f *testing.F) {
	for line := range accepted {
		f.Add([]byte(line))
	}
	for _, lines := range refused {
		for _, line := range lines {
			f.Add([]byte(line[:min(len(line), 1000)]))
		}
	}
	f.Add([]byte(`{"id":"r","method":"pane.list","params":{"workspace_id":"` + strings.Repeat("a", 2*maxLabel) + `"}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		r := Decode(line)
		again := Decode(Encode(r))
		if r.Fault != nil {
			require.NotNil(t, again.Fault, "encoding made the request valid")
			require.Nil(t, r.Params)
			r.Fault.Message, again.Fault.Message = "", ""
			require.Equal(t, r, again)
			return
		}
		require.Equal(t, r, again)
		require.Equal(t, r.Method.Known(), r.Params != nil)
		if r.Params == nil {
			return
		}
		var loose struct {
			Params struct {
				Workspace WorkspaceID `json:"workspace_id"`
				Surface   SurfaceID   `json:"surface_id"`
			}
		}
		loose.Params.Surface = NoSurface
		require.NoError(t, json.Unmarshal(line, &loose))
		require.Equal(t, string(r.Workspace), truncate(string(loose.Params.Workspace)))
		require.Equal(t, loose.Params.Workspace.Valid(), r.Workspace.Valid(), "cutting made an id")
		require.Equal(t, r.Surface, loose.Params.Surface)
	})
}

func BenchmarkDecode(b *testing.B) {
	line := []byte(call(MethodRespawn, `"kill":true,"command":["`+strings.Repeat(`env A=\"b\" `, 120)+`"]`))
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		Decode(line)
	}
}
