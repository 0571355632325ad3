package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/relay"
)

// call sends a request, in which WS stands for the workspace's id, and returns its code or "".
func (w *team) call(request string) relay.Code {
	w.t.Helper()
	for _, variable := range w.farEnv {
		if id, ok := strings.CutPrefix(variable, "TETHERMUX_WORKSPACE_ID="); ok {
			request = strings.ReplaceAll(request, "WS", id)
		}
	}
	done := w.run(w.farEnv, request, w.bin+"/tethermux-host", "call")
	var reply relay.Reply
	require.NoError(w.t, json.Unmarshal([]byte(done.stdout), &reply), done.stderr)
	require.Equal(w.t, reply.OK, done.status == 0)
	if reply.OK {
		return ""
	}
	assert.Equal(w.t, "r", reply.ID)
	return reply.Error.Code
}

func TestEachDenialIsCodedAndOnRecord(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\nmax_panes = 2\ndeny_methods = ['surface.send_text']")
	w := r.open("w", "box")
	closed := w.split("cat")
	w.tmux("kill-pane", "-t", closed)
	w.split("cat")
	split := func(params string) string { return `{"id":"r","method":"surface.split","params":{` + params + `}}` }
	const selectors = `"workspace_id":"WS","surface_id":"%0"`
	var want []relay.Code
	for _, test := range []struct {
		request string
		code    relay.Code
	}{
		{split(selectors + `,"surface_id":"%0"`), relay.CodeInvalidRequest},
		{split(selectors + `,"command":["` + strings.Repeat("x", relay.MaxRequest) + `"]`), relay.CodeInvalidRequest},
		{`{"id":"r","method":"system.exec","params":{}}`, relay.CodeMethodDenied},
		{`{"id":"r","method":"surface.send_text","params":{` + selectors + `,"text":"x"}}`, relay.CodeMethodDenied},
		{split(`"preferred_workspace_id":"WS","surface_id":"%0"`), relay.CodeWorkspaceDenied},
		{split(`"workspace_id":"WS","surface_id":"` + closed + `"`), relay.CodeSurfaceDenied},
		{split(selectors + `,"local":true`), relay.CodeInvalidParams},
		{split(selectors), relay.CodeLimitExceeded},
	} {
		assert.Equal(t, test.code, w.call(test.request), test.request[:min(len(test.request), 120)])
		want = append(want, test.code)
	}
	var got []relay.Code
	for _, record := range w.records(func(r audit.Record) bool { return r.Decision == audit.Deny }) {
		got = append(got, record.Code)
	}
	assert.Equal(t, want, got)
	assert.Empty(t, w.call(`{"id":"r","method":"pane.list","params":{"workspace_id":"WS"}}`))
}

func TestCallerIsKnownFromItsProcess(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\npane_scope = 'descendants'")
	w := r.open("w", "box")
	w.viewer("send-keys", "-t", w.lead, `tmux split-window -d 'TMUX_PANE=%0 tmux kill-pane -t %0; exec cat'`, "Enter")
	w.showing("pane_scope")
	denied := w.records(decisions("surface.close"))
	require.Len(t, denied, 1)
	assert.Equal(t, []string{audit.Deny, "%1"}, []string{denied[0].Decision, denied[0].Caller})
}

func TestPaneScopeHasNoSideDoors(t *testing.T) {
	r := newRig(t)
	r.configure("[policy]\npane_scope = 'descendants'")
	w := r.open("w", "box")
	doors := []string{
		"pipe-pane -t %0", "set -s 'command-alias[9]' ls=kill-server", "set -g default-command true", "set default-shell /bin/sh",
		"setenv -g BASH_ENV x", "set-hook -g after-split-window kill-server", "set -w synchronize-panes on", "set-buffer -b leads x",
		"rename-session x", "select-pane -d -t %0", "clear-history -t %0",
	}
	var script strings.Builder
	for _, door := range doors {
		script.WriteString("tmux " + door + " 2> /dev/null || echo refused\n")
	}
	require.NoError(t, os.WriteFile(w.far.Home+"/mate", []byte(script.String()+"echo finished; exec cat"), 0o600))
	w.viewer("send-keys", "-t", w.lead, "tmux pipe-pane 'cat > /dev/null'; tmux set-buffer -b leads mine; tmux split-window -d sh ~/mate", "Enter")
	assert.Equal(t, len(doors), strings.Count(w.screen(w.showing("finished")), "refused"))
	assert.Equal(t, "1", w.show("%0", "pane_pipe"))
	w.until("each is on record", func() bool {
		return len(w.records(func(r audit.Record) bool { return r.Decision == audit.Deny && r.Caller == "%1" })) == len(doors)
	})
}

func TestNothingRunsThatCannotBeRecorded(t *testing.T) {
	w := newRig(t).open("w", "box")
	log := w.home + "/.local/state/tethermux/w/" + audit.FileName
	require.NoError(t, os.Rename(log, log+".aside"))
	require.NoError(t, os.Mkdir(log, 0o700))
	refused := w.try("split-window", "-d", "cat")
	assert.Equal(t, 1, refused.status)
	assert.Contains(t, refused.stderr, "audit log")

	require.NoError(t, os.Remove(log))
	require.NoError(t, os.Rename(log+".aside", log))
	w.split("cat")
	assert.Len(t, w.records(decisions("surface.split")), 2)
	w.ok(w.cli("audit", "w", "--verify"))
}

func TestUnsupportedCommandIsOnRecord(t *testing.T) {
	w := newRig(t).open("w", "box")
	assert.Equal(t, 1, w.try("choose-tree").status)
	w.until("it is recorded", func() bool { return len(w.records(events(audit.Unsupported))) == 1 })
}

func TestRequestDoesNotOutliveItsProxy(t *testing.T) {
	w := newRig(t).open("w", "box")
	stopped := w.suspendProxy()
	refused := make(chan result)
	go func() { refused <- w.try("split-window", "-d", "cat") }()
	// A second machine has a state folder of its own, so it need not wait for the first proxy's socket.
	elsewhere := *w.rig
	elsewhere.env = append([]string{"HOME=" + w.home + "/other", "TETHERMUX_TMPDIR=" + w.home}, w.env[3:]...)
	second := make(chan result)
	go func() { second <- elsewhere.cli(w.ssh("w", "box", "--viewer", "none")...) }()

	// If the daemon gave the silent link up first, it decided alone, as it should.
	if done := <-refused; done.status != 0 {
		assert.Equal(t, "%0", w.tmux("list-panes", "-F", "#{pane_id}"))
		w.until("the denial is on record", func() bool {
			return strings.Contains(elsewhere.cli("audit", "w", "--json").stdout, string(relay.CodeAuthentication))
		})
	}
	w.until("the second proxy is attached", func() bool { return strings.Contains(elsewhere.cli("ls").stdout, "w  attached") })
	stopped()
	assert.Contains(t, w.exits(w.lead, 0), "attached elsewhere")
	w.tmux("kill-server")
	<-second
}
