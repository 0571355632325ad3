package syncutil

import "time"

// Repeater runs a task again and again on a goroutine of its own.
type Repeater struct {
	kick, stop, stopped chan struct{}
}

// Repeat runs task after each Kick, and whenever it has not run for interval. A process that
// wakes regularly anyway kicks then. Interval must be a multiple of that period if the process is not to
// wake a second time: the runtime still wakes at the time that a timer had before it was reset.
func Repeat(interval time.Duration, task func()) *Repeater {
	return repeat(func() time.Duration { return interval }, task)
}

// RepeatAligned runs task after each Kick, and at the times that UntilAligned gives.
func RepeatAligned(interval time.Duration, task func()) *Repeater {
	return repeat(func() time.Duration { return UntilAligned(interval) }, task)
}

// UntilAligned returns how long it is until the clock next shows a multiple of interval.
// Tasks that wait so wake their process once between them.
func UntilAligned(interval time.Duration) time.Duration {
	now := time.Now()
	return now.Truncate(interval).Add(interval).Sub(now)
}

func repeat(pause func() time.Duration, task func()) *Repeater {
	r := &Repeater{kick: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(r.stopped)
		for timer := time.NewTimer(pause()); ; timer.Reset(pause()) {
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
