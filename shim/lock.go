package shim

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// turnGrace is how long a change keeps its turn while it waits for a disk. An ordinary exec or stat ends
// well within it, so that, as in tmux, nothing comes between the commands of one call.
const turnGrace = 200 * time.Millisecond

// modelLock orders the users of a model. A read needs the mutex alone. A change needs the turn too,
// and may keep it while the mutex is released; see script.ask.
type modelLock struct {
	sync.Mutex
	// turn is full while a change is under way. Nobody waits for it with the mutex held.
	turn chan struct{}
	// stalled counts the blocks that have outlasted turnGrace and not yet returned.
	stalled atomic.Int32
}

func newModelLock() *modelLock { return &modelLock{turn: make(chan struct{}, 1)} }

// without calls block with the mutex released, and takes it again even after a panic.
func (l *modelLock) without(block func()) {
	l.Unlock()
	defer l.Lock()
	block()
}

// takeTurnLocked reports whether it got the turn before ctx ended.
func (l *modelLock) takeTurnLocked(ctx context.Context) (taken bool) {
	select {
	case l.turn <- struct{}{}:
		return true
	default:
	}
	l.without(func() {
		select {
		case l.turn <- struct{}{}:
			taken = true
		case <-ctx.Done():
		}
	})
	return taken
}

func (l *modelLock) releaseTurn() { <-l.turn }

// yielding is without for the holder of the turn, which others may use meanwhile. It has the turn again on return.
func (l *modelLock) yielding(block func()) {
	l.releaseTurn()
	l.without(func() {
		defer func() { l.turn <- struct{}{} }()
		block()
	})
}

// withoutTurn is without for the holder of the turn, which it has again on return. The turn is released
// after turnGrace, or at once if another block has stalled, so that a slow disk delays others only once.
func (l *modelLock) withoutTurn(block, released func()) {
	grace := turnGrace
	if l.stalled.Load() > 0 {
		grace = 0
	}
	done := make(chan struct{})
	timer := time.AfterFunc(grace, func() {
		l.stalled.Add(1)
		l.releaseTurn()
		released()
		close(done)
	})
	l.without(func() {
		defer func() {
			if !timer.Stop() {
				<-done
				l.stalled.Add(-1)
				l.turn <- struct{}{}
			}
		}()
		block()
	})
}
