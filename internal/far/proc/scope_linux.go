package proc

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/environ"
	"tethermux/relay"
)

// scopeTimeout is how long systemd gets for one pane. If that is not enough, it is not asked again.
const scopeTimeout = time.Second

// scopes gives each pane a systemd scope of its own, so that systemd-oomd kills one pane and not the whole login.
type scopes struct {
	// failed is set once systemd has refused or stalled, and noPolicy if it is too old to know OOMPolicy in a scope.
	failed, noPolicy atomic.Bool
}

// moveToScope does so for a child that waits to execute its program. Only the scopes of a user who lingers
// are used, since any other's end with their last login.
func (cs *Children) moveToScope(ctx context.Context, c *Child, env []string) {
	if cs.scopes.failed.Load() || !login.Lingers() {
		return
	}
	limited, cancel := context.WithTimeout(ctx, scopeTimeout)
	defer cancel()
	unit := "tethermux-" + rand.Text() + ".scope"
	started := !cs.scopes.noPolicy.Load() && cs.startScope(limited, unit, c.PID, env, "OOMPolicy", "s", "continue")
	if !started {
		started = cs.startScope(limited, unit, c.PID, env)
		cs.scopes.noPolicy.Store(started)
	}
	// The call only queues the move, and a program that forked before it would leave children behind.
	for started && limited.Err() == nil && !c.Exited() {
		if groups, _ := os.ReadFile("/proc/" + strconv.Itoa(c.PID) + "/cgroup"); strings.Contains(string(groups), unit) {
			return
		}
		time.Sleep(time.Millisecond)
	}
	cs.scopes.failed.Store(ctx.Err() == nil && !c.Exited())
}

// startScope takes more properties as their names, types and values.
func (cs *Children) startScope(ctx context.Context, unit string, pid int, env []string, more ...string) bool {
	busctl, err := environ.LookPath("busctl", env)
	if err != nil {
		return false
	}
	properties := []string{"Description", "s", "tethermux pane", "CollectMode", "s", "inactive-or-failed"}
	argv := slices.Concat([]string{
		"busctl", "--user", "--quiet", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
		"StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", strconv.Itoa(1 + (len(properties)+len(more))/3), "PIDs", "au", "1", strconv.Itoa(pid),
	}, properties, more, []string{"0"})
	runtimeDir := cmp.Or(environ.Get(env, "XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Getuid()))
	call, pipes, err := cs.StartPiped(ctx, Program{Path: busctl, Dir: "/", Argv: argv, Env: []string{"XDG_RUNTIME_DIR=" + runtimeDir}}, relay.NoSurface, nil, nil, nil)
	return err == nil && cs.awaitJob(ctx, call, pipes).Status() == 0
}
