package daemon

import (
	"maps"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/gitdir"
	"tethermux/internal/far/pane"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// lookupLife is how long an answer of the kernel's or of git's is given again, for a pane that has not changed.
const lookupLife = 2 * time.Second

// lookup is what the kernel and git have said of a pane, at a time when it had this process and this change of state.
type lookup struct {
	at                   time.Time
	pid                  int
	change               uint64
	command, dir, branch string
}

// lookups lets a watcher's next status ask only about the panes that have changed.
type lookups map[relay.SurfaceID]lookup

func (known lookups) of(p wire.Pane, t *pane.Terminal) lookup {
	now := lookup{at: time.Now(), pid: t.Info().PID, change: p.Agent.Change}
	if last := known[p.ID]; last.pid == now.pid && last.change == now.change && now.at.Sub(last.at) < lookupLife {
		return last
	}
	now.command, _ = t.Foreground()
	now.dir = t.Folder()
	now.branch = gitdir.Branch(now.dir)
	return now
}

// status describes the workspace for the user's commands.
func (d *Daemon) status() wire.Status {
	status, _ := d.statusAfter(nil)
	return status
}

// statusAfter also returns the lookups for the next call.
func (d *Daemon) statusAfter(known lookups) (wire.Status, lookups) {
	open, quarantined := d.admitter.Held()
	status := wire.Status{
		Name: d.name, Daemon: d.id,
		Attached: d.uplink.current() != nil, Quarantined: quarantined, Closed: d.closed.list(), Now: time.Now().Unix(),
		Last: d.admitter.Last(), Purpose: d.lead.get().purpose, LeadFailed: d.leadFailed(), Program: hostProgram(),
		Release: d.memory.current().Release,
	}
	found := make(lookups, len(open))
	taken := d.paneMemory.of(d.panes, open)
	for _, id := range open {
		p, ok := d.tmux.Describe(id)
		t := d.panes.Get(id)
		if !ok || t == nil {
			continue
		}
		t.Describe(&p)
		l := known.of(p, t)
		found[id] = l
		p.Command, p.Dir, p.Branch = l.command, l.dir, l.branch
		p.Memory = taken[id]
		p.Shown = status.Attached && t.Viewed()
		d.prepare(&p)
		status.Panes = append(status.Panes, p)
	}
	for i := range status.Closed {
		d.prepare(&status.Closed[i])
	}
	return status, found
}

// paneMemory keeps what the panes take for a while, since finding that out means a look at every process.
type paneMemory struct {
	mu    sync.Mutex
	at    time.Time
	bytes map[relay.SurfaceID]int64
}

func (m *paneMemory) of(panes *pane.Set, open []relay.SurfaceID) map[relay.SurfaceID]int64 {
	const unit = 1 << 20
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.at) < lookupLife {
		return m.bytes
	}
	leaders := map[int]relay.SurfaceID{}
	for _, id := range open {
		if t := panes.Get(id); t != nil {
			leaders[t.Info().PID] = id
		}
	}
	delete(leaders, 0)
	m.at, m.bytes = time.Now(), map[relay.SurfaceID]int64{}
	for pid, bytes := range procinfo.TreeMemory(slices.Collect(maps.Keys(leaders))) {
		m.bytes[leaders[pid]] = (bytes + unit - 1) / unit * unit
	}
	return m.bytes
}

// prepare completes a pane's description before it leaves the daemon.
func (d *Daemon) prepare(p *wire.Pane) {
	p.Lead = p.ID != relay.Lead && p.ID == d.lead.get().pane
	p.Agent = p.Agent.Redacted(d.redactor.Load().Text)
	clip(&p.Title, &p.Name, &p.Command, &p.BorderStyle, &p.ActiveBorderStyle, &p.WindowStyle)
}

// find returns the pane that the user means by a word. It asks nothing of the kernel, as status does.
func (d *Daemon) find(word string) (wire.Pane, error) {
	open, _ := d.admitter.Held()
	known := wire.Status{Name: d.name, Closed: d.closed.list()}
	for _, id := range open {
		if t := d.panes.Get(id); t != nil {
			p := wire.Pane{ID: id}
			t.Describe(&p)
			known.Panes = append(known.Panes, p)
		}
	}
	lead := d.lead.get().pane
	for _, panes := range [][]wire.Pane{known.Panes, known.Closed} {
		for i := range panes {
			panes[i].Lead = panes[i].ID == lead
		}
	}
	return known.Find(word)
}

// maxClosed is how many closed panes a status lists.
const maxClosed = 64

// closedPanes keeps the last description of the panes that closed last.
type closedPanes struct {
	mu    sync.Mutex
	panes []wire.Pane
}

func (c *closedPanes) add(p wire.Pane) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.panes = append(slices.Delete(c.panes, 0, max(len(c.panes)+1-maxClosed, 0)), p)
}

// list returns them with the oldest first.
func (c *closedPanes) list() []wire.Pane {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.panes)
}
