package link

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/test/linktest"
)

func TestASlowConnectionThatWorksIsNeverSilent(t *testing.T) {
	for name, direction := range map[string]func(pair) *Conn{"up first": func(p pair) *Conn { return p.near }, "down first": func(p pair) *Conn { return p.far }} {
		simulate(t, name, func(t *testing.T) {
			p := connect(t, linktest.Network{RTT: 500 * time.Millisecond, Rate: 16e3}, Options{Paced: true})
			p.near.KeepAlive(2 * time.Second)
			p.near.LimitSilence(3 * time.Second)
			p.far.LimitSilence(3 * time.Second)
			_, err := echo.Call(t.Context(), direction(p), strings.Repeat("x", 512<<10))
			require.NoError(t, err)
			time.Sleep(time.Minute)
			requireWorking(t, p.near)
		})
	}
}

func TestSilenceCountsFromTheLastByteUnderTheLatestLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, instant, Options{})
		p.near.LimitSilence(time.Second)
		p.near.LimitSilence(8 * time.Second)
		time.Sleep(5 * time.Second)
		requireWorking(t, p.near)
		p.nearEnd.Freeze()
		frozen := time.Now()
		_, err := echo.Call(t.Context(), p.near, "")
		assert.ErrorIs(t, err, ErrSilent)
		assert.ErrorIs(t, err, Lost)
		assert.Equal(t, 8*time.Second, time.Since(frozen))
	})
}

func TestCloseStopsWaitingAtItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, instant, Options{})
		p.nearEnd.Freeze()
		echo.Start(p.near, strings.Repeat("x", 3<<20), Window)
		synctest.Wait()
		began := time.Now()
		p.near.Close(time.Second)
		assert.Equal(t, time.Second, time.Since(began))
	})
}
