package shim

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

func (h *fakeHost) call(method relay.Method, params string) relay.Reply {
	line := fmt.Sprintf(`{"id":"r","method":%q,"params":{"workspace_id":%q,%s}}`, method, testWorkspace, params)
	return h.Call(h.t.Context(), shimapi.Origin{}, relay.Decode([]byte(line)))
}

func TestRawRequests(t *testing.T) {
	for _, c := range []struct {
		method               relay.Method
		params, format, want string
	}{
		{relay.MethodSplit, `"direction":"left","size":"25%","focus":true,"command":["x"]`, "#{P:#D=#{pane_width}#{?pane_active,*,} }", "%0=200 %4=50* %1=149 "},
		{relay.MethodCreate, `"window_name":"w"`, "#{W:#W }", "lead cat w "},
		{relay.MethodCreate, `"session_name":"a.b"`, "#{S:#S }", "a_b main other "},
		{relay.MethodRespawn, `"kill":true,"command":["x"]`, "#{P:#{pane_start_command} }", "lead x "},
		{relay.MethodClose, ``, "#{P:#D}", "%0"},
		{relay.MethodFocus, ``, "#{P:#{pane_active}}", "01"},
		{relay.MethodResize, `"height":9`, "#{pane_height}", "40"},
		{relay.MethodRename, `"title":"x"`, "#{P:#{==:#T,x}}", "01"},
		{relay.MethodRename, `"title":"x","of":"window"`, "#W", "x"},
		{relay.MethodRename, `"title":"x","of":"session"`, "#S", "x"},
		{relay.MethodMove, ``, "#{W:#{P:#D}}", "%0%2%1"},
		{relay.MethodMove, `"destination":"%2"`, "#{W:#{P:#D} }", "%0 %2%1 "},
		{relay.MethodEqualize, `"layout":"even-horizontal"`, "#{pane_height}", "50"},
	} {
		t.Run(string(c.method), func(t *testing.T) {
			h := populated(t)
			h.source("set -g automatic-rename off")
			if c.params != "" {
				c.params += ","
			}
			require.Nil(t, h.call(c.method, c.params+`"surface_id":"%1"`).Error)
			assert.Equal(t, []relay.Method{c.method}, h.asked())
			assert.Equal(t, c.want, h.tmux("display", "-p", c.format))
		})
	}
}

func TestRawReplies(t *testing.T) {
	h := newHost(t)
	h.terminals[0].Resize(10, 2)
	h.terminals[0].Print([]byte("hello"))
	for _, c := range []struct {
		method       relay.Method
		params, want string
	}{
		{relay.MethodReadText, ``, `"ok":true,"result":{"text":"hello\n\n"}`},
		{relay.MethodList, ``, `"ok":true,"result":{"panes":[{"surface_id":"%0","title":"","dead":false}]}`},
		{relay.MethodSendText, `,"text":"typed"`, `"ok":true,"result":{}`},
		{relay.MethodSplit, ``, `"ok":true,"result":{"surface_id":"%1","session_id":"` + testWorkspace + `-1-1"}`},
		{relay.MethodRespawn, ``, `"ok":false,"error":{"code":"failed","message":"respawn pane failed: pane main:0.0 still active"}`},
		{relay.MethodMove, `,"destination":"%9"`, `"ok":false,"error":{"code":"failed","message":"can't find pane: %9"}`},
		{relay.MethodRunShell, `,"command":["false"]`, `"ok":false,"error":{"code":"failed","message":"the command ended with status 1"}`},
		{relay.MethodClose, `,"x":1`, `"ok":false,"error":{"code":"invalid_params","message":"a request has id, method and params, but no \"refused\""}`},
	} {
		reply, err := json.Marshal(h.call(c.method, `"surface_id":"%0"`+c.params))
		require.NoError(t, err)
		assert.JSONEq(t, `{"id":"r",`+c.want+`}`, string(reply))
	}
	assert.Equal(t, "typed", h.terminals[0].typed)
}
