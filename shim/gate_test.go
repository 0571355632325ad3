package shim

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

// populated returns a host with %0 and %1 in main:0, %2 in main:1, %3 in other:0, a buffer and a viewer.
func populated(t *testing.T) *fakeHost {
	h := newHost(t)
	h.source("splitw -d cat; neww -d cat; new -d -s other cat; selectw -t :1; selectw -t :0; setb text")
	h.terminals[0].Print([]byte(strings.Repeat("line\r\n", 100)))
	h.SetViewer(&shimapi.Client{TTY: "/dev/viewer", Cols: 200, Rows: 50})
	h.background.Wait()
	h.asked()
	return h
}

// source runs a line of tmux's own language, which must succeed.
func (h *fakeHost) source(line string) string {
	h.t.Helper()
	return h.tmux("if", "-F", "1", line)
}

// state is all that a denied call must leave alone.
func (h *fakeHost) state() string {
	return h.tmux("display", "-p", "#{client_session} #{S:#S #{session_path} #{W:#I #W #F #{window_layout} "+
		"#{P:#D #T #{pane_active}#{pane_marked}#{pane_input_off}#{pane_pipe} #{history_size} #{pane_start_command}}}}") +
		h.terminals[0].typed + strings.Repeat("detached", h.detached)
}

// changes has each way to change the workspace, and the method that it asks for first.
var changes = map[relay.Method][]string{
	relay.MethodSplit:   {"split-window x"},
	relay.MethodCreate:  {"new-window x", "new-window -k -t :1 x", "new-session -d x"},
	relay.MethodRespawn: {"respawn-pane -k x", "respawn-window -k x"},
	relay.MethodClose: {
		"kill-pane -t %1", "kill-pane -a", "kill-window -t :1", "kill-window -a", "kill-session -t other", "kill-session -a",
		"kill-server", "unlink-window -k -t :1",
	},
	relay.MethodSendText: {"send-keys x", "send-keys -R", "send-prefix", "paste-buffer", "clear-history"},
	relay.MethodFocus: {
		"select-pane -t %1", "select-pane -m", "select-pane -d", "last-pane", "last-pane -d", "select-window -t :1", "next-window",
		"previous-window", "last-window", "switch-client -t other",
	},
	relay.MethodResize: {"resize-pane -y 5", "resize-pane -D", "resize-pane -Z"},
	relay.MethodRename: {"select-pane -T x", "rename-window x", "rename-session x"},
	relay.MethodMove: {
		"join-pane -s %2", "move-pane -s %2", "break-pane -s %1", "swap-pane -D", "swap-window -t :1", "move-window -t :7",
		"move-window -r", "link-window -t other:7", "new-session -d -t other",
	},
	relay.MethodEqualize: {"select-layout even-h", "select-layout -E", "next-layout", "previous-layout", "rotate-window", "resize-window -x 90"},
	relay.MethodRunShell: {"run-shell true", "run-shell -b true", "if-shell true ''", "pipe-pane true"},
	relay.MethodDetach:   {"detach-client"},
	relay.MethodList:     {"list-panes"},
	relay.MethodReadText: {"capture-pane -p"},
}

func TestEveryChangeAsksTheGate(t *testing.T) {
	for method, lines := range changes {
		for _, line := range lines {
			t.Run(line, func(t *testing.T) {
				h := populated(t)
				before := h.state()
				h.denied = []relay.Method{method}
				assert.Equal(t, "denied by policy", h.fails("if", "-F", "1", line))
				assert.Equal(t, []relay.Method{method}, h.asked())
				assert.Equal(t, before, h.state())

				h.denied = nil
				h.source(line)
				h.background.Wait()
				assert.Len(t, h.outcomes, h.granted, "every grant is closed once")
			})
		}
	}
}

