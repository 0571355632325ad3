package state

import "tethermux/authz"

// Policies is what this machine has allowed one daemon, so that a stricter policy spares what came before it.
type Policies struct {
	Daemon string `json:"daemon"`
	// Given are those that the daemon may have followed for entries not yet on record, oldest first.
	Given []authz.Policy `json:"given"`
	// MostPanes is the highest max_panes that it was ever given.
	MostPanes int `json:"most_panes"`
}
