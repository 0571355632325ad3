package shim

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestANewPaneInheritsFromTheCaller(t *testing.T) {
	h := newHost(t)
	h.source("setenv -g A global; setenv A session; setenv -r GONE")
	h.invoke(t.Context(), shimapi.Invocation{Env: []string{"KEY=lead"}, Argv: []string{"splitw", "-e", "B=given", "-c", "usr", "a", "b c"}})
	assert.Equal(t, shimapi.Process{
		Command: []string{"a", "b c"}, Shell: "/bin/sh", Dir: "/usr", Erase: 0x7f,
		Inherited: []string{"KEY=lead"}, Env: []string{"A=session", "GONE", "SHELL=/bin/sh", "B=given"},
	}, h.terminals[1].process)
	assert.NotContains(t, string(relay.Encode(h.requests[0])), "KEY")
}

func TestRespawnReplaysAndOutlivesTheOldRun(t *testing.T) {
	h := newHost(t)
	h.source("splitw -c /usr first; respawnp -k -t %1")
	assert.Equal(t, []string{"first"}, h.terminals[1].process.Command)
	assert.Equal(t, "/usr", h.terminals[1].process.Dir)
	h.Exited(1, 1, shimapi.Exit{})
	assert.False(t, h.terminals[1].closed)
	h.Exited(1, 2, shimapi.Exit{})
	assert.True(t, h.terminals[1].closed)
}

func TestRemainOnExitKeepsOutputAndStatus(t *testing.T) {
	h := newHost(t)
	h.source("set -g remain-on-exit failed; set-hook -g pane-died 'set -gF @died \"#{hook_pane}\"'; splitw a; splitw b")
	h.terminals[1].Print([]byte("\r\nlast words"))
	h.Exited(1, 1, shimapi.Exit{Code: 3})
	h.Exited(2, 1, shimapi.Exit{})
	assert.Equal(t, "%0 0 \n%1 1 3", h.tmux("lsp", "-F", "#D #{pane_dead} #{pane_dead_status}"))
	assert.Regexp(t, `(?s)last words.*Pane is dead \(status 3,`, h.tmux("capturep", "-p", "-t", "%1"))
	assert.Equal(t, "%1", h.tmux("show", "-gv", "@died"))
}

func TestASplitWithNoRoomStaysInItsWindow(t *testing.T) {
	h := newHost(t)
	for range 30 {
		h.tmux("splitw", "-d", "cat")
	}
	assert.Equal(t, "31", h.tmux("display", "-p", "#{window_panes}"))
	assert.Len(t, h.Changes(true).Windows[0].Layout.Children, 6)
	h.tmux("selectl", "tiled")
	assert.Equal(t, 31, placed(*h.Changes(true).Windows[0].Layout))
}

func placed(layout wire.Layout) int {
	n := 0
	for _, child := range layout.Children {
		n += placed(child)
	}
	return max(n, 1)
}

func TestEachTeammateKeepsItsBorderColour(t *testing.T) {
	h := newHost(t)
	h.source("splitw -d a; splitw -d b; set -p -t %1 pane-border-style fg=red; set -p -t %2 pane-border-style fg=blue")
	var styles []string
	for _, pane := range h.Changes(true).Panes {
		styles = append(styles, pane.BorderStyle)
	}
	assert.Equal(t, []string{"", "fg=red", "fg=blue"}, styles)
}

func TestLimits(t *testing.T) {
	for line, want := range map[string]string{
		"set @a 'run -C \"#{@a}\"' ; run -C '#{@a}'":                            "nested too deeply",
		"set -s command-alias[9] 'me=if -F 1 me' ; if -F 1 me":                  "nested too deeply",
		"set-hook alert-bell 'set-hook -R alert-bell' ; set-hook -R alert-bell": "nested too deeply",
		"set @a '#{E:@a}' ; splitw -c '#{E:@a}'":                                "format nested too deeply",
		"send -N 99999999 x":                                                    "too many keys",
		strings.Repeat("has ; ", maxSteps):                                      "too many commands",
	} {
		h := newHost(t)
		assert.Contains(t, h.fails("if", "-F", "1", line), want, "%.80s", line)
		assert.Empty(t, h.asked())
	}
}

func TestHooksDoNotSetOffHooks(t *testing.T) {
	h := newHost(t)
	h.source("set-hook after-split-window 'splitw -d a'; set-hook -g window-linked 'neww -d b'; splitw -d c; neww -d d")
	assert.Equal(t, "3 3", h.tmux("display", "-p", "#{window_panes} #{session_windows}"))
}

func TestAWaitHoldsUpNobodyAndEndsWithItsClient(t *testing.T) {
	for _, line := range []string{"wait x", "wait -L x ; wait -L x", "run hang", "run -d 1000", "if hang ''"} {
		synctest.Test(t, func(t *testing.T) {
			h := newHost(t)
			ctx, hangUp := context.WithCancel(t.Context())
			var client sync.WaitGroup
			client.Go(func() {
				_, _, status := h.invoke(ctx, shimapi.Invocation{Argv: []string{"if", "-F", "1", line + " ; set @late 1"}})
				assert.Equal(t, 1, status)
			})
			synctest.Wait()
			h.tmux("splitw", "cat")
			hangUp()
			client.Wait()
			assert.Empty(t, h.tmux("show", "-qv", "@late"), line)
		})
	}
}

