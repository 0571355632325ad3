//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/collect"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
)

// copiers bring what detached teams do into their logs, and say on stderr which logs are behind.
type copiers struct {
	// follow keeps them going after the first copy, until the context ends.
	follow bool
	// until is the end of the time that was asked about. A log that reaches it needs no host.
	until time.Time

	started map[string]bool
	running sync.WaitGroup
	behind  atomic.Bool
}

// start starts one for each folder that has none. The group is done once each has had its first copy.
func (cs *copiers) start(ctx context.Context, folders []state.Folder) *sync.WaitGroup {
	var first sync.WaitGroup
	for _, folder := range folders {
		if cs.started[folder.Path] || reaches(folder, cs.until) {
			continue
		}
		cs.started[folder.Path] = true
		first.Add(1)
		cs.running.Go(func() {
			copier := collect.Copier{Folder: folder, Options: func(w state.Workspace) collect.Options { return lastKnown(folder, w) }}
			defer copier.Close()
			report := cs.reporter(folder.Name)
			report(copier.CatchUp(ctx))
			first.Done()
			if cs.follow {
				copier.Follow(ctx, report)
			}
		})
	}
	return &first
}

// reporter returns a function that tells when a log falls behind, and when it has caught up.
func (cs *copiers) reporter(name string) func(error) {
	wasBehind := false
	return func(err error) {
		switch {
		case err != nil && !wasBehind:
			cs.behind.Store(true)
			fmt.Fprintf(os.Stderr, "tethermux: the log of %s may be behind: %s\n", name, fault.Text(err.Error()))
		case err == nil && wasBehind:
			fmt.Fprintf(os.Stderr, "tethermux: the log of %s has caught up\n", name)
		}
		wasBehind = err != nil
	}
}

func reaches(folder state.Folder, until time.Time) bool {
	if until.IsZero() {
		return false
	}
	w := folder.LoadOrEmpty()
	known, err := audit.Summarize(folder.Path, w.Daemon)
	return err == nil && w.Daemon != "" && known.At.After(until)
}
