package daemon

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// maxClosed is how many closed panes a status lists.
	maxClosed = 64
	// maxUnconfirmed is more alerts than the queue gives in the time that it takes to find a link dead.
	maxUnconfirmed = 16
)

// agents keeps what the daemon tells of its panes' states, and alerts the user while nobody is attached.
type agents struct {
	queue   *alert.Queue
	prompts prompts
	// attached reports whether a proxy is there to alert the user, and notify runs a command in its place.
	attached func() bool
	notify   func(argv []string, a alert.Alert, host string)

	mu       sync.Mutex
	rules    alert.Rules
	redactor *redact.Redactor
	closed   []wire.Pane
	// unconfirmed are the latest alerts that were left to a proxy.
	unconfirmed []leftAlert
}

type leftAlert struct {
	alert.Alert
	at time.Time
}

func (a *agents) configure(rules alert.Rules, redactor *redact.Redactor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rules = rules
	a.redactor = redactor
}

func (a *agents) settings() (alert.Rules, *redact.Redactor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.rules, a.redactor
}

// prepare makes a pane's description fit to leave the daemon.
func (a *agents) prepare(p *wire.Pane) {
	if p.Agent.Message != "" {
		_, redactor := a.settings()
		p.Agent.Message = redactor.Text(p.Agent.Message)
	}
	clip(&p.Title, &p.Name, &p.Command, &p.BorderStyle, &p.ActiveBorderStyle, &p.WindowStyle)
}

// changed takes a pane's new state, and never blocks.
func (a *agents) changed(p wire.Pane) {
	rules, _ := a.settings()
	a.queue.Observe(alert.Alert{Pane: p.ID, Name: p.Name, Status: p.Agent}, rules.On)
}

// paneClosed takes a pane's last description.
func (a *agents) paneClosed(p wire.Pane) {
	a.queue.Forget(p.ID)
	a.prompts.forget(p.ID)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = append(slices.Delete(a.closed, 0, max(len(a.closed)+1-maxClosed, 0)), p)
}

// closedPanes returns the panes that closed last, oldest first.
func (a *agents) closedPanes() []wire.Pane {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.closed)
}

// linkLost repeats the alerts that were left to a proxy after it was last heard, as when a lid closes.
func (a *agents) linkLost(silence time.Duration) {
	if silence > 2*wire.Heartbeat {
		silence += wire.Heartbeat // its last word may have crossed an alert on the way
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, left := range a.unconfirmed {
		if time.Since(left.at) < silence {
			a.queue.Retry(left.Alert)
		}
	}
	a.unconfirmed = nil
}

// run gives the alerts until ctx ends, and then those that still wait.
func (a *agents) run(ctx context.Context) {
	for next, ok := a.queue.Next(ctx); ok; next, ok = a.queue.Next(ctx) {
		a.give(next)
	}
	for _, last := range a.queue.Drain() {
		a.give(last)
	}
}

func (a *agents) give(next alert.Alert) {
	a.mu.Lock()
	rules := a.rules
	a.unconfirmed = append(slices.Delete(a.unconfirmed, 0, max(len(a.unconfirmed)+1-maxUnconfirmed, 0)), leftAlert{next, time.Now()})
	a.mu.Unlock()
	if len(rules.HostCommand) == 0 || a.attached() {
		return
	}
	a.mu.Lock()
	a.unconfirmed = nil
	a.mu.Unlock()
	clip(&next.Name)
	a.notify(rules.HostCommand, next, rules.Host)
}

// agentChanged is called under the pane's lock.
func (d *Daemon) agentChanged(p wire.Pane) {
	d.agents.changed(p)
	d.paneActed(p.ID)
	for _, e := range d.agents.prompts.changed(p.ID, p.Agent, time.Now()) {
		d.admitter.record(e)
	}
	d.updates.paneChanged(p.ID)
}

// runHostCommand gives an alert to the user's notifier, on its standard input.
func (d *Daemon) runHostCommand(argv []string, a alert.Alert, host string) {
	_, redactor := d.agents.settings()
	ctx, cancel := context.WithTimeout(context.Background(), alert.CommandTimeout)
	defer cancel()
	exit, err := d.spawner.RunJob(ctx, shimapi.Job{
		Process: shimapi.Process{Command: argv, Exec: true, Dir: environ.Get(d.spawner.Env, "HOME"), Inherited: d.spawner.Env},
		From:    shimapi.Origin{Caller: relay.NoSurface},
		Stdin:   bytes.NewReader(a.Event(d.name, host, redactor).JSON()),
	})
	if err == nil && exit.Status() != 0 {
		err = fmt.Errorf("%s ended with status %d", argv[0], exit.Status())
	}
	if err != nil {
		d.uplink.warn("an alert was lost, since [notify] host_command failed: " + err.Error())
	}
}
