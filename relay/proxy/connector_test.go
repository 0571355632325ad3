package proxy

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/near/transport"
)

// pushDialer reaches a host whose second factor goes unanswered for a minute.
type pushDialer struct {
	dials    atomic.Int32
	answered atomic.Pointer[time.Time]
}

func (d *pushDialer) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	d.dials.Add(1)
	d.answered.Store(new(time.Now()))
	defer d.answered.Store(nil)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(time.Minute + time.Second):
		return nil, transport.ErrNeedsPerson
	}
}

func (d *pushDialer) LoginAge() time.Duration {
	if answered := d.answered.Load(); answered != nil {
		return time.Since(*answered) + 1
	}
	return 0
}

func (*pushDialer) Route() transport.Route { return transport.Route{} }
func (*pushDialer) dialFailed(error)       {}
func (*pushDialer) askForKey(error) bool   { return true }
func (*pushDialer) dialIsBusy() bool       { return false }

func TestALoginThatNeedsAPersonIsRepeatedOnlyForAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(pushDialer)
		c := &connector{dialer: d, progress: d, retry: make(chan struct{}, 1)}
		go func() { _, _ = c.redial(t.Context()) }()
		dialsAfter := func(wait time.Duration) int {
			time.Sleep(wait)
			synctest.Wait()
			return int(d.dials.Load())
		}
		assert.Equal(t, 1, dialsAfter(time.Hour))
		c.retryNow()
		assert.Equal(t, 2, dialsAfter(time.Second))
		c.retryNow()
		assert.Equal(t, 2, dialsAfter(replaceAfter), "a key cancelled a login that could still be approved")
		c.retryNow()
		assert.Equal(t, 3, dialsAfter(2*keyPause))
		assert.Equal(t, 3, dialsAfter(time.Hour))
	})
}
