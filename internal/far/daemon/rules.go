package daemon

import (
	"reflect"
	"slices"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
)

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

// replacedKeys returns the [policy] keys that another machine had set to other values.
func replacedKeys(earlier, next wire.Rules) (keys []string) {
	if earlier.Setter == next.Setter {
		return nil
	}
	next.Policy.Sandbox = earlier.Policy.Sandbox // A running workspace stays in its sandbox.
	for field, was := range reflect.ValueOf(earlier.Policy).Fields() {
		if !reflect.DeepEqual(was.Interface(), reflect.ValueOf(next.Policy).FieldByIndex(field.Index).Interface()) {
			keys = append(keys, field.Tag.Get("toml"))
		}
	}
	return keys
}

// configure puts a machine's rules into force. It returns the last entry from before, and whether keepAlerts has kept another machine's.
func (d *Daemon) configure(given wire.Rules) (last uint64, keptAlerts bool) {
	rules, keptAlerts := keepAlerts(d.admitter.Rules(), given)
	d.memory.change(func(s *settings) { s.Rules, s.NearOn = rules, given.Notify.On })
	return d.follow(rules, given.Notify.On), keptAlerts
}

// follow has every part of the daemon follow some rules, and returns the last entry from before.
func (d *Daemon) follow(rules wire.Rules, nearOn []agentstate.State) (last uint64) {
	redactor, err := redact.New(rules.Redact)
	if err != nil {
		d.uplink.warn("the host's journal is redacted without your [audit] patterns: " + err.Error())
	}
	d.redactor.Store(redactor)
	d.log.setRedactor(redactor)
	d.deeds.Enable(!rules.NoTools)
	d.alerts.configure(rules.Notify, nearOn)
	return d.admitter.SetRules(rules, redactor)
}
