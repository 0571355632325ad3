package wire

import (
	"math/rand/v2"
	"time"
)

// Backoff spaces out the tries to connect. The zero value starts with the shortest pause.
type Backoff struct{ pause time.Duration }

// Next returns the pause before the next try. Pauses double up to MaxBackoff, and are spread so that many clients do not come at once.
func (b *Backoff) Next() time.Duration {
	b.pause = min(max(2*b.pause, FirstBackoff), MaxBackoff)
	return b.pause/2 + rand.N(b.pause/2)
}
