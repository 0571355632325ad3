package daemon

import (
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
)

// onRules follows the rules of a saved config. Every entry after the answer is made under them.
func (d *Daemon) onRules(l *link, stream uint32, rules wire.Rules) {
	redactor, err := redact.New(rules.Redact)
	if err != nil {
		d.uplink.warn("the host's journal is redacted without your [audit] patterns: " + err.Error())
	}
	d.log.setRedactor(redactor)
	d.agents.configure(rules.Notify, redactor)
	d.admitter.setRules(l, rules, redactor)
	l.conn.Send(wire.Frame{Kind: wire.KindDone, Stream: stream})
}

func (a *admitter) setRules(l *link, rules wire.Rules, redactor *redact.Redactor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.uplink.current() == l {
		a.rules = rules
		a.journal.SetRedactor(redactor)
	}
}
