package daemon

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/places"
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
	// given follows each alert, so that the next daemon does not give it again.
	given func()

	mu sync.Mutex
	// rules are for the host. They may be those of another machine than the attached one, which wants the states in nearOn.
	rules  alert.Rules
	nearOn []agentstate.State
	// missed are the alerts that nobody has been given.
	missed []alert.Alert
	// followUps has a timer for each prompt that only the proxy has been given.
	followUps map[relay.SurfaceID]*time.Timer
	// toFollow are the panes for which the daemon before had such a timer.
	toFollow []relay.SurfaceID
}

func (a *alerts) configure(rules alert.Rules, nearOn []agentstate.State) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rules, a.nearOn = rules, nearOn
}

// changed takes a pane's new state, and never blocks.
func (a *alerts) changed(c agents.Change) {
	a.mu.Lock()
	on := slices.Concat(a.rules.On, a.nearOn)
	a.mu.Unlock()
	a.queue.Observe(alertOf(c), on)
}

func alertOf(c agents.Change) alert.Alert {
	clip(&c.Name)
	return alert.Alert{Pane: c.Pane, Name: c.Name, Status: c.Status, AttendedUntil: c.AttendedUntil, HostProgram: hostProgram()}
}

func hostProgram() string { return filepath.Join(places.BinDir(), "tethermux-host") }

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
			a.followUp(ctx, next)
		case ctx.Err() != nil:
			a.queue.Retry(next) // It goes with the last ones.
		default:
			a.giveOnHost(next)
		}
		a.given()
	}
}

// followUp tells the host's command too of a prompt that the user at the proxy leaves unanswered.
func (a *alerts) followUp(ctx context.Context, given alert.Alert) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if given.Status.State != agentstate.Blocked {
		return
	}
	if earlier := a.followUps[given.Pane]; earlier != nil {
		earlier.Stop()
	}
	if a.followUps == nil {
		a.followUps = map[relay.SurfaceID]*time.Timer{}
	}
	a.followUps[given.Pane] = time.AfterFunc(a.rules.HostAfter, func() {
		a.mu.Lock()
		rules := a.rules
		delete(a.followUps, given.Pane)
		a.mu.Unlock()
		if ctx.Err() == nil && a.queue.IsCurrent(given) && rules.Wants(given) {
			a.onHost(rules, given)
		}
	})
}

func (a *alerts) giveToProxy(ctx context.Context, next alert.Alert) (confirmed bool) {
	// Near needs no more than the prompt's id, and redacts the message itself.
	if prompt := next.Status.Prompt; prompt != nil {
		next.Status.Prompt = &agentstate.Prompt{ID: prompt.ID, Pane: prompt.Pane}
	}
	var tried *session
	for s := a.uplink.current(); s != nil && s != tried; s = a.uplink.current() {
		if _, err := wire.GiveAlert.Call(ctx, s.conn, wire.Alert{Pane: next.Pane, Name: next.Name, Status: next.Status, Program: next.HostProgram}); err == nil {
			return true
		}
		tried = s
	}
	return false
}

func (a *alerts) giveOnHost(next alert.Alert) {
	a.mu.Lock()
	rules := a.rules
	wanted := rules.Wants(next)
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

// agentChanged is called under the lock of the agents' set.
func (d *Daemon) agentChanged(c agents.Change) {
	d.alerts.changed(c)
	d.paneActed(c.Pane)
	for _, e := range d.prompts.changed(c, time.Now()) {
		d.admitter.Record(e)
	}
	d.updates.paneChanged(c.Pane)
	d.saveRecentSoon()
}

// runHostCommand gives an alert to the user's notifier, on its standard input.
func (d *Daemon) runHostCommand(rules alert.Rules, a alert.Alert) {
	ctx, cancel := context.WithTimeout(context.Background(), alert.CommandTimeout)
	defer cancel()
	event := a.Event(d.name, rules.Host, d.redactor.Load())
	exit, err := d.spawner.RunJob(ctx, shimapi.Job{
		Process: shimapi.Process{Command: rules.HostCommand, Exec: true, Dir: environ.Get(d.spawner.Env, "HOME"), Inherited: d.spawner.Env, Env: event.Environment()},
		From:    shimapi.Origin{Caller: relay.NoSurface},
		Stdin:   bytes.NewReader(event.JSON()),
	})
	if err == nil && exit.Status() != 0 {
		err = fmt.Errorf("%s ended with status %d", rules.HostCommand[0], exit.Status())
	}
	if err != nil {
		d.uplink.warn("an alert was lost, since [notify] host_command failed: " + err.Error())
	}
}
