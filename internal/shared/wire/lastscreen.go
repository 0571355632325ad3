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
	// Piped counts the bytes that were for the lead's view, sent or not, if that went to a pipe or file.
	Piped *uint64 `json:"piped,omitempty"`
	// Text is redacted and has no styles. It ends with the screen's last line that is not empty.
	Text string `json:"text"`
}
