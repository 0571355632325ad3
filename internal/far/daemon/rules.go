package daemon

import (
	"slices"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// onRules follows the rules of a saved config. Every entry after the answer is made under them.
func (d *Daemon) onRules(l *link, stream uint32, rules wire.Rules) {
	rules, _ = keepAlerts(d.admitter.currentRules(), rules)
	redactor := d.configure(rules, d.uplink.warn)
	d.admitter.setRules(l, rules, redactor)
	l.conn.Send(wire.Frame{Kind: wire.KindDone, Stream: stream})
}

// keepAlerts returns the rules to follow next. A machine that says nothing about host_command leaves that
// of another machine in force, and with it the patterns that keep secrets out of its alerts.
func keepAlerts(earlier, next wire.Rules) (rules wire.Rules, kept bool) {
	if len(earlier.Notify.HostCommand) == 0 || len(next.Notify.HostCommand) > 0 || next.EndAlerts || next.Machine == earlier.Machine {
		return next, false
	}
	next.Machine = earlier.Machine
	next.Notify = earlier.Notify
	next.Redact.Patterns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(earlier.Redact.Patterns, next.Redact.Patterns))))
	return next, true
}

// configure gives rules to the log and the alerts, and returns their redactor.
func (d *Daemon) configure(rules wire.Rules, warn func(text string)) *redact.Redactor {
	redactor, err := redact.New(rules.Redact)
	if err != nil {
		warn("the host's journal is redacted without your [audit] patterns: " + err.Error())
	}
	d.log.setRedactor(redactor)
	d.agents.configure(rules.Notify, redactor)
	return redactor
}

func (a *admitter) setRules(l *link, rules wire.Rules, redactor *redact.Redactor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.uplink.current() == l {
		a.rules = rules
		a.journal.SetRedactor(redactor)
	}
}

func (a *admitter) currentRules() wire.Rules {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.rules
}

func (a *admitter) policy() authz.Policy { return a.currentRules().Policy }

// allows reports whether a policy would allow a request now. It records nothing.
func (a *admitter) allows(policy authz.Policy, from shimapi.Origin, id relay.SurfaceID, params relay.Params) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	call := authz.Call{Request: relay.NewRequest("", a.greeting.Workspace, id, params), Caller: from.Caller, Detached: a.uplink.current() == nil}
	_, denial := a.ledger.Decide(policy, call, 0)
	return denial == nil
}

// proxyHasDesk is false for a proxy of the first release, which would skip the frame.
func (a *admitter) proxyHasDesk() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.rules.Policy.OpenURLs != ""
}
