package daemon

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"tethermux/authz"
	"tethermux/internal/far/admit"
	"tethermux/internal/far/agents"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// promptsPerSecond keeps a pane that prints reports from filling the journal.
const promptsPerSecond = 10

// prompts turns agents' states into entries: what each asks, and when it goes on.
type prompts struct {
	mu    sync.Mutex
	panes map[relay.SurfaceID]*prompt
}

type prompt struct {
	// open describes the prompt that is on record and has not ended.
	open string
	// change is the status's as that prompt opened.
	change  uint64
	rate    authz.Rate
	skipped int
}

// changed returns the entries for a pane's new state.
func (ps *prompts) changed(c agents.Change, now time.Time) (entries []wire.Entry) {
	id, status := c.Pane, c.Status
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.panes == nil {
		ps.panes = map[relay.SurfaceID]*prompt{}
	}
	p := ps.panes[id]
	if p == nil {
		p = &prompt{}
		ps.panes[id] = p
	}
	var asked string
	if status.State == agentstate.Blocked && !status.Relayed {
		asked = fmt.Sprintf("(%s) %s", cmp.Or(string(status.Kind), "blocked"), status.Message)
	}
	if asked == p.open && (asked == "" || status.Change == p.change) {
		return nil
	}
	isSame := p.open != "" && asked != "" && status.Change == p.change
	p.change = status.Change
	add := func(what wire.What, detail string) {
		e := admit.Outcome(what, id, nil)
		e.Detail = detail
		entries = append(entries, e)
	}
	// A prompt that is described anew, once its dialog has been read, has not been answered.
	if p.open != "" && !isSame {
		add(wire.Answered, "now "+string(status.State.Known()))
		entries[0].AnsweredBy, entries[0].Decision = c.Answered.Caller, c.Answered.Decision
		p.open = ""
	}
	switch {
	case asked == "":
	case !p.rate.Take(now, promptsPerSecond):
		p.skipped++
	case p.skipped > 0:
		add(wire.Prompt, fmt.Sprintf("(after %d that came too fast to record) %s", p.skipped, asked))
		p.skipped = 0
		p.open = asked
	default:
		add(wire.Prompt, asked)
		p.open = asked
	}
	return entries
}

func (ps *prompts) forget(id relay.SurfaceID) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.panes, id)
}
