package daemon

// worker is a goroutine that stays from one call to the next. A new one has to copy its stack
// three times to reach the depth of the tmux interpreter, which is a sixth of the daemon's part in a call.
type worker chan func()

// work returns when ended is closed.
func (w worker) work(ended <-chan struct{}) {
	for {
		select {
		case job := <-w:
			job()
		case <-ended:
			return
		}
	}
}

// run returns when job has. It runs job itself if the worker is busy.
func (w worker) run(job func()) {
	done := make(chan struct{})
	select {
	case w <- func() { defer close(done); job() }:
		<-done
	default:
		job()
	}
}
