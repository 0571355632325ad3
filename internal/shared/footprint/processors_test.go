package footprint

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAFloodHasMoreThanOneProcessor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	defer widen.Store(nil)
	synctest.Test(t, func(t *testing.T) {
		ShareProcessors(3)
		assert.Equal(t, 1, runtime.GOMAXPROCS(0))
		for range 3 {
			Flooded()
			time.Sleep(quietTime * 3 / 4)
			assert.Equal(t, 3, runtime.GOMAXPROCS(0))
		}
		time.Sleep(quietTime)
		assert.Equal(t, 1, runtime.GOMAXPROCS(0))
	})
}
