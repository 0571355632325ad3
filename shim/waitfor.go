package shim

import (
	"errors"
	"fmt"
	"slices"
)

// waitChannels are the names that wait-for waits on or locks. One that is idle is not kept.
type waitChannels map[string]*channel

type channel struct {
	// signalled keeps a signal that came before anyone waited.
	signalled, locked bool
	waiters, lockers  []chan struct{}
}

// blocker returns once wake is closed, or with an error if its caller has gone.
type blocker func(wake <-chan struct{}) error

func (w waitChannels) use(name string, change func(*channel) error) error {
	ch := w[name]
	if ch == nil {
		ch = &channel{}
		w[name] = ch
	}
	err := change(ch)
	if w[name] == ch && !ch.signalled && !ch.locked && len(ch.waiters) == 0 {
		delete(w, name)
	}
	return err
}

func (ch *channel) signal() {
	ch.signalled = len(ch.waiters) == 0
	for _, waiter := range ch.waiters {
		close(waiter)
	}
	ch.waiters = nil
}

func (ch *channel) wait(block blocker) error {
	if ch.signalled {
		ch.signalled = false
		return nil
	}
	_, err := waitInQueue(&ch.waiters, block)
	return err
}

func (ch *channel) lock(block blocker) error {
	if !ch.locked {
		ch.locked = true
		return nil
	}
	woken, err := waitInQueue(&ch.lockers, block)
	if woken && err != nil {
		ch.unlock() // the lock was passed to a client that had gone
	}
	return err
}

func (ch *channel) unlock() {
	ch.locked = len(ch.lockers) > 0
	if ch.locked {
		close(ch.lockers[0])
		ch.lockers = ch.lockers[1:]
	}
}

// waitInQueue waits until it is woken or block fails, or both.
func waitInQueue(queue *[]chan struct{}, block blocker) (woken bool, err error) {
	wake := make(chan struct{})
	*queue = append(*queue, wake)
	err = block(wake)
	woken = !slices.Contains(*queue, wake)
	*queue = except(*queue, wake)
	return woken, err
}

func waitFor(c *call) error {
	return c.server.channels.use(c.args[0], func(ch *channel) error {
		switch {
		case c.has('S'):
			ch.signal()
		case c.has('L') && c.script.inv.Stdout == nil:
			return errors.New("not able to lock")
		case c.has('L'):
			return ch.lock(c.script.await)
		case c.has('U') && !ch.locked:
			return fmt.Errorf("channel %s not locked", c.args[0])
		case c.has('U'):
			ch.unlock()
		case c.script.inv.Stdout == nil:
			return errors.New("not able to wait")
		default:
			return ch.wait(c.script.await)
		}
		return nil
	})
}
