package shim

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/far/shimapi"
)

// startSlowly runs a line whose program is "slow" until its Start blocks. finish lets it go on, and returns its stderr.
func (h *fakeHost) startSlowly(line string) (finish func() string) {
	resume, stderr := make(chan struct{}), make(chan string, 1)
	h.onStart = func(p shimapi.Process) {
		if p.Command[0] == "slow" {
			<-resume
		}
	}
	go func() {
		_, errs, _ := h.try("if", "-F", "1", line)
		stderr <- errs
	}()
	synctest.Wait()
	return func() string {
		close(resume)
		return <-stderr
	}
}

func TestASlowStartHoldsUpNobodyAndChecksItsTargets(t *testing.T) {
	for _, c := range []struct{ slow, meanwhile, stderr, panes string }{
		{"splitw -d -t %1 slow", "splitw -d -t %2 cat", "", "%0%1%4%2%5"},
		{"splitw -d -t %1 slow", "killp -t %1", "create pane failed: can't find pane: %1\n", "%0%2"},
		{"neww -d -t :7 slow", "neww -d -t :7 cat", "create window failed: index 7 in use\n", "%0%1%2%5"},
		{"neww -d -t other: slow", "kill-session -t other", "create window failed: can't find session: other\n", "%0%1%2"},
		{"new -d -s x slow", "new -d -s x cat", "create window failed: duplicate session: x\n", "%0%1%2"},
		{"respawnp -k -t %1 slow", "killp -t %1", "respawn pane failed: can't find pane: %1\n", "%0%2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := populated(t)
			finish := h.startSlowly(c.slow)
			began := time.Now()
			h.tmux("lsp")
			assert.Zero(t, time.Since(began))
			h.source(c.meanwhile)
			assert.Equal(t, turnGrace, time.Since(began))
			assert.Equal(t, c.stderr, finish())
			assert.Equal(t, c.panes, h.tmux("display", "-p", "#{W:#{P:#D}}"))
			for id, terminal := range h.terminals {
				assert.Equal(t, h.model.Pane(id) == nil, terminal.closed, "%s: %s", c.slow, id)
			}
			assert.Len(t, h.outcomes, h.granted)
		})
	}
}

func TestAnExitThatComesBeforeStartReturnsIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		finish := h.startSlowly("splitw slow ; set -p remain-on-exit on")
		var exit sync.WaitGroup
		exit.Go(func() { h.Exited(1, 1, shimapi.Exit{Code: 3}) })
		time.Sleep(time.Minute)
		assert.Empty(t, finish())
		exit.Wait()
		assert.Equal(t, "3", h.tmux("display", "-p", "-t", "%1", "#{pane_dead_status}"))
	})
}

func TestAPanicEndsOnlyItsOwnScript(t *testing.T) {
	for line, status := range map[string]int{
		"splitw bad":           1,
		"respawnp -k bad":      1,
		"run -bC 'splitw bad'": 0,
		"set-hook -g window-renamed 'splitw bad' ; renamew x": 0,
	} {
		h := newHost(t)
		h.onStart = func(p shimapi.Process) {
			if p.Command[0] == "bad" {
				panic("bug")
			}
		}
		_, stderr, got := h.try("if", "-F", "1", line)
		h.background.Wait()
		assert.Equal(t, status, got, line)
		assert.Equal(t, []any{"bug"}, h.panics)
		assert.Len(t, h.outcomes, h.granted)
		assert.Len(t, h.Server.terminals, 1)
		h.SetViewer(&shimapi.Client{})
		assert.Contains(t, stderr+h.tmux("showmsgs"), "internal error: bug")
		h.source("set-hook -g window-renamed 'set -g @ran 1' ; renamew y")
		assert.Equal(t, "1", h.tmux("show", "-gv", "@ran"))
	}
}
