package link

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// keepFull keeps a pacer full for 10 s on a link of so many bytes a second. It returns the share of
// the link that was used, and the longest queue after the first second.
func keepFull(rate float64, trip func(elapsed time.Duration) time.Duration) (used float64, queue time.Duration) {
	const length = 10 * time.Second
	p := newPacer()
	start := time.Unix(1, 0)
	now := start
	free := start
	var receipts []time.Time
	for now.Sub(start) < length {
		for int(p.sent-p.acked) < p.window {
			n := min(p.window/4, MaxChunk)
			p.send(n, now)
			if free.Before(now) {
				free = now
			}
			free = free.Add(time.Duration(float64(n) / rate * float64(time.Second)))
			receipts = append(receipts, free.Add(trip(now.Sub(start))))
			if now.Sub(start) > time.Second {
				queue = max(queue, free.Sub(now))
			}
		}
		now = receipts[0]
		receipts = receipts[1:]
		p.acknowledge(p.inFlight[0].end, now)
	}
	return float64(p.acked) / rate / length.Seconds(), queue
}

func TestPacerFillsTheLinkWithAShortQueue(t *testing.T) {
	for _, rate := range []float64{1e6, 10e6, 30e6} {
		for _, trip := range []time.Duration{0, 20 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond} {
			used, queue := keepFull(rate, func(time.Duration) time.Duration { return trip })
			assert.Greater(t, used, 1/1.25, "%v B/s, %v", rate, trip)
			assert.Less(t, queue, 100*time.Millisecond, "%v B/s, %v", rate, trip)
		}
	}
}

func TestPacerRecoversWhenThePathGetsLonger(t *testing.T) {
	used, _ := keepFull(5e6, func(elapsed time.Duration) time.Duration {
		if elapsed < time.Second {
			return 5 * time.Millisecond
		}
		return 120 * time.Millisecond
	})
	assert.Greater(t, used, 0.6)
}
