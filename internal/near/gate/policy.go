package gate

import (
	"context"
	"slices"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/wire"
)

// policies are those that one daemon may have followed for entries that are still to come.
type policies struct {
	state.Policies
	host, account string
	// origins has one for each of Given.
	origins []audit.Origin
}

func newPolicies(o Options, welcome wire.Welcome) *policies {
	p := &policies{host: o.Host, account: welcome.Account}
	p.Daemon = welcome.Daemon
	if o.Earlier.Daemon == welcome.Daemon {
		p.MostPanes = o.Earlier.MostPanes
		for _, policy := range o.Earlier.Given {
			p.add(policy)
		}
	}
	p.add(o.Policy)
	return p
}

func (p *policies) current() authz.Policy { return p.Given[len(p.Given)-1] }

func (p *policies) origin() audit.Origin { return p.origins[len(p.origins)-1] }

func (p *policies) has(id string) bool {
	return slices.ContainsFunc(p.origins, func(o audit.Origin) bool { return o.Policy == id })
}

// originOf returns the origin of an entry that names a policy, which may be another machine's. The first release named none.
func (p *policies) originOf(id string) audit.Origin {
	if i := slices.IndexFunc(p.origins, func(o audit.Origin) bool { return o.Policy == id }); i >= 0 {
		return p.origins[i]
	}
	return p.origins[0].Under(id)
}

func (p *policies) add(policy authz.Policy) {
	p.Add(policy)
	p.origins = nil
	for _, given := range p.Given {
		p.origins = append(p.origins, audit.NewOrigin(p.host, p.account, &given))
	}
}

func samePolicy(a, b authz.Policy) bool {
	return audit.PolicyHash(a) == audit.PolicyHash(b)
}

// Configure decides by a new policy, and writes the log with new options, from the next entry on.
// What the daemon decides alone may follow the old policy until Confirm.
func (g *Gate) Configure(policy authz.Policy, log audit.Options) {
	g.queue.add(0, func() {
		g.records.configure(log)
		d := g.decider
		if d == nil {
			return
		}
		d.policies.add(policy)
		d.record(audit.Record{Event: audit.Lifecycle, What: audit.NewPolicy, Detail: "the configuration changed"})
		g.remember()
	})
}

// RejectConfig records a saved configuration that cannot be used.
func (g *Gate) RejectConfig(err error) {
	g.Record(audit.Record{
		Event: audit.Lifecycle, What: audit.NewPolicy, Flag: "the saved configuration is broken, so the last good one stays", Detail: err.Error(),
	})
}

// Confirm says that every entry after last is made under this policy. Once the gate has had those before, earlier policies no longer excuse any.
func (f *Feed) Confirm(ctx context.Context, policy authz.Policy, last uint64) {
	caughtUp := f.Await(ctx, last)
	if caughtUp {
		f.gate.queue.add(0, func() { f.gate.confirm(policy) })
	}
}

func (g *Gate) confirm(policy authz.Policy) {
	p := g.decider.policies
	if last := len(p.Given) - 1; last > 0 && samePolicy(p.current(), policy) {
		p.Given = p.Given[last:]
		p.origins = p.origins[last:]
		// Until the entries are on disk, the host may send them again.
		if g.records.sync() == nil {
			g.remember()
		}
	}
}

func (g *Gate) remember() {
	if g.options.Remember != nil {
		g.options.Remember(g.decider.policies.Policies)
	}
}
