package daemon

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/saved"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// This file is what the daemon itself keeps for the next one. The shim, the admitter and each terminal keep their own.

// The names of the stores in the keeper, and the keys of the workspace's.
const (
	workspaceStore, modelStore, gateStore = "workspace", "model", "gate"

	originKey, settingsKey, leadKey = "origin", "settings", "lead"
	// deedsKey is in the gate's store, since it changes in one step with the entries that it leads to.
	deedsKey = "deeds"

	// storeSlack lets a store take many saves before it is written anew.
	storeSlack = 256 << 10
	// recentDelay gathers changes to what nobody has been promised, such as the last screens.
	recentDelay = 50 * time.Millisecond
)

// origin is what a workspace was started with. It never changes.
type origin struct {
	// id names the workspace's line of daemons, and so stays when one follows another.
	id, name, socket string
	workspace        relay.WorkspaceID
	term             string
	env              []string
	limits           login.Limits
	headless         bool
}

func (o *origin) archive(a *archive.Archive) {
	a.String(&o.id, &o.name, &o.socket, (*string)(&o.workspace), &o.term)
	archive.Slice(a, &o.env, a.Text)
	archive.JSON(a, &o.limits)
	a.Bool(&o.headless)
}

// settings are what near has last said, and which programs the workspace has run.
type settings struct {
	Rules wire.Rules `json:"rules"`
	// NearOn are the states that the attached machine wants alerts for.
	NearOn []agentstate.State `json:"near_on,omitempty"`
	Proxy  string             `json:"proxy,omitempty"`
	Debug  bool               `json:"debug,omitempty"`
	// Release is that of the daemon. Successor is the one that it has handed the workspace to, until that has been dealt with.
	Release   wire.Release `json:"release"`
	Successor *successor   `json:"successor,omitempty"`
	// BinDirs have the programs of this and earlier daemons, which panes have on their PATH.
	BinDirs []string `json:"bin_dirs,omitempty"`
}

type successor struct {
	Program string       `json:"program"`
	Release wire.Release `json:"release"`
}

func (s *settings) archive(a *archive.Archive) { archive.JSON(a, s) }

func (l *leadState) archive(a *archive.Archive) {
	archive.JSON(a, &l.purpose)
	archive.Int(a, &l.pane)
	archive.Int(a, &l.status)
	a.Bool(&l.loginShell, &l.failed)
	a.String(&l.configDir, &l.failure)
	archive.Pointer(a, &l.successor, func(id *relay.SurfaceID, a *archive.Archive) { archive.Int(a, id) })
}

// memory is the daemon's stores.
type memory struct {
	workspace, gate *saved.Store
	model           *saved.Document

	mu       sync.Mutex
	settings settings
	// recent has what archiveRecent names, and recentDue is set while a save of that is waiting.
	recent    *saved.Document
	recentDue atomic.Bool
	// savingRecent is taken before any other lock.
	savingRecent sync.Mutex
}

func openMemory(keeper saved.Keeper) (*memory, error) {
	workspace, err1 := saved.Open(keeper, workspaceStore, storeSlack)
	gate, err2 := saved.Open(keeper, gateStore, storeSlack)
	model, err3 := saved.Open(keeper, modelStore, storeSlack)
	return &memory{workspace: workspace, gate: gate, model: saved.NewDocument(model), recent: saved.NewDocument(workspace)}, errors.Join(err1, err2, err3)
}

// change changes the settings, and saves them.
func (m *memory) change(change func(*settings)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.settings)
	m.workspace.Write(saved.Archived(settingsKey, m.settings.archive))
}

func (m *memory) current() settings {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.settings
}

// saveRecentSoon never blocks.
func (d *Daemon) saveRecentSoon() {
	if wasDue := d.memory.recentDue.Swap(true); !wasDue {
		time.AfterFunc(recentDelay, d.saveRecent)
	}
}

func (d *Daemon) saveRecent() {
	defer d.log.recoverFrom("did not save the workspace's state")
	m := d.memory
	m.savingRecent.Lock()
	defer m.savingRecent.Unlock()
	m.recentDue.Store(false)
	m.recent.Save(d.archiveRecent)
}

func (d *Daemon) archiveRecent(a *archive.Archive) {
	d.closed.archive(a)
	d.lastScreens.archive(a)
	d.prompts.archive(a)
	d.alerts.archive(a)
	d.uplink.archive(a)
	d.panes.Agents.ArchiveClosed(a)
}

func (c *closedPanes) archive(a *archive.Archive) {
	c.mu.Lock()
	defer c.mu.Unlock()
	archive.JSON(a, &c.panes)
}

func (s *lastScreens) archive(a *archive.Archive) {
	s.mu.Lock()
	defer s.mu.Unlock()
	archive.Slice(a, &s.kept, func(last *wire.LastScreen) {
		archive.Int(a, &last.Pane)
		a.String(&last.Name, &last.Text)
		a.Bool(&last.Lead)
		archive.JSON(a, &last.Status)
	})
}

func (ps *prompts) archive(a *archive.Archive) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	archive.Map(a, &ps.panes, func(id *relay.SurfaceID, open **prompt) {
		archive.Int(a, id)
		archive.Pointer(a, open, func(p *prompt, a *archive.Archive) {
			a.String(&p.open)
			archive.Int(a, &p.change)
		})
	})
}

func (u *uplink) archive(a *archive.Archive) {
	u.mu.Lock()
	defer u.mu.Unlock()
	archive.Slice(a, &u.warnings, a.Text)
}

// archive loads alerts only into a queue that has been told each pane's state.
func (al *alerts) archive(a *archive.Archive) {
	al.mu.Lock()
	state := struct {
		Waiting  []alert.Alert     `json:"waiting"`
		Missed   []alert.Alert     `json:"missed"`
		Followed []relay.SurfaceID `json:"followed"`
	}{al.queue.Waiting(), al.missed, slices.Collect(maps.Keys(al.followUps))}
	archive.JSON(a, &state)
	al.missed = state.Missed
	al.mu.Unlock()
	if !a.Loading {
		return
	}
	for _, waiting := range state.Waiting {
		al.queue.Retry(waiting)
	}
	al.toFollow = state.Followed
}
