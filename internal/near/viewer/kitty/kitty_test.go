package kitty

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

// standIn answers each command with a fixed reply, and passes on the requests other than ls.
// The conformance test has the real kitty.
func standIn(t *testing.T, replies map[string]string) (listenOn string, requests <-chan request) {
	socket := filepath.Join(testrig.ShortDir(t), "s")
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	got := make(chan request, 16)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			var r request
			reader := bufio.NewReader(conn)
			_, _ = reader.Discard(len(opening))
			if json.NewDecoder(reader).Decode(&r) == nil && r.Command != "ls" {
				got <- r
			}
			fmt.Fprint(conn, opening, replies[r.Command], closing)
			conn.Close()
		}
	}()
	return "unix:" + socket, got
}

func listing(layout string, focused bool) string {
	return fmt.Sprintf(`{"ok":true,"data":%q}`, fmt.Sprintf(`[{"is_focused":%v,"tabs":[{"is_focused":true,"layout":%q,
		"windows":[{"id":1,"columns":200,"lines":50,"is_focused":true}]}]}]`, focused, layout))
}

func TestRemoteControlOffSaysHowToTurnItOn(t *testing.T) {
	disabled, _ := standIn(t, map[string]string{"ls": `{"ok":false,"error":"Remote control is disabled"}`})
	for _, listenOn := range []string{"", disabled, disabled + ".gone"} {
		_, err := Attach(t.Context(), listenOn, "1")
		assert.ErrorContains(t, err, "remote control")
		assert.Contains(t, fault.Hint(err), "allow_remote_control socket-only")
	}
}

func TestOpenSplitsWhereTheLayoutAllows(t *testing.T) {
	bridge := []string{"bridge", "id"}
	for name, want := range map[string]payload{
		"splits 0": {Type: "window", NextTo: "id:1", Location: "hsplit", Bias: 50},
		"tall 0":   {Type: "window", NextTo: "id:1"},
		"splits 1": {Type: "tab"},
	} {
		layout, window, _ := strings.Cut(name, " ")
		listenOn, requests := standIn(t, map[string]string{"ls": listing(layout, true), "launch": `{"ok":true,"data":2}`})
		v, err := Attach(t.Context(), listenOn, "1")
		require.NoError(t, err)
		mate := &viewer.Pane{Pane: wire.Pane{ID: 1, Window: wire.WindowID(window[0] - '0'), Direction: relay.Down}, Bridge: bridge}
		local, err := v.Open(t.Context(), &viewer.Scene{Panes: []*viewer.Pane{{Local: "1"}, mate}}, mate)
		require.NoError(t, err)
		want.Args = bridge
		want.KeepFocus = true
		want.Match = "window_id:1"
		assert.Equal(t, "2", local)
		assert.Equal(t, want, (<-requests).Payload, name)
	}
}

func TestFocusMovesOnlyWhileKittyIsInFront(t *testing.T) {
	for inFront, want := range map[bool]int{false: 1, true: 2} {
		listenOn, requests := standIn(t, map[string]string{
			"ls": listing("splits", inFront), "focus-window": `{"ok":true}`,
			"set-window-title": `{"ok":false,"error":"No matching windows for expression: id:2"}`,
		})
		v, err := Attach(t.Context(), listenOn, "1")
		require.NoError(t, err)
		s := &viewer.Scene{Panes: []*viewer.Pane{{Local: "1"}, {Pane: wire.Pane{ID: 1}, Local: "2"}}, Focus: 1}
		require.NoError(t, v.Sync(t.Context(), s), "a window that has just closed is no error")
		assert.Len(t, requests, want)
	}
}