// A command that is added to the table must be added to changes, or to this list.
func TestCommandsThatAskNothingAreKnown(t *testing.T) {
	asks := map[string]bool{"attach-session": true, "display-popup": true} // each has its own tests
	for _, lines := range changes {
		for _, line := range lines {
			asks[strings.Fields(line)[0]] = true
		}
	}
	var silent []string
	for _, c := range commandTable() {
		if !c.reads && !asks[c.name] && c.support == supported {
			silent = append(silent, c.name)
		}
	}
	assert.Equal(t, []string{"delete-buffer", "set-buffer", "set-environment", "set-hook", "set-option", "set-window-option"}, silent)
}

func TestNestedCommandsAskTheGate(t *testing.T) {
	for _, line := range []string{
		"display -p x ; killp -t %1",
		"if true { killp -t %1 }",
		"if -b false '' 'killp -t %1'",
		"run -C 'killp -t %1'",
		"set-hook after-rename-window 'killp -t %1' ; renamew x",
		"set-hook -g window-renamed 'killp -t %1' ; renamew x",
		"set-hook alert-bell 'killp -t %1' ; set-hook -R alert-bell",
		"set -s command-alias[9] 'zap=killp -t %1' ; if -F 1 zap",
	} {
		t.Run(line, func(t *testing.T) {
			h := populated(t)
			h.denied = []relay.Method{relay.MethodClose}
			h.try("if", "-F", "1", line)
			h.background.Wait()
			assert.Contains(t, h.asked(), relay.MethodClose)
			assert.False(t, h.terminals[1].closed)
		})
	}
}

func TestAHookAsksAsThePaneThatSetIt(t *testing.T) {
	for _, hook := range []string{"after-rename-window", "window-renamed"} {
		h := populated(t)
		h.invoke(t.Context(), shimapi.Invocation{Caller: 2, Argv: []string{"set-hook", "-g", hook + "[5]", "send x"}})
		h.tmux("set-hook", "-g", hook+"[0]", "send y")
		h.tmux("renamew", "a")
		assert.Equal(t, "yx", h.terminals[0].typed)
		assert.EqualValues(t, 2, h.caller)

		h.source("killp -t %2 ; renamew b")
		assert.Equal(t, relay.NoSurface, h.caller)
	}
}

func TestReadsPassAChangeThatWaitsForItsVerdict(t *testing.T) {
	h := populated(t)
	h.stall = make(chan struct{})
	var split sync.WaitGroup
	split.Go(func() { h.try("splitw", "cat") })
	<-h.stall
	assert.Equal(t, "%0\n%1", h.tmux("lsp", "-F", "#D"))
	assert.Equal(t, "main", h.tmux("display", "-p", "#S"))
	<-h.stall
	split.Wait()
	assert.Equal(t, "%0\n%4\n%1", h.tmux("lsp", "-F", "#D"))
}

func TestAGuardAndItsBranchTakeOneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.onStart = func(shimapi.Process) { time.Sleep(turnGrace / 2) }
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { h.try("if", "-F", "#{==:#{window_panes},1}", "splitw -d cat") })
		}
		callers.Wait()
		assert.Equal(t, []relay.Method{relay.MethodSplit}, h.asked())
	})
}

func TestAFailedStartIsTheCallsError(t *testing.T) {
	h := populated(t)
	before := h.state()
	for line, want := range map[string]string{
		"splitw -c /missing":        "create pane failed",
		"neww -k -t :1 -c /missing": "create window failed",
		"new -d -c /missing":        "create window failed",
		"respawnp -k -c /missing x": "respawn pane failed",
		"respawnw -k -c /missing x": "respawn window failed",
	} {
		assert.Equal(t, want+": no such directory", h.fails("if", "-F", "1", line))
		require.ErrorContains(t, h.outcomes[len(h.outcomes)-1], want)
		assert.Equal(t, before, h.state())
	}
}

func TestWhatWeLackIsRefusedOnRecord(t *testing.T) {
	h := populated(t)
	for i, line := range []string{"display-panes", "copy-mode", "-D", "no-such-command", "splitw -Q", "detach -E x", "resizep -T"} {
		assert.NotEmpty(t, h.fails(strings.Fields(line)...))
		assert.Len(t, h.unsupported, i+1, line)
	}
	assert.Empty(t, h.asked())
}
