package view

import (
	"bytes"
	"sync"
	"time"

	"tethermux/internal/near/predict"
	"tethermux/internal/shared/vt"
	"tethermux/internal/shared/wire"
)

const (
	// Echo is predicted above slowTrip, and then until the round trip falls below fastTrip.
	slowTrip = 50 * time.Millisecond
	fastTrip = 35 * time.Millisecond
)

// echo draws what is typed before the host has echoed it. Its methods need lock held.
type echo struct {
	terminal    *Terminal
	out         *writer
	lock        sync.Locker
	reportPanic func()

	// predictor is nil until the view has been typed into on a slow link.
	predictor *predict.Predictor
	// paintingDue is set from asking for a painting until one starts.
	paintingDue bool
	expiry      *time.Timer
}

// needsPainting reports whether input is the first to need a prediction. Nothing on near knows what
// a terminal shows, so the predictor starts with a painting.
func (e *echo) needsPainting(input []byte, rtt time.Duration) bool {
	if rtt <= slowTrip || e.predictor != nil && (e.predictor.Started() || e.paintingDue) {
		return false
	}
	return e.terminal.HasKeyboard() && e.terminal.HasScreen() && predict.IsCharacter(input)
}

func (e *echo) awaitPainting() {
	if e.predictor == nil {
		e.predictor = &predict.Predictor{}
	}
	e.paintingDue = true
}

// beginPainting comes before the first bytes of a painting.
func (e *echo) beginPainting() {
	if e.predictor == nil || e.predictor.Started() {
		return
	}
	e.paintingDue = false
	if size := e.terminal.Size(); size.Cols > 0 && size.Rows > 0 {
		e.predictor.Start(size.Cols, size.Rows)
	}
}

// typed follows input that has been sent to the pane.
func (e *echo) typed(input []byte, rtt time.Duration) {
	if e.predictor != nil {
		e.out.write(e.predictor.Typed(nil, input, time.Now(), rtt))
		e.armExpiry()
	}
}

// noteKernelEcho looks at the pane's output before the filter, which drops the mark.
func (e *echo) noteKernelEcho(output []byte) {
	if e.predictor != nil && bytes.IndexByte(output, vt.KernelEcho) >= 0 {
		e.out.write(e.predictor.KernelEchoed(nil))
	}
}

// guessAround puts the predictor's bytes around those just added to the queue, and returns how many they are now.
func (e *echo) guessAround(added int, rtt time.Duration) int {
	if e.predictor == nil || added == 0 {
		return added
	}
	had := len(e.out.queue) - added
	data := bytes.Clone(e.out.queue[had:])
	e.out.queue = e.predictor.Output(e.out.queue[:had], data, time.Now())
	if rtt > 0 && rtt < fastTrip {
		e.out.queue = e.predictor.Stop(e.out.queue)
		e.drop()
	} else {
		e.armExpiry()
	}
	return len(e.out.queue) - had
}

// withdraw erases the guesses, for when no echo can come to confirm them.
func (e *echo) withdraw() {
	if e.predictor != nil {
		e.out.write(e.predictor.Withdraw(nil))
	}
}

// resized leaves it to the painting that follows a resize to start the predictor again.
func (e *echo) resized(size wire.Size) {
	if e.predictor != nil {
		e.out.write(e.predictor.Resized(nil, size.Cols, size.Rows))
	}
}

// drop frees the predictor, which must have no guess on the terminal.
func (e *echo) drop() {
	e.predictor = nil
	if e.expiry != nil {
		e.expiry.Stop()
	}
}

func (e *echo) armExpiry() {
	deadline := e.predictor.Deadline()
	switch {
	case deadline.IsZero() && e.expiry == nil:
	case deadline.IsZero():
		e.expiry.Stop()
	case e.expiry == nil:
		e.expiry = time.AfterFunc(time.Until(deadline), e.expire)
	default:
		e.expiry.Reset(time.Until(deadline))
	}
}

// expire runs on the timer's goroutine, and takes the lock itself.
func (e *echo) expire() {
	defer e.reportPanic()
	e.lock.Lock()
	defer e.lock.Unlock()
	if e.predictor != nil {
		e.out.write(e.predictor.Expire(nil, time.Now()))
		e.armExpiry()
	}
}
