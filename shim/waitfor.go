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

func (ch *channel) queue(locks bool) *[]chan struct{} {
	if locks {
		return &ch.lockers
	}
	return &ch.waiters
}

// wait returns once the channel has been signalled or, with locks, once the script has its lock.
func (ch *channel) wait(sc *script, name string, locks bool) error {
	switch {
	case locks && !ch.locked:
		ch.locked = true
		return nil
	case !locks && ch.signalled:
		ch.signalled = false
		return nil
	}
	wake := make(chan struct{})
	*ch.queue(locks) = append(*ch.queue(locks), wake)
	return ch.leave(locks, wake, sc.awaitChannel(name, locks, wake))
}

// leave takes a script out of its queue when its wait has ended with err, which it returns. One that has moved stays.
func (ch *channel) leave(locks bool, wake chan struct{}, err error) error {
	if errors.Is(err, errMoved) {
		return err
	}
	queue := ch.queue(locks)
	woken := !slices.Contains(*queue, wake)
	*queue = except(*queue, wake)
	if locks && woken && err != nil {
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

func waitFor(c *call) error {
	defer func() { c.script.unsaved = true }()
	return c.server.channels.use(c.args[0], func(ch *channel) error {
		switch {
		case c.has('S'):
			ch.signal()
		case c.has('L') && c.script.inv.Stdout == nil:
			return errors.New("not able to lock")
		case c.has('L'):
			return ch.wait(c.script, c.args[0], true)
		case c.has('U') && !ch.locked:
			return fmt.Errorf("channel %s not locked", c.args[0])
		case c.has('U'):
			ch.unlock()
		case c.script.inv.Stdout == nil:
			return errors.New("not able to wait")
		default:
			return ch.wait(c.script, c.args[0], false)
		}
		return nil
	})
}
