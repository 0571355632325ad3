package proxy

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"

	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// rulesTimeout is how long a daemon gets to confirm new rules.
const rulesTimeout = 10 * time.Second

var errOlderRules = errors.New("this older workspace takes a new policy only with a new link")

// settings returns the configuration in force. Options.Settings is the one that the proxy started with.
func (p *Proxy) settings() *config.Settings { return p.reloaded.Load() }

func (p *Proxy) redactor() *redact.Redactor { return p.settings().Audit.Log.Redactor }

// rules returns the part of the settings that the daemon follows.
func (p *Proxy) rules() wire.Rules {
	s := p.settings()
	notify := alert.Rules{On: s.Notify.On, HostCommand: s.Notify.HostCommand, Host: p.Target.Host()}
	return wire.Rules{
		Policy: s.Policy, Redact: s.Audit.Redact, Reads: s.Audit.Reads, Notify: notify,
		Machine: state.Machine(), EndAlerts: s.Notify.HostCommand != nil && len(s.Notify.HostCommand) == 0,
	}
}

// watchConfig puts each saved configuration into force, until the proxy ends.
func (p *Proxy) watchConfig() {
	broken := false
	config.Watch(p.ctx, p.ConfigFile, p.Target.Account(), func(saved config.Settings, err error) {
		if err != nil {
			broken = true
			p.gate.RejectConfig(err)
			p.notifier.warn("the last good configuration stays in force: " + err.Error())
			return
		}
		if !broken && reflect.DeepEqual(&saved, p.settings()) {
			return
		}
		broken = false
		p.reloaded.Store(&saved)
		p.store.update(func(w *state.Workspace) { w.Config = cmp.Or(p.ConfigFile, config.Existing()) })
		p.gate.Configure(saved.Policy, saved.Audit.Log)
		if p.display.live() && p.display.hasScreen() {
			p.display.flashWarnings([]string{"the saved configuration is in force, but for [viewer] and [agent]"})
		}
		p.sendRules(p.connector.link.Load())
	})
}

// sendRules brings the daemon's rules up to date. Without a link, the next hello does.
func (p *Proxy) sendRules(l *link) {
	if l == nil {
		return
	}
	l.sendingRules.Lock()
	defer l.sendingRules.Unlock()
	rules := p.rules()
	if reflect.DeepEqual(rules, l.rules) {
		return
	}
	if !l.features.Has(wire.FeatureRules) {
		l.Conn.Fail(errOlderRules)
		return
	}
	if _, err := l.ask(p.ctx, wire.Message(wire.KindRules, 0, rules), rulesTimeout); err != nil {
		if p.ctx.Err() == nil {
			l.Conn.Fail(err)
		}
		return
	}
	l.rules = rules
	p.gate.Confirm(rules.Policy)
}

func (p *Proxy) permits(method relay.Method) bool {
	return !slices.Contains(p.settings().Policy.DenyMethods, method)
}
