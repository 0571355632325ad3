// Package gate decides what a daemon asks for, checks what it decided alone, and records both in the audit log.
// That work runs in order on the gate's own goroutine, so a slow log delays verdicts and nothing else.
package gate

import (
	"errors"
	"sync/atomic"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/near/receipt"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// closeTimeout is how long Close waits for a log that takes nothing.
const closeTimeout = 5 * time.Second

var errBehind = errors.New("the audit log has fallen behind")

// Observer is told how the ledger changes. Its methods must not wait for the gate.
type Observer interface {
	// Granted gives the command that shows a pane, again whenever that changes.
	Granted(id relay.SurfaceID, bridge []string)
	// Released may also name a pane that was never granted. Its status is nil unless the host has closed it.
	Released(id relay.SurfaceID, status *int)
	// Applied follows those two for each new entry.
	Applied(e wire.Entry)
}

// Options configure a Gate.
type Options struct {
	// Name is the workspace's, and Dir the folder of its audit log.
	Name, Dir string
	Log       audit.Options
	Receipts  receipt.Book
	Policy    authz.Policy
	// Host is the user's name for the host.
	Host string
	// Earlier is what Remember was last given, by any proxy. Remember is called on the gate's goroutine, if set.
	Earlier  state.Policies
	Remember func(state.Policies)
	// Alone is set if the daemon does not know of this gate; see audit.Claim.
	Alone bool
	// Near is this machine's part of every plan.
	Near planner.Snapshot
	// Executable, if set, is asked for Near.Executable again before a pane is opened.
	Executable func() (string, error)
	Observer   Observer
	Warn       func(text string)
}

// Gate is safe for concurrent use. Only Collect, RecordUser, RefreshBridges and Close wait for the log.
type Gate struct {
	options     Options
	queue       *queue
	quarantined atomic.Pointer[[]relay.SurfaceID]
	closing     atomic.Bool

	// The rest belongs to the queue's goroutine. Decider is nil before Begin, and feed before Attach.
	records *recorder
	decider *decider
	feed    *Feed
	// reported has the panes that the observer knows, and executable the program of their bridges.
	// They are the ledger's panes, unless previewing.
	reported   map[relay.SurfaceID]relay.Run
	executable string
	previewing bool
	// adopted has the panes that ran before this proxy came, until the first link has put them on record.
	adopted        []relay.SurfaceID
	warnedRotation bool
}

// New returns a gate that opens its log at first use.
func New(o Options) *Gate {
	g := &Gate{options: o, queue: newQueue(), records: &recorder{receipts: o.Receipts, name: o.Name, dir: o.Dir, options: o.Log, alone: o.Alone}}
	g.records.notice = o.Warn
	g.records.fullChanged = func() {
		if g.feed != nil {
			g.feed.answer(wire.Answer{LogFull: new(g.records.full)})
		}
	}
	g.records.warn = g.warnUnrecorded
	g.records.later = func(delay time.Duration, run func()) { time.AfterFunc(delay, func() { g.queue.add(0, run) }) }
	g.quarantined.Store(new([]relay.SurfaceID))
	g.reported = map[relay.SurfaceID]relay.Run{}
	g.executable = o.Near.Executable
	return g
}

// Begin starts from a daemon's first welcome. The observer knows the panes when it returns.
func (g *Gate) Begin(welcome wire.Welcome) {
	if welcome.Created {
		welcome.Held = []wire.HeldPane{{Surface: relay.Lead, Maker: relay.NoSurface, Run: 1}}
	}
	d := newDecider(g.records, g.options, welcome)
	g.quarantined.Store(new(d.quarantinedIDs()))
	g.reportExactly(d, d.ledger.Runs())
	g.queue.add(0, func() {
		g.decider = d
		g.remember()
		load := d.resume
		if !welcome.Created {
			g.adopted = d.ledger.Surfaces()
		} else {
			load = g.records.open
		}
		if err := load(); err != nil {
			g.records.setHealth(err)
		} else if g.records.log.Torn() {
			g.options.Warn("the audit log ended in a torn line, as after a crash; it was removed, and the log says so")
		}
	})
}

func (g *Gate) warnUnrecorded(err error) {
	if errors.Is(err, audit.ErrFull) {
		g.options.Warn("the audit log is full, so the team's requests are refused; raise [audit] max_bytes, or lower keep_days")
		return
	}
	g.options.Warn("the audit log cannot be written, so the team can start no pane: " + err.Error())
}

// Quarantined returns the panes that the host started against the policy. The caller must not change the list.
func (g *Gate) Quarantined() []relay.SurfaceID { return *g.quarantined.Load() }

// Note records something that happened to the link or a view. It does nothing before Begin.
func (g *Gate) Note(what string, id relay.SurfaceID, detail string) {
	g.queue.add(0, func() {
		if g.decider != nil {
			g.decider.note(what, id, detail)
		}
	})
}

// Record writes a record of near's own, with the workspace and its origin filled in. It never waits.
// It reports false if too much is waiting, or if it made an allowance a denial because the log can take none.
// It does nothing before Begin.
func (g *Gate) Record(r audit.Record) bool {
	refused := r.Decision == audit.Allow && g.records.refusing.Load()
	if refused {
		r.Decision = audit.Deny
		r.Code = relay.CodeUnavailable
	}
	queued := g.queue.add(len(r.Detail)+recordOverhead, func() {
		if g.decider != nil {
			g.decider.record(r)
		}
	})
	return queued && !refused
}

// recordOverhead is about the memory that a record takes.
const recordOverhead = 1024

func (g *Gate) warnOfRotation() {
	if log := g.records.log; log != nil && log.DeletedRecent() && !g.warnedRotation {
		g.warnedRotation = true
		g.options.Warn("rotating the audit log deleted records less than a day old; raise [audit] max_bytes or keep")
	}
}

// Close records what is queued, acknowledges it on the last link, and closes the log.
// After an error, the host keeps what is not on record.
func (g *Gate) Close() error {
	g.closing.Store(true)
	if !g.queue.close(closeTimeout) {
		return errBehind
	}
	var err error
	if g.feed != nil {
		err = g.records.sync()
		if err == nil {
			g.feed.answer(wire.Answer{Acknowledged: g.decider.written})
		}
		if err == nil && g.previewing {
			err = errors.New("the journal was still arriving; the next connection collects the rest")
		}
	}
	g.warnOfRotation()
	return errors.Join(err, g.records.close())
}
