// Package syncutil has the ways to wait and to signal that the standard library lacks.
package syncutil

import (
	"sync"
	"time"
)

// WaitFor blocks, with c's lock held, until done is true or the time is up.
func WaitFor(c *sync.Cond, limit time.Duration, done func() bool) {
	expired := false
	timer := time.AfterFunc(limit, func() {
		c.L.Lock()
		defer c.L.Unlock()
		expired = true
		c.Broadcast()
	})
	defer timer.Stop()
	for !done() && !expired {
		c.Wait()
	}
}
