package footprint

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestATrimFollowsEachBurstAndNothingLess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trims atomic.Int32
		trimmer := NewTrimmer(func() { trims.Add(1) })
		work := func(times, bytes int) int {
			for range times {
				trimmer.Note(bytes)
				time.Sleep(quietTime * 3 / 4)
			}
			return int(trims.Load())
		}
		assert.Equal(t, 1, work(4, 1), "after the start")
		assert.Equal(t, 1, work(1000, 100), "not for a trickle")
		assert.Equal(t, 1, work(100, quietBytes), "not during a burst")
		assert.Equal(t, 2, work(1000, 100), "once after it, though a trickle goes on")
	})
}
