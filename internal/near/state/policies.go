package state

import (
	"slices"

	"tethermux/authz"
	"tethermux/internal/near/audit"
)

// Policies is what this machine has allowed one daemon, so that a stricter policy spares what came before it.
type Policies struct {
	Daemon string `json:"daemon"`
	// Given are those that the daemon may have followed for entries not yet on record, oldest first.
	Given []authz.Policy `json:"given"`
	// MostPanes is the highest max_panes that it was ever given.
	MostPanes int `json:"most_panes"`
}

// maxGiven bounds Given.
const maxGiven = 32

// Add notes a policy that the daemon is about to be given.
func (p *Policies) Add(policy authz.Policy) {
	if len(p.Given) > 0 && audit.PolicyHash(p.Given[len(p.Given)-1]) == audit.PolicyHash(policy) {
		return
	}
	if len(p.Given) >= maxGiven { // The oldest stays: it is the one that a daemon without a link follows.
		p.Given = slices.Delete(p.Given, 1, 2)
	}
	p.Given = append(p.Given, policy)
	p.MostPanes = max(p.MostPanes, policy.MaxPanes)
}
