package shim

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
	"tethermux/shim/internal/options"
)

// An option that no source file names can have no effect, and the reference has to say so.
func TestEveryOptionIsReadOrListedAsStored(t *testing.T) {
	var source strings.Builder
	for _, pattern := range []string{"*.go", "internal/workspace/*.go"} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, file := range filtered(files, func(name string) bool { return !strings.HasSuffix(name, "_test.go") }) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			source.Write(text)
		}
	}
	working := map[string]bool{}
	for _, c := range commandTable() {
		working["after-"+c.name] = c.support != refused
	}
	for _, def := range options.All() {
		named := strings.Contains(source.String(), strconv.Quote(def.Name))
		// The layouts put these names together.
		built := strings.HasPrefix(def.Name, "main-pane-") || strings.HasPrefix(def.Name, "other-pane-")
		assert.True(t, def.Stored != "" || named || built || working[def.Name], def.Name)
	}
}

func TestDestroyUnattachedSparesTheFirstSessionAndAsksOnce(t *testing.T) {
	h := newHost(t)
	h.tmux("new", "-d", "-s", "other", "cat")
	h.asked()
	h.denied = []relay.Method{relay.MethodClose}
	h.tmux("set", "-g", "destroy-unattached", "on")
	assert.Equal(t, "main\nother", h.tmux("ls", "-F", "#S"))
	assert.Equal(t, []relay.Method{relay.MethodClose}, h.asked())

	h.denied = nil
	h.tmux("set", "-t", "other", "destroy-unattached", "on")
	assert.Equal(t, "main", h.tmux("ls", "-F", "#S"))
}

func TestANameFromAProgramPassesTheGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.tmux("renamew", "before", ";", "set", "-w", "allow-rename", "on")
		rename := func() string {
			h.terminals[0].observer.Output(nil, screen.Events{Name: new("after")})
			time.Sleep(2 * eventPause)
			return h.tmux("display", "-p", "#W")
		}
		h.denied = []relay.Method{relay.MethodRename}
		assert.Equal(t, "before", rename())
		h.denied = nil
		assert.Equal(t, "after", rename())
	})
}

func TestTheUsersKeysCountAsFocusAndActivity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := withViewer(t)
		h.tmux("splitw", "-d", "cat", ";", "set-hook", "-g", "pane-focus-in", "set -gF @in '#{hook_pane}'")
		time.Sleep(time.Minute)
		h.terminals[1].info.Typed = time.Now()
		h.terminals[1].observer.Pressed([]byte("x"), true)
		now := seconds(time.Now())
		time.Sleep(2 * eventPause)
		assert.Equal(t, "%1 %0 "+now+" "+now, h.tmux("display", "-p", "#{@in} #D #{session_activity} #{client_activity}"))
	})
}

func TestTheUsersKeysReachSynchronizedPanesOnlyIfThePolicyAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := withViewer(t)
		h.tmux("splitw", "-d", "cat", ";", "set", "-w", "synchronize-panes", "on")
		press := func(keys string, typing bool) {
			h.terminals[0].observer.Pressed([]byte(keys), typing)
			time.Sleep(2 * eventPause)
		}
		press("a", true)
		press(focusIn, false)
		h.denied = []relay.Method{relay.MethodSendText}
		press("b", true)
		assert.Equal(t, "a", h.terminals[1].typed)
		assert.Empty(t, h.terminals[0].typed)
	})
}

func TestAnAttachedTerminalSizesItsPaneEachTime(t *testing.T) {
	h := newHost(t)
	for range 2 {
		h.terminals[0].Resize(33, 11) // as a viewer does
		terminal := console{make(chan relay.SurfaceID), make(chan struct{})}
		var attached sync.WaitGroup
		attached.Go(func() { h.invoke(t.Context(), shimapi.Invocation{Console: terminal, Argv: []string{"attach"}}) })
		<-terminal.shown
		assert.Equal(t, "90x30", h.tmux("display", "-p", "#{pane_width}x#{pane_height}"))
		close(terminal.detach)
		attached.Wait()
	}
}

func TestAWindowGoesBackToTheUsersSizeWhenAnAttachedTerminalLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := withViewer(t)
		h.tmux("splitw", "-d", "cat")
		layout := func() string { return h.tmux("display", "-p", "#{window_layout}") }
		before := layout()
		terminal := console{make(chan relay.SurfaceID), make(chan struct{})}
		var attached sync.WaitGroup
		attached.Go(func() { h.invoke(t.Context(), shimapi.Invocation{Console: terminal, Argv: []string{"attach"}}) })
		<-terminal.shown
		assert.Contains(t, layout(), "90x30")
		close(terminal.detach)
		attached.Wait()
		assert.Equal(t, before, layout())
	})
}
