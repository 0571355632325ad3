package daemon

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxMissed bounds the alerts that wait for a proxy to come back.
const maxMissed = 64

// alerts gives each alert to the attached proxy or, if none confirms it, to the user's command on the host.
type alerts struct {
	queue  *alert.Queue
	uplink *uplink
	onHost func(rules alert.Rules, a alert.Alert)

	mu sync.Mutex
	// rules are for the host. They may be those of another machine than the attached one, which wants the states in nearOn.
	rules  alert.Rules
	nearOn []agentstate.State
	// missed are the alerts that nobody has been given.
	missed []alert.Alert
}

func (a *alerts) configure(rules alert.Rules, nearOn []agentstate.State) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rules, a.nearOn = rules, nearOn
}

// changed takes a pane's new state, and never blocks.
func (a *alerts) changed(p wire.Pane) {
	a.mu.Lock()
	on := slices.Concat(a.rules.On, a.nearOn)
	a.mu.Unlock()
	clip(&p.Name)
	a.queue.Observe(alert.Alert{Pane: p.ID, Name: p.Name, Status: p.Agent}, on)
}

// proxyAttached gives a proxy that has come back the alerts that it missed. To a user who attaches anew, they are no news.
func (a *alerts) proxyAttached(cameBack bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, missed := range a.missed {
		if cameBack {
			a.queue.Retry(missed)
		}
	}
	a.missed = nil
}

// run gives the alerts until ctx ends.
func (a *alerts) run(ctx context.Context) {
	for next, ok := a.queue.Next(ctx); ok; next, ok = a.queue.Next(ctx) {
		confirmed := a.giveToProxy(ctx, next)
		switch {
		case confirmed:
		case ctx.Err() != nil:
			a.queue.Retry(next) // It goes with the last ones.
		default:
			a.giveOnHost(next)
		}
	}
}

func (a *alerts) giveToProxy(ctx context.Context, next alert.Alert) (confirmed bool) {
	var tried *session
	for s := a.uplink.current(); s != nil && s != tried; s = a.uplink.current() {
		if _, err := wire.GiveAlert.Call(ctx, s.conn, wire.Alert{Pane: next.Pane, Name: next.Name, Status: next.Status}); err == nil {
			return true
		}
		tried = s
	}
	return false
}

func (a *alerts) giveOnHost(next alert.Alert) {
	a.mu.Lock()
	rules := a.rules
	wanted := len(rules.HostCommand) > 0 && slices.Contains(rules.On, next.Status.State)
	if !wanted {
		a.missed = append(slices.Delete(a.missed, 0, max(len(a.missed)+1-maxMissed, 0)), next)
	}
	a.mu.Unlock()
	if wanted {
		a.onHost(rules, next)
	}
}

// giveLast gives the alerts that still wait when the workspace ends with nobody there.
func (a *alerts) giveLast() {
	for _, last := range a.queue.Drain() {
		a.giveOnHost(last)
	}
}

// agentChanged is called under the pane's lock.
func (d *Daemon) agentChanged(p wire.Pane) {
	d.alerts.changed(p)
	d.paneActed(p.ID)
	for _, e := range d.prompts.changed(p.ID, p.Agent, time.Now()) {
		d.admitter.Record(e)
	}
	d.updates.paneChanged(p.ID)
}

// runHostCommand gives an alert to the user's notifier, on its standard input.
func (d *Daemon) runHostCommand(rules alert.Rules, a alert.Alert) {
	ctx, cancel := context.WithTimeout(context.Background(), alert.CommandTimeout)
	defer cancel()
	exit, err := d.spawner.RunJob(ctx, shimapi.Job{
		Process: shimapi.Process{Command: rules.HostCommand, Exec: true, Dir: environ.Get(d.spawner.Env, "HOME"), Inherited: d.spawner.Env},
		From:    shimapi.Origin{Caller: relay.NoSurface},
		Stdin:   bytes.NewReader(a.Event(d.name, rules.Host, d.redactor.Load()).JSON()),
	})
	if err == nil && exit.Status() != 0 {
		err = fmt.Errorf("%s ended with status %d", rules.HostCommand[0], exit.Status())
	}
	if err != nil {
		d.uplink.warn("an alert was lost, since [notify] host_command failed: " + err.Error())
	}
}
