package wire

import "time"

// ResumeTimeout is how long keys, and a program whose output goes to a pipe, wait for the next link.
// It leaves 30 s after a silent link has been given up.
const ResumeTimeout = DeadAfter + 30*time.Second

// InputStart places a view's input among all that one terminal has sent, so that it can be sent again
// and the pane still gets each byte once.
type InputStart struct {
	// Terminal is a random number, and Offset counts what that sent before this view's first byte.
	Terminal uint64 `json:"terminal"`
	Offset   uint64 `json:"offset"`
	// Skipped is set if input before Offset was given up unconfirmed.
	Skipped bool `json:"skipped,omitempty"`
}
