package pane

import (
	"time"

	"tethermux/internal/shared/screen"
)

// Sink is where a view's bytes go. No method blocks.
type Sink interface {
	// Output gives bytes, and where the terminal stands once it has them.
	Output(data []byte, reached screen.Place)
	// Restart says that a painting follows, whatever came before.
	Restart()
	// Painted says that the last output has ended a painting.
	Painted()
	// Closing says that the pane is closing, and that only its last output follows.
	Closing()
	Link
}

// Link is what a sink shares with others.
type Link interface {
	// Admit reports whether a view that has so many bytes waiting may send once now. If not, View.Grant follows.
	Admit(priority Priority, waiting int) bool
	// Piece is how much to send at a time, or zero if the link is not the limit.
	Piece() int
	// LikelyFast reports whether the link is a short one that has not proved slow, though it may not be measured yet.
	LikelyFast() bool
	// Moved is when the link last delivered anything.
	Moved() time.Time
	// Backlogged says that the view has more than it can send, so that it matters whether the user can see it.
	Backlogged()
}

// NoLink is the Link of a sink on this machine, which credit alone paces.
type NoLink struct{}

// Painted implements Sink.
func (NoLink) Painted() {}

// Closing implements Sink.
func (NoLink) Closing() {}

// Admit implements Link.
func (NoLink) Admit(Priority, int) bool { return true }

// Piece implements Link.
func (NoLink) Piece() int { return 0 }

// LikelyFast implements Link.
func (NoLink) LikelyFast() bool { return true }

// Moved implements Link.
func (NoLink) Moved() time.Time { return time.Time{} }

// Backlogged implements Link.
func (NoLink) Backlogged() {}
