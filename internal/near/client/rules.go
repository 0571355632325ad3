package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Rules returns the part of the settings that a daemon follows.
func Rules(s *config.Settings, target transport.Target) wire.Rules {
	machine := state.Machine()
	return wire.Rules{
		Policy: s.Policy, PolicyID: audit.PolicyHash(s.Policy), Setter: machine,
		Redact: s.Audit.Redact, Reads: s.Audit.Reads, NoTools: !s.Audit.Tools,
		Notify:  alert.Rules{On: s.Notify.On, HostCommand: s.Notify.HostCommand, HostAfter: s.Notify.HostDelay, Host: target.Host()},
		Machine: machine, EndAlerts: s.Notify.HostCommand != nil && len(s.Notify.HostCommand) == 0,
	}
}

// RulesSum is the same for rules that are the same. Their commands may hold secrets, so only this is stored.
func RulesSum(rules wire.Rules) string {
	text, _ := json.Marshal(rules) // It is plain data.
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

func undeliveredConfig(folder state.Folder) (stored state.Workspace, settings config.Settings, isDue bool) {
	stored, err := folder.Load()
	if err != nil || stored.Daemon == "" || stored.Policies.Daemon != stored.Daemon {
		return stored, settings, false // This machine has given it no rules, as far as is known.
	}
	settings, err = stored.LoadConfig() // If it is broken, the last good one stays in force.
	return stored, settings, err == nil && RulesSum(Rules(&settings, stored.Target)) != stored.RulesSum
}

// DeliverConfig gives a workspace the configuration that was saved since this machine last gave it one, and puts that on record.
// It asks nothing of the host if there is no such change, or if the configuration is broken. conn is to the host's link process.
func DeliverConfig(ctx context.Context, conn *link.Conn, folder state.Folder) error {
	stored, settings, isDue := undeliveredConfig(folder)
	if !isDue {
		return nil
	}
	rules := Rules(&settings, stored.Target)
	folder.Redactor = settings.Audit.Log.Redactor
	update := func(change func(*state.Workspace)) error {
		return folder.Update(func(w *state.Workspace) {
			if w.Daemon == stored.Daemon {
				change(w)
			}
		})
	}
	// The gate that collects the journal must know the policy, even if the reply is lost.
	err := update(func(w *state.Workspace) { w.Policies.Add(settings.Policy) })
	var changed bool
	if err == nil {
		changed, err = wire.DeliverRules.Call(ctx, conn, wire.Delivery{Target: wire.Target{Name: folder.Name, Daemon: stored.Daemon}, Rules: rules})
	}
	if err == nil && changed {
		err = RecordAct(folder, &settings, audit.Record{Event: audit.Lifecycle, What: audit.NewPolicy, Detail: "the configuration changed"})
	}
	if err != nil {
		return fmt.Errorf("the saved configuration may not be in force in %s: %w", folder.Name, err)
	}
	return update(func(w *state.Workspace) {
		w.RulesSum = RulesSum(rules)
		w.Config = cmp.Or(w.Config, config.Existing())
	})
}
