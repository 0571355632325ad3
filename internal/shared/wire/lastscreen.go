package wire

import (
	"time"

	"tethermux/relay"
)

const (
	// MaxLastScreens is how many ended panes have their screen kept, and MaxLastScreen the bytes of each.
	MaxLastScreens = 32
	MaxLastScreen  = 16 << 10
	// LastScreenLife is how long either machine stores them.
	LastScreenLife = 7 * 24 * time.Hour
)

// LastScreen is what a pane showed when it closed.
type LastScreen struct {
	Pane   relay.SurfaceID `json:"pane"`
	Name   string          `json:"name,omitempty"`
	Lead   bool            `json:"lead,omitempty"`
	Status *int            `json:"status,omitempty"` // nil if the pane was closed while its process ran
	// Text is redacted and has no styles. It ends with the screen's last line that is not empty.
	Text string `json:"text"`
}
