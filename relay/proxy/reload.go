package proxy

import (
	"cmp"
	"reflect"
	"slices"

	"tethermux/internal/near/client"
	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// settings returns the configuration in force. Options.Settings is the one that the proxy started with.
func (p *Proxy) settings() *config.Settings { return p.reloaded.Load() }

func (p *Proxy) redactor() *redact.Redactor { return p.settings().Audit.Log.Redactor }

// rules returns the part of the settings that the daemon follows.
func (p *Proxy) rules() wire.Rules { return client.Rules(p.settings(), p.Target) }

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
		if p.display.live() && p.display.banners.hasScreen() {
			p.display.banners.flashWarnings([]string{"the saved configuration is in force, but for [viewer] and [agent]"})
		}
		p.connector.session.Load().sendRules()
	})
}

func (p *Proxy) permits(method relay.Method) bool {
	return !slices.Contains(p.settings().Policy.DenyMethods, method)
}
