package daemon

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/conversation"
	"tethermux/internal/far/places"
	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// leadState is what the daemon knows of its lead.
type leadState struct {
	purpose wire.Purpose
	pane    relay.SurfaceID
	// loginShell is set if the lead has no command, and configDir is Claude Code's folder.
	loginShell bool
	configDir  string
	// failed is how the last lead ended. It stays set after the pane has closed or been started again.
	failed bool
	// failure says how, as in "exited with status 3". It is empty once the user has dealt with that.
	failure string
	// status is that of the last lead to exit or close, and so the workspace's.
	status int
	// successor is the pane that the lead has handed its terminal to, or nil.
	successor *relay.SurfaceID
}

// leadTracker guards a leadState. No other lock is taken under its own.
type leadTracker struct {
	mu    sync.Mutex
	state leadState
	store *saved.Store
}

// update calls change, and returns the state as it was before.
func (l *leadTracker) update(change func(*leadState)) leadState {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.state
	change(&l.state)
	if after := l.state; after != before {
		l.store.Write(saved.Archived(leadKey, after.archive))
	}
	return before
}

func (l *leadTracker) get() leadState { return l.update(func(*leadState) {}) }

func (l *leadTracker) noteStatus(id relay.SurfaceID, status int) {
	l.update(func(lead *leadState) {
		if id == lead.pane {
			lead.status = status
		}
	})
}

func (l *leadTracker) noteKill(id relay.SurfaceID) {
	l.update(func(lead *leadState) {
		if id == lead.pane || id == relay.NoSurface {
			lead.failure = ""
		}
	})
}

// settleEnd leaves word of a death, or else forgets the lead's conversation. A command that
// merely fails under the user's eyes has not died.
func (d *Daemon) settleEnd() *wire.Death {
	const killedStatus = 128 + int(syscall.SIGKILL)
	lead := d.lead.get()
	death := &wire.Death{Daemon: d.id, At: time.Now().Unix()}
	switch isSeen := d.uplink.current() != nil; {
	case d.pipes.Ran(1):
		return nil
	case d.stopped.Load():
		death.Why = "a signal stopped it, as when the host shuts down"
	case lead.failed && lead.failure != "" && (!isSeen || lead.purpose.Kind == launch.KindClaude || lead.status == killedStatus):
		death.Why = "its lead " + lead.failure
	default:
		d.notes.forget()
		return nil
	}
	if err := places.SaveDeath(d.name, *death); err != nil {
		d.log.debugf("no word of the workspace's death was left: %v", err)
	}
	return death
}

func leadProcess(lead wire.Invocation) shimapi.Process {
	return shimapi.Process{Command: lead.Argv, Exec: true, Dir: lead.Dir, Inherited: lead.Env}
}

func (d *Daemon) leadStarted(id relay.SurfaceID, purpose wire.Purpose, lead wire.Invocation) {
	d.lead.update(func(l *leadState) {
		*l = leadState{failed: l.failed, status: l.status, purpose: purpose, pane: id, loginShell: len(lead.Argv) == 0, configDir: conversation.ConfigDir(lead.Env)}
	})
	started := admit.Outcome(wire.Started, id, nil)
	started.Argv = lead.Argv
	d.admitter.Record(started)
	d.paneActed(id)
}

// leadFailed reports whether the lead has failed, and no command has respawned its pane.
func (d *Daemon) leadFailed() bool {
	lead := d.lead.get()
	described := wire.Pane{Dead: true}
	if t := d.panes.Get(lead.pane); t != nil {
		t.Describe(&described)
	}
	return lead.failed && described.Dead
}

// reportExit tells the shim of an exit. If it is a lead that has failed and others run on, its pane stays.
func (d *Daemon) reportExit(id relay.SurfaceID, run relay.Run, exit shimapi.Exit) {
	lead := d.lead.get()
	if id != lead.pane || d.pipes.Ran(run) {
		d.tmux.Exited(id, run, exit)
		return
	}
	d.notes.write()
	// A login shell's `exit` passes on the status of its last command.
	failed := exit.Signal != 0 || exit.Code != 0 && !lead.loginShell
	d.lead.update(func(l *leadState) { l.failed, l.failure = failed, describeExit(exit) })
	others := slices.DeleteFunc(d.status().Panes, func(p wire.Pane) bool { return p.ID == id || p.Dead || p.Started == 0 })
	if failed && len(others) > 0 {
		exit.Notice = fmt.Sprintf("The lead %s; the other panes run on.\r\n"+
			"`tethermux resume %s` starts it again. Ctrl-C closes this pane.", describeExit(exit), d.name)
		d.closeOnInterrupt(id)
	}
	d.tmux.Exited(id, run, exit)
	handedOver := lead.successor != nil && slices.ContainsFunc(others, func(p wire.Pane) bool {
		return p.ID == *lead.successor && time.Since(time.Unix(p.Started, 0)) < agent.HandOver
	})
	if !failed && handedOver {
		d.lead.update(func(l *leadState) {
			l.pane = *lead.successor
			l.successor = nil
		})
		d.paneActed(*lead.successor)
	}
}

func (d *Daemon) closeOnInterrupt(id relay.SurfaceID) {
	if t := d.panes.Get(id); t != nil {
		t.OnInterrupt(func() { _ = d.kill(id) }) // The pane may have closed meanwhile.
	}
}

// noteHandOver watches granted requests for those of `claude --worktree --tmux`. That starts itself again in a new
// session, whose name it puts in the environment, switches the client there if there is one, and exits.
func (l *leadTracker) noteHandOver(from shimapi.Origin, method relay.Method, to relay.SurfaceID) {
	switches := method == relay.MethodFocus && len(from.Argv) > 0 && strings.HasPrefix(from.Argv[0], "switch")
	startsItself := method == relay.MethodCreate && slices.ContainsFunc(from.Argv, func(word string) bool {
		return strings.HasPrefix(word, "CLAUDE_CODE_TMUX_SESSION=")
	})
	l.update(func(lead *leadState) {
		if (switches || startsItself) && from.Caller == lead.pane && lead.purpose.Kind == launch.KindClaude {
			lead.successor = &to
		}
	})
}

// restartLead starts a lead that the link process has resolved in a fresh login environment.
func (d *Daemon) restartLead(purpose wire.Purpose, lead wire.Invocation) error {
	d.restarting.Lock()
	defer d.restarting.Unlock()
	if !d.leadFailed() {
		return errors.New("another command has started it meanwhile")
	}
	lead.Env = leadEnv(lead.Env)
	id, err := d.tmux.RestartLead(d.lead.get().pane, leadProcess(lead))
	if err == nil {
		d.leadStarted(id, purpose, lead)
	}
	return err
}
