// Package monitor finds out the state of the workspaces that this machine knows, on all hosts at once.
// It never prompts, fences nobody, and uses a running proxy's link where there is one.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"tethermux/internal/near/client"
	"tethermux/internal/near/listing"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

var errNoAnswer = fmt.Errorf("no answer within %s", wire.AnswerTimeout)

// Known is a workspace that was running when this machine last reached it, or that has died.
type Known struct {
	Folder state.Folder
	Stored state.Workspace
	// Listed is set if only `tethermux ls HOST` has shown it.
	Listed bool
}

// Report is what became known of one workspace.
type Report struct {
	Known
	// Status is fresh unless there is an Err. Local says that a proxy on this machine gave it.
	Status wire.Status
	Local  bool
	Err    error
}

func (r Report) workspace() listing.Workspace {
	w := listing.Stored(r.Folder.Name, r.Stored)
	switch {
	case r.Err == nil && r.Local:
		w.SetFromProxy(r.Status)
		if !r.Status.Attached {
			w.Error = "it is attached here, and is reconnecting"
		}
	case r.Err == nil, r.Status.Death != nil:
		w.SetFromHost(r.Status)
	default:
		w.Error = fault.Text(r.Err.Error())
		if hasEnded(r.Err) {
			w.State = listing.Ended
			w.Died = nil
			w.Panes = []listing.Pane{}
		}
		if hint := fault.Hint(r.Err); hasEnded(r.Err) || errors.Is(r.Err, wire.Older) || transport.Permanent(r.Err) {
			w.Error += "; " + fault.Text(hint)
		}
	}
	return w
}

// List returns the workspaces of some reports, with those that want an answer first.
func List(reports []Report) []listing.Workspace {
	workspaces := []listing.Workspace{}
	for _, r := range reports {
		workspaces = append(workspaces, r.workspace())
	}
	urgency := func(w listing.Workspace) int {
		rank := agentstate.Unknown.Rank()
		for _, pane := range w.Panes {
			rank = min(rank, pane.Agent.State.Rank())
		}
		return rank
	}
	slices.SortStableFunc(workspaces, func(a, b listing.Workspace) int { return urgency(a) - urgency(b) })
	return workspaces
}

// Find returns the workspaces of the given names or, with none, all that are known.
func Find(names []string, warn func(error)) ([]Known, error) {
	folders, err := state.All()
	if err != nil {
		return nil, err
	}
	var found []Known
	for _, folder := range folders {
		if len(names) > 0 && !slices.Contains(names, folder.Name) {
			continue
		}
		stored, err := folder.Load()
		if err != nil {
			warn(err)
		}
		if stored.Current() {
			found = append(found, Known{Folder: folder, Stored: stored})
		}
	}
	listed := state.Listed()
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if folder, err := state.For(name); err == nil && (len(names) == 0 || slices.Contains(names, name)) {
			found = append(found, Known{Folder: folder, Stored: listed[name], Listed: true})
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(found, func(k Known) bool { return k.Folder.Name == name }) {
			return found, fault.New("`tethermux status` shows those that are", "no workspace named %s is running", name)
		}
	}
	return found, nil
}

// Ask returns one report for each workspace, in order.
func Ask(ctx context.Context, workspaces []Known) []Report {
	reports := make([]Report, len(workspaces))
	keep := func(r Report) {
		reports[slices.IndexFunc(workspaces, func(k Known) bool { return k.Folder.Name == r.Folder.Name })] = r
	}
	var asking sync.WaitGroup
	var detached []Known
	for _, k := range workspaces {
		if client.Attached(k.Folder.Name) {
			asking.Go(func() { askProxy(ctx, k, keep) })
		} else {
			detached = append(detached, k)
		}
	}
	for _, h := range byHost(detached) {
		asking.Go(func() { h.ask(ctx, keep) })
	}
	asking.Wait()
	for _, r := range reports {
		r.remember()
	}
	return reports
}

func askProxy(ctx context.Context, k Known, report func(Report)) {
	status, err := client.ProxyStatus(k.Folder.Name)
	if err != nil { // The proxy may be suspended.
		byHost([]Known{k})[0].ask(ctx, report)
		return
	}
	report(Report{Known: k, Status: status, Local: true})
}

// ask reports each workspace once. A host that is taking an upload has answered, and gets the time for that.
func (h host) ask(ctx context.Context, report func(Report)) {
	ctx, cancel := context.WithCancelCause(ctx)
	var timing sync.WaitGroup
	defer timing.Wait()
	defer cancel(nil)
	timing.Go(func() {
		for syncutil.Sleep(ctx, wire.AnswerTimeout) {
			if !h.dialer.Uploading() {
				cancel(errNoAnswer)
			}
		}
	})
	var answered []string
	h.watch(ctx, func(r Report) {
		if !slices.Contains(answered, r.Folder.Name) {
			answered = append(answered, r.Folder.Name)
			report(r)
		}
		if len(answered) == len(h.group) {
			cancel(nil)
		}
	})
}

// remember stores what a host has said, for the time that it cannot be asked.
func (r Report) remember() {
	ended := hasEnded(r.Err) && r.Status.Death == nil
	if ended && r.Listed {
		_ = state.ForgetListed(r.Stored.Daemon) // It is only asked again.
	}
	if r.Err != nil && !ended || r.Local || r.Listed {
		return
	}
	settings, err := r.Stored.LoadConfig()
	if err != nil {
		return // Without the user's patterns, a secret could be stored.
	}
	r.Folder.Redactor = settings.Audit.Log.Redactor
	_ = r.Folder.Update(func(w *state.Workspace) { // If this fails, the older state will do.
		switch {
		case w.Daemon != r.Stored.Daemon:
		case ended:
			w.Gone, w.Death = w.Daemon != "", nil
		default:
			w.SetPanes(r.Status)
		}
	})
}
