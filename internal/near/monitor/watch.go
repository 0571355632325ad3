package monitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/wire"
)

const (
	// scanInterval is how often this machine's own state is read for workspaces that came or went. No host is polled.
	scanInterval = time.Second
)

var errProxyEnded = errors.New("it is no longer attached here")

// watched is one workspace of a watch.
type watched struct {
	report Report
	// source counts the connections to it, so that one that was replaced is not heard. Following is set while one is open.
	source    int
	following bool
	// since is when the connection began, and answered whether any has ever told something.
	since    time.Time
	answered bool
	// retry is when its host is dialled again; never, if it is zero after a failure.
	retry   time.Time
	backoff wire.Backoff
}

type sourced struct {
	Report
	source int
}

// watch belongs to the goroutine of Watch.
type watch struct {
	ctx        context.Context
	workspaces map[string]*watched
	sources    int
	reports    chan sourced
	following  sync.WaitGroup
}

// Watch calls changed with the latest report of each workspace, as hosts and proxies push their
// changes, until ctx ends. With no names it also follows the workspaces that start meanwhile.
func Watch(ctx context.Context, names []string, changed func([]Report)) {
	w := &watch{ctx: ctx, workspaces: map[string]*watched{}, reports: make(chan sourced)}
	defer w.following.Wait()
	ticker := time.NewTicker(scanInterval)
	defer ticker.Stop()
	w.scan(names)
	if len(w.workspaces) == 0 {
		changed(nil)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-w.reports:
			w.take(r)
			changed(w.latest())
		case <-ticker.C:
			if w.scan(names) {
				changed(w.latest())
			}
		}
	}
}

func (w *watch) latest() (reports []Report) {
	for _, name := range slices.Sorted(maps.Keys(w.workspaces)) {
		if workspace := w.workspaces[name]; workspace.answered {
			reports = append(reports, workspace.report)
		}
	}
	return reports
}

func (w *watch) take(r sourced) {
	workspace := w.workspaces[r.Folder.Name]
	if workspace == nil || workspace.source != r.source {
		return
	}
	workspace.following = r.Err == nil
	if r.Err == nil {
		workspace.report = r.Report
		workspace.answered = true
		workspace.backoff = wire.Backoff{}
		return
	}
	workspace.retry = time.Now().Add(workspace.backoff.Next())
	if errors.Is(r.Err, errProxyEnded) {
		return // The next scan dials its host.
	}
	if hasEnded(r.Err) || errors.Is(r.Err, wire.Older) || transport.Permanent(r.Err) { // A host may block an address after failed logins.
		workspace.retry = time.Time{}
	}
	workspace.fail(r.Err)
}

// fail keeps the last status as what was last known.
func (w *watched) fail(err error) {
	if w.answered && w.report.Err == nil {
		w.report.remember()
		w.report.Stored.SetPanes(w.report.Status)
	}
	w.report.Err = err
	w.answered = true
}

// scan connects to each workspace that needs it, and reports whether there is something new to show.
func (w *watch) scan(names []string) (changed bool) {
	known, _ := Find(names, func(error) {}) // A named workspace that has ended just leaves the board.
	before := w.workspaces
	w.workspaces = map[string]*watched{}
	var due []Known
	for _, k := range known {
		workspace := before[k.Folder.Name]
		if workspace == nil || workspace.report.Stored.Daemon != k.Stored.Daemon {
			workspace = &watched{report: Report{Known: k}, retry: time.Now()}
		}
		w.workspaces[k.Folder.Name] = workspace
		switch {
		case workspace.following && !workspace.answered && time.Since(workspace.since) > wire.AnswerTimeout:
			workspace.fail(errNoAnswer)
			changed = true
		case workspace.following && workspace.report.Local, w.followProxy(k):
		case !workspace.following && !workspace.retry.IsZero() && !time.Now().Before(workspace.retry):
			due = append(due, k)
		}
	}
	for _, h := range byHost(due) {
		report := w.begin(h.group)
		w.following.Go(func() { h.watch(w.ctx, report) })
	}
	return changed || len(before) > len(w.workspaces)
}

// begin returns the function through which a new connection reports.
func (w *watch) begin(group []Known) func(Report) {
	w.sources++
	source := w.sources
	for _, k := range group {
		workspace := w.workspaces[k.Folder.Name]
		workspace.source = source
		workspace.following = true
		workspace.since = time.Now()
	}
	return func(r Report) {
		select {
		case w.reports <- sourced{r, source}:
		case <-w.ctx.Done():
		}
	}
}

// followProxy reports whether the workspace has a proxy here that can be watched.
func (w *watch) followProxy(k Known) bool {
	conn, err := client.DialProxy(k.Folder.Name)
	if err != nil {
		return false
	}
	report := w.begin([]Known{k})
	w.workspaces[k.Folder.Name].report.Local = true
	w.following.Go(func() {
		defer conn.Close(0)
		_ = client.Watch(w.ctx, conn, k.target(), func(status wire.Status) { report(Report{Known: k, Status: status, Local: true}) }) // However that ends, the next scan looks again.
		report(Report{Known: k, Err: errProxyEnded})
	})
	return true
}