func TestAlerts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := populated(t)
		h.source("set -g monitor-activity on; set -w -t :1 monitor-silence 5")
		alerts := func() string { return h.tmux("display", "-p", "#{session_alerts}") }
		time.Sleep(time.Second)
		assert.Empty(t, alerts())
		for _, terminal := range h.terminals {
			terminal.info = shimapi.TerminalInfo{Activity: time.Now(), Bell: time.Now()}
		}
		assert.Equal(t, "1#!", alerts(), "the viewer is on window 0")
		time.Sleep(5 * time.Second)
		assert.Equal(t, "1#!~", alerts())
		assert.Equal(t, "1", h.source("next -a; display -p '#I'"))
		assert.Empty(t, alerts())
		assert.Equal(t, "no next window", h.fails("next", "-a"))
	})
}

// console shows each pane until it is taken off, or the user detaches.
type console struct {
	shown  chan relay.SurfaceID
	detach chan struct{}
}

func (c console) Describe() shimapi.Client {
	return shimapi.Client{TTY: "/dev/own", Cols: 90, Rows: 30}
}

func (c console) SetRaw(bool) {}

func (c console) Show(ctx context.Context, showing shimapi.Showing) error {
	c.shown <- showing.Pane
	select {
	case <-ctx.Done():
		return nil
	case <-c.detach:
		return shimapi.ErrDetached
	}
}

func TestAttach(t *testing.T) {
	for ending, want := range map[string]string{
		"":                       "[detached (from session other)]\n",
		"detach -t /dev/own":     "[detached (from session other)]\n",
		"kill-session -t other:": "[exited]\n",
	} {
		h := populated(t)
		assert.Equal(t, "open terminal failed: not a terminal", h.fails("attach", "-t", "other"))
		terminal, said := console{make(chan relay.SurfaceID), make(chan struct{})}, make(chan string)
		go func() {
			out, _, _ := h.invoke(t.Context(), shimapi.Invocation{Console: terminal, Argv: []string{"attach", "-t", "other"}})
			said <- out
		}()
		assert.EqualValues(t, 3, <-terminal.shown)
		assert.Equal(t, []relay.Method{relay.MethodFocus}, h.asked())
		assert.Equal(t, "/dev/viewer main\n/dev/own other", h.tmux("lsc", "-F", "#{client_tty} #S"))
		h.tmux("splitw", "-t", "other:", "cat")
		assert.EqualValues(t, 4, <-terminal.shown)
		h.tmux("killp", "-t", "%4")
		assert.EqualValues(t, 3, <-terminal.shown)
		h.source(ending)
		if ending == "" {
			close(terminal.detach)
		}
		assert.Equal(t, want, <-said)
		assert.Equal(t, "/dev/viewer", h.tmux("lsc", "-F", "#{client_tty}"))
	}
}

// withWindows returns a host with this many other windows.
func withWindows(t testing.TB, windows int) *fakeHost {
	h := newHost(t)
	for range windows {
		h.tmux("neww", "-d", "cat")
	}
	h.Changes(false)
	return h
}

// teammate is the life of one pane, as an agent drives it.
func (h *fakeHost) teammate() {
	pane := h.tmux("splitw", "-d", "-P", "-F", "#D", "cat")
	h.source(strings.ReplaceAll("selectp -t X -T name; set -p -t X pane-border-style fg=red; respawnp -k -t X work; send -t X Enter;"+
		"display -p -t X '#S:#I.#P'; lsp; selectl main-vertical", "X", pane))
	h.Changes(false)
	h.tmux("killp", "-t", pane)
}

func TestCostDoesNotGrowWithOtherPanes(t *testing.T) {
	few, many := withWindows(t, 1), withWindows(t, 500)
	assert.InEpsilon(t, testing.AllocsPerRun(20, few.teammate), testing.AllocsPerRun(20, many.teammate), 0.05)

	many.Changes(false)
	many.tmux("selectp", "-t", "%250", "-T", "name")
	update := many.Changes(false)
	require.Len(t, update.Panes, 1)
	assert.Empty(t, update.Windows)
}

func BenchmarkTeammate(b *testing.B) {
	for _, windows := range []int{1, 1000} {
		b.Run(fmt.Sprint(windows, " other panes"), func(b *testing.B) {
			h := withWindows(b, windows)
			for b.Loop() {
				h.teammate()
			}
		})
	}
}

func TestARunningHookDoesNotSeeItsArrayChange(t *testing.T) {
	h := newHost(t)
	h.source("set-hook alert-bell 'set-hook alert-bell[1] \"send new\"' ; set-hook -a alert-bell 'send old' ; set-hook -R alert-bell")
	assert.Equal(t, "old", h.terminals[0].typed)
}
