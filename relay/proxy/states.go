package proxy

import (
	"context"
	"fmt"
	"maps"
	"os"
	"time"

	"tethermux/internal/near/notify"
	"tethermux/internal/near/upward"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/syncutil"
)

// reportPause keeps a host from flooding the terminal with changes of state.
const reportPause = 200 * time.Millisecond

// stateReporter tells terminals the states of the panes. A local pane gets that of the pane it shows, and the
// first also those that none shows. tmux drops such reports, so the terminals outside it get them all.
type stateReporter struct {
	display *display
	local   map[*localPane]upward.Records
	// all has a record for each pane, and outer what each terminal outside tmux has had, by its device.
	all   upward.Records
	outer map[string]upward.Records
}

// run returns when ctx ends.
func (r *stateReporter) run(ctx context.Context) {
	for changed := r.display.changed.Next(); ctx.Err() == nil; syncutil.Sleep(ctx, reportPause) {
		select {
		case <-changed:
			changed = r.display.changed.Next()
			r.report(ctx)
		case <-ctx.Done():
		}
	}
	for tty, had := range r.outer {
		notify.WriteTo(tty, upward.Records{}.Since(had))
	}
}

func (r *stateReporter) report(ctx context.Context) {
	local, all := r.gather()
	for to, records := range local {
		if changes := records.Since(r.local[to]); changes != "" {
			to.view.Report(changes)
		}
	}
	// A private tmux starts with a new set of local panes, and then its terminal needs what has not changed, too.
	news := !maps.Equal(all, r.all) || len(all) > 0 && len(local) != len(r.local)
	r.local, r.all = local, all
	if !news {
		return
	}
	outer := map[string]upward.Records{}
	for _, tty := range r.display.notifications.OuterTerminals(ctx) {
		notify.WriteTo(tty, all.Since(r.outer[tty]))
		outer[tty] = all
	}
	if ctx.Err() == nil { // If ctx has ended, tmux may not have listed all of its terminals.
		r.outer = outer
	}
}

func (r *stateReporter) gather() (local map[*localPane]upward.Records, all upward.Records) {
	d := r.display
	d.mu.Lock()
	defer d.mu.Unlock()
	local, all = map[*localPane]upward.Records{}, upward.Records{}
	locals := d.localPanesLocked()
	for _, to := range locals {
		local[to] = upward.Records{}
	}
	for _, pane := range d.panes.described() {
		id := fmt.Sprintf("tethermux-%d-%d", os.Getpid(), int(pane.ID))
		label := (&viewer.Pane{Pane: pane.Pane}).ShortLabel()
		all.Add(id, label+" of "+d.name, pane.Agent)
		switch {
		case pane.bridged != nil:
			local[pane.bridged].Add("", label, pane.Agent)
		case len(locals) == 0:
		case locals[0].pane == pane.ID:
			local[locals[0]].Add("", label, pane.Agent)
		default:
			local[locals[0]].Add(id, label, pane.Agent)
		}
	}
	return local, all
}
