package bridge

import (
	"bytes"
	"time"

	"tethermux/internal/near/predict"
	"tethermux/internal/shared/vt"
)

const (
	// Echo is predicted above slowTrip, and then until the round trip falls below fastTrip.
	slowTrip = 50 * time.Millisecond
	fastTrip = 35 * time.Millisecond
)

// echo is a view's predicted echo. A view has one only once it has been typed into on a slow link.
type echo struct {
	predict.Predictor
	// paintingDue is set from asking for a painting until one starts.
	paintingDue bool
	expiry      *time.Timer
}

// recentRTT is the shorter of the last two round trips, so that one late answer does not make a link slow.
// It is zero until there are two.
func (l *Link) recentRTT() time.Duration {
	return time.Duration(min(l.lastTrips[0].Load(), l.lastTrips[1].Load()))
}

// prepareEcho has the pane painted again if input is the first to need a prediction, since nothing
// on near knows what a terminal shows. The terminal's reader waits for that, so no key is dropped meanwhile.
func (v *View) prepareEcho(input []byte) {
	if v.options.Repaint == nil {
		return
	}
	v.mu.Lock()
	needed := v.needsPaintingLocked(input)
	if needed {
		if v.echo == nil {
			v.echo = &echo{}
		}
		v.echo.paintingDue = true
	}
	coming := v.opening != ""
	v.mu.Unlock()
	if needed && !coming {
		v.options.Repaint()
	}
}

func (v *View) needsPaintingLocked(input []byte) bool {
	switch {
	case v.link == nil || v.link.recentRTT() <= slowTrip:
		return false
	case v.echo != nil && (v.echo.Started() || v.echo.paintingDue):
		return false
	case v.question != nil || v.bannered:
		return false // a painting would erase it
	}
	return v.terminal.HasKeyboard() && v.terminal.HasScreen() && predict.IsCharacter(input)
}

// startEchoLocked comes before the first bytes of a painting.
func (v *View) startEchoLocked() {
	if v.echo == nil || v.echo.Started() {
		return
	}
	v.echo.paintingDue = false
	if size := v.terminal.Size(); size.Cols > 0 && size.Rows > 0 {
		v.echo.Start(size.Cols, size.Rows)
	}
}

// predictLocked follows input that has been sent to the pane.
func (v *View) predictLocked(input []byte) {
	if v.echo == nil {
		return
	}
	v.writeGuessesLocked(v.echo.Typed(nil, input, time.Now(), max(v.link.recentRTT(), v.link.RTT())))
	v.armExpiryLocked()
}

// noteKernelEchoLocked looks at the pane's output before the filter, which drops the mark.
func (v *View) noteKernelEchoLocked(output []byte) {
	if v.echo != nil && bytes.IndexByte(output, vt.KernelEcho) >= 0 {
		v.writeGuessesLocked(v.echo.KernelEchoed(nil))
	}
}

// guessAroundLocked puts the predictor's bytes around those just added to the queue, and returns how many they are now.
func (v *View) guessAroundLocked(added int) int {
	if v.echo == nil || added == 0 {
		return added
	}
	had := len(v.queue) - added
	data := bytes.Clone(v.queue[had:])
	v.queue = v.echo.Output(v.queue[:had], data, time.Now())
	if v.link != nil && v.link.recentRTT() > 0 && v.link.recentRTT() < fastTrip {
		v.queue = v.echo.Stop(v.queue)
		v.dropEchoLocked()
	} else {
		v.armExpiryLocked()
	}
	return len(v.queue) - had
}

// withdrawGuessesLocked is for when no echo can come to confirm them.
func (v *View) withdrawGuessesLocked() {
	if v.echo != nil {
		v.writeGuessesLocked(v.echo.Withdraw(nil))
	}
}

// resizeEchoLocked leaves it to the painting that follows a resize to start the predictor again.
func (v *View) resizeEchoLocked() {
	if v.echo != nil {
		size := v.terminal.Size()
		v.writeGuessesLocked(v.echo.Resized(nil, size.Cols, size.Rows))
	}
}

// dropEchoLocked frees the predictor, which must have no guess on the terminal.
func (v *View) dropEchoLocked() {
	if v.echo != nil && v.echo.expiry != nil {
		v.echo.expiry.Stop()
	}
	v.echo = nil
}

func (v *View) armExpiryLocked() {
	deadline := v.echo.Deadline()
	switch {
	case deadline.IsZero() && v.echo.expiry == nil:
	case deadline.IsZero():
		v.echo.expiry.Stop()
	case v.echo.expiry == nil:
		v.echo.expiry = time.AfterFunc(time.Until(deadline), v.expireGuesses)
	default:
		v.echo.expiry.Reset(time.Until(deadline))
	}
}

func (v *View) expireGuesses() {
	defer v.reportPanic()
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.echo != nil {
		v.writeGuessesLocked(v.echo.Expire(nil, time.Now()))
		v.armExpiryLocked()
	}
}

// writeGuessesLocked writes the predictor's own bytes, which it must not take for output.
func (v *View) writeGuessesLocked(data []byte) {
	if len(data) > 0 {
		v.queue = append(v.queue, data...)
		v.flushQueueLocked(len(data))
	}
}
