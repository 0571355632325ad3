package agents_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/login"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/proc"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

var children = sync.OnceValue(func() *proc.Children { return proc.NewChildren(keepertest.Start()) })

// TestMain plays the stand-in agent when the tests run this program under its name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "claude" {
		standIn(os.Args[1:])
	}
	os.Exit(m.Run())
}

// rig is one real terminal, and the changes that its agent has gone through.
type rig struct {
	*testing.T
	*agents.Pane
	terminal *pane.Terminal
	set      *agents.Set
	dir      string
	ctx      context.Context

	mu      sync.Mutex
	changes []agentstate.Status
}

// start runs shell text in a pane. There, claude is the stand-in.
func start(t *testing.T, script string) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, dir: t.TempDir()}
	ctx, cancel := context.WithTimeout(t.Context(), testrig.Timeout)
	r.ctx = ctx
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, r.dir+"/claude"))
	shells, err := login.NewShells(t.TempDir())
	require.NoError(t, err)
	ignore := func(relay.SurfaceID) {}
	panes := pane.NewSet(&proc.Spawner{Children: children(), Shells: shells, Term: "xterm"}, nil, pane.Events{
		Changed: ignore, Titled: ignore, Bell: ignore,
		AgentChanged: func(c agents.Change) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.changes = append(r.changes, c.Status)
		},
		Panicked: func(what string, value any) { t.Error(what, value) },
		Exited:   func(relay.SurfaceID, relay.Run, shimapi.Exit) {}, Closed: func(wire.Pane, bool) {},
	})
	panes.StartReading()
	r.terminal = panes.Open(1, 80, 30, 100)
	r.set, r.Pane = panes.Agents, panes.Agents.Get(1)
	t.Cleanup(func() {
		cancel()
		r.terminal.Close()
		panes.Wait()
	})
	env := []string{"PATH=" + r.dir + ":/usr/bin:/bin", "HOME=" + r.dir, "PS1=$ "}
	require.NoError(t, r.terminal.Start(1, shimapi.Process{Command: []string{script}, Shell: "/bin/sh", Dir: r.dir, Inherited: env}))
	return r
}

func (r *rig) text() string { return string(r.terminal.Text(100, false)) }

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	testrig.Until(r.T, what, holds, r.text)
}

func (r *rig) shows(text string) {
	r.Helper()
	r.until(text, func() bool { return strings.Contains(r.text(), text) })
}

func (r *rig) await(states ...agentstate.State) agentstate.Status {
	r.Helper()
	met, err := r.Wait(r.ctx, agents.Wait{Until: states})
	require.NoError(r.T, err, r.text())
	return met.Status
}

func (r *rig) send(text string) uint64 {
	r.Helper()
	from, err := r.Send(r.ctx, agents.Text{Text: text, Enter: true})
	require.NoError(r.T, err, r.text())
	return from
}

func (r *rig) press(keys string) { r.terminal.Press([]byte(keys), func(int) {}) }

// did returns what the stand-in has noted.
func (r *rig) did() []string {
	data, _ := os.ReadFile(r.dir + "/did")
	return strings.Split(string(data), "\n")[:strings.Count(string(data), "\n")]
}

func (r *rig) states() (states []agentstate.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, status := range r.changes {
		states = append(states, status.State.Known())
	}
	return states
}
