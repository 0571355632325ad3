package pane

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/test/testrig"
)

func TestASlowSearchPacesAFloodAndMissesNothing(t *testing.T) {
	f := newFixture(t)
	resume := make(chan struct{})
	found, finish := Control{f.Terminal}.Search(func(text []byte, _ bool) bool {
		<-resume
		return bytes.Contains(text, []byte("needle"))
	})
	defer finish()
	require.NoError(t, f.Start(1, shell("seq 200000; echo needle; seq 1000; exec cat")))
	var full *tap
	testrig.Until(t, "the program waits", func() bool {
		f.Inspect(func(*screen.Screen) { full = firstFull(f.taps) })
		return full != nil
	})
	full.mu.Lock()
	assert.LessOrEqual(t, full.buf.Len(), maxUnsearched+link.MaxChunk)
	full.mu.Unlock()
	close(resume)
	<-found
}

func TestAStuckLookupIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lookup foregroundLookup
		lookup.describe(func() (string, string) { return "make", "/src" })
		began := time.Now()
		for range 3 {
			command, _ := lookup.describe(func() (string, string) {
				time.Sleep(time.Minute)
				return "", ""
			})
			assert.Equal(t, "make", command)
		}
		assert.Equal(t, foregroundTimeout, time.Since(began))
		time.Sleep(time.Hour)
		command, _ := lookup.describe(func() (string, string) { return "cc", "/src" })
		assert.Equal(t, "cc", command)
	})
}
