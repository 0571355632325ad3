package syncutil

import "time"

// Repeater runs a task again and again on a goroutine of its own.
type Repeater struct {
	kick, stop, stopped chan struct{}
}

// Repeat runs task after each Kick, and whenever it has not run for interval.
func Repeat(interval time.Duration, task func()) *Repeater {
	r := &Repeater{kick: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(r.stopped)
		for timer := time.NewTimer(interval); ; timer.Reset(interval) {
			select {
			case <-r.stop:
				return
			case <-r.kick:
			case <-timer.C:
			}
			task()
		}
	}()
	return r
}

// Kick does not block.
func (r *Repeater) Kick() { TrySend(r.kick, struct{}{}) }

// Stop waits for a run that is under way. It may be called once.
func (r *Repeater) Stop() {
	close(r.stop)
	<-r.stopped
}
