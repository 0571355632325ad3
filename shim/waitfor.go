package shim

import (
	"errors"
	"fmt"
	"slices"
)

// channel is a name that wait-for waits on or locks.
type channel struct {
	// signalled keeps a signal that came before anyone waited.
	signalled, locked bool
	waiters, lockers  []chan struct{}
}

func waitFor(c *call) error {
	name := c.args[0]
	ch := c.channels[name]
	if ch == nil {
		ch = &channel{}
		c.channels[name] = ch
	}
	defer func() {
		if c.channels[name] == ch && !ch.signalled && !ch.locked && len(ch.waiters) == 0 {
			delete(c.channels, name)
		}
	}()
	switch {
	case c.has('S'):
		ch.signal()
		return nil
	case c.has('L'):
		return c.lock(ch)
	case c.has('U') && !ch.locked:
		return fmt.Errorf("channel %s not locked", name)
	case c.has('U'):
		ch.unlock()
		return nil
	case c.inv.Stdout == nil:
		return errors.New("not able to wait")
	case ch.signalled:
		ch.signalled = false
		return nil
	}
	_, err := c.queueUp(&ch.waiters)
	return err
}

func (ch *channel) signal() {
	ch.signalled = len(ch.waiters) == 0
	for _, waiter := range ch.waiters {
		close(waiter)
	}
	ch.waiters = nil
}

func (ch *channel) unlock() {
	if ch.locked = len(ch.lockers) > 0; ch.locked {
		close(ch.lockers[0])
		ch.lockers = ch.lockers[1:]
	}
}

func (c *call) lock(ch *channel) error {
	switch {
	case c.inv.Stdout == nil:
		return errors.New("not able to lock")
	case !ch.locked:
		ch.locked = true
		return nil
	}
	woken, err := c.queueUp(&ch.lockers)
	if woken && err != nil {
		ch.unlock() // the lock was passed to a client that had gone
	}
	return err
}

// queueUp waits in a queue until it is woken or its client has gone, or both.
func (c *call) queueUp(queue *[]chan struct{}) (woken bool, err error) {
	wake := make(chan struct{})
	*queue = append(*queue, wake)
	err = c.await(func() {
		select {
		case <-wake:
		case <-c.ctx.Done():
		}
	})
	woken = !slices.Contains(*queue, wake)
	*queue = except(*queue, wake)
	return woken, err
}
