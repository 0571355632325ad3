package wire

import (
	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

// Op names what an Order does.
type Op string

// The ops.
const (
	OpSend  Op = "send"
	OpRead  Op = "read"
	OpWait  Op = "wait"
	OpShell Op = "shell"
)

// MaxSend is the most text in one Order.
const MaxSend = 512 << 10

// Order is a command of the user's own. It comes on a side connection: one that is not the link,
// or a stream on the link. The daemon opens that with a KindStatus, and near then sends one KindOrder,
// KindInvoke or KindWatch. Before the daemon changes anything, it sends a KindEntry and waits for its
// KindApproval. KindReturn or KindRefusal ends the connection, and until then the daemon pings.
type Order struct {
	Op   Op              `json:"op"`
	Pane relay.SurfaceID `json:"pane"`

	// Text is typed by OpSend. Force types it at a blocked pane too.
	Text  string `json:"text,omitempty"`
	Enter bool   `json:"enter,omitempty"`
	Force bool   `json:"force,omitempty"`

	// Lines is how many of the last lines OpRead gives; 0 is the screen.
	Lines int  `json:"lines,omitempty"`
	ANSI  bool `json:"ansi,omitempty"`

	// OpWait, and an OpSend that has them, wait for one of the states in Until, or for output that Match matches.
	Until []agentstate.State `json:"until,omitempty"`
	Match string             `json:"match,omitempty"`
	// From is the first change of state that counts.
	From uint64 `json:"from,omitempty"`
}

// Progress tells how an Order has come along.
type Progress struct {
	// Pane is the pane that OpShell opened, or else the order's.
	Pane relay.SurfaceID `json:"pane"`
	// Agent is the pane's state: when OpSend typed the last of its text, and again when a wait is Met.
	Agent agentstate.Status `json:"agent"`
	Met   bool              `json:"met,omitempty"`
}

// Approval says that near has put a request on record as the user's.
type Approval struct {
	// Receipt goes into the daemon's entry as Entry.Receipt. It is empty for a refusal.
	Receipt string `json:"receipt,omitempty"`
}

// Typed is what OpSend types, as it goes on record.
func (o Order) Typed() string {
	if o.Enter {
		return o.Text + "\r"
	}
	return o.Text
}
