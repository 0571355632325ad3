package link

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/test/linktest"
)

// download starts a flood, and returns the count of the bytes that have come.
func download(c *Conn, class Class) *atomic.Int64 {
	var count atomic.Int64
	call := flood.Start(c, class, Window)
	call.Push(func(m Message) error {
		count.Add(int64(len(m.Payload)))
		call.Release(m.Cost())
		return nil
	})
	return &count
}

func TestASmallCallPassesSixtyFloods(t *testing.T) {
	for _, class := range []Class{Focused, Visible, Bulk, Hidden} {
		simulate(t, fmt.Sprint("class ", class), func(t *testing.T) {
			p := connectPaced(t, slow)
			for range 60 {
				download(p.near, class)
				download(p.far, class)
			}
			time.Sleep(3 * time.Second)
			for range 20 {
				assert.Less(t, requireWorking(t, p.near), 4*slow.RTT)
				time.Sleep(37 * time.Millisecond)
			}
		})
	}
}

func TestEachClassGetsLessThanTheOneBeforeAndNoneIsStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connectPaced(t, slow)
		var counts []*atomic.Int64
		for class := Command; class <= Hidden; class++ {
			counts = append(counts, download(p.near, class))
		}
		time.Sleep(2 * time.Minute)
		for i := 1; i < len(counts); i++ {
			assert.Positive(t, counts[i].Load(), "class %d", i+1)
			assert.Less(t, counts[i].Load(), counts[i-1].Load()*4/5, "class %d", i+1)
		}
	})
}

func TestStreamsOfOneClassShareEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connectPaced(t, slow)
		first := download(p.near, Bulk)
		time.Sleep(5 * time.Second)
		before := first.Load()
		second := download(p.near, Bulk)
		time.Sleep(10 * time.Second)
		assert.InEpsilon(t, first.Load()-before, second.Load(), 0.1)
	})
}

func TestThePacerFillsTheNetworkAndKeepsItsQueueShort(t *testing.T) {
	for _, network := range []linktest.Network{
		slow, {RTT: 300 * time.Millisecond, Rate: 250e3}, {RTT: 0, Rate: 1e6}, {RTT: 80 * time.Millisecond, Rate: 1e6}, {RTT: 20 * time.Millisecond, Rate: 5e6},
	} {
		simulate(t, fmt.Sprint(network), func(t *testing.T) {
			p := connectPaced(t, network)
			count := download(p.near, Bulk)
			time.Sleep(time.Second + 15*network.RTT)
			before, began := count.Load(), time.Now()
			for time.Since(began) < 2*time.Second {
				assert.Less(t, requireWorking(t, p.near), network.RTT+100*time.Millisecond)
			}
			assert.Greater(t, float64(count.Load()-before)/time.Since(began).Seconds(), 0.85*float64(network.Rate))
			assert.True(t, p.far.Load().Slow)
		})
	}
}

func TestANetworkThatIsNotTheLimitIsFast(t *testing.T) {
	for _, network := range []linktest.Network{{RTT: 10 * time.Millisecond, Rate: 50e6}, {RTT: 100 * time.Microsecond, Rate: 50e6}} {
		simulate(t, fmt.Sprint(network), func(t *testing.T) {
			p := connectPaced(t, network)
			download(p.near, Bulk)
			time.Sleep(200 * time.Millisecond)
			assert.True(t, p.far.Load().Fast)
		})
	}
}
