package wire

import "tethermux/internal/shared/link"

// DeliverRules brings a saved configuration to a daemon that no proxy is attached to. The link process passes it on by name.
// The reply says whether the daemon's rules have changed. They do so only for the machine that gave the last ones.
var DeliverRules = link.Method[Delivery, bool]{Name: "deliver-rules", Limit: maxValue}

// Delivery is new rules for one daemon.
type Delivery struct {
	Target Target `json:"target"`
	Rules  Rules  `json:"rules"`
}
