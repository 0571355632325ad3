package bridge

import (
	"bytes"
	"time"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// sentInput is one frame of input that may not have reached the daemon.
type sentInput struct {
	data []byte
	// typed is on the wall clock, which goes on while the machine sleeps.
	typed time.Time
	link  *Link
	sent  time.Time
}

// inputLog keeps a view's input until the daemon has answered a later ping.
type inputLog struct {
	// terminal and end are as in wire.InputStart; end follows the last byte sent.
	terminal, end uint64
	frames        []sentInput
	size          int
}

// add notes input that has just been sent.
func (log *inputLog) add(data []byte, link *Link) {
	now := time.Now()
	log.frames = append(log.frames, sentInput{data: bytes.Clone(data), typed: now.Round(0), link: link, sent: now})
	log.size += len(data)
	log.end += uint64(len(data))
	log.dropConfirmed()
}

func (log *inputLog) dropConfirmed() {
	for len(log.frames) > 0 {
		first := log.frames[0]
		// Credit confirms too, since no more than the window is sent without it.
		if !first.link.hasConfirmed(first.sent) && log.size-len(first.data) < 2*wire.InputWindow {
			return
		}
		log.size -= len(first.data)
		log.frames[0] = sentInput{}
		log.frames = log.frames[1:]
	}
}

func (log *inputLog) clear() {
	log.frames = nil
	log.size = 0
}

// inDoubt reports whether input is unconfirmed on a link that is lost, or has been for longer than a ping takes.
func (log *inputLog) inDoubt() bool {
	log.dropConfirmed()
	return len(log.frames) > 0 && (log.frames[0].link.lost.Load() || time.Since(log.frames[0].sent) > 2*wire.Heartbeat)
}

// startInputLocked gives up the input that cannot be sent to this pane on this link, and says where the rest starts.
func (v *View) startInputLocked(link *Link, id relay.SurfaceID) wire.InputStart {
	log := &v.stream.input
	start := wire.InputStart{Terminal: log.terminal}
	inDoubt := log.inDoubt()
	switch {
	case id != v.pane || inDoubt && !link.Resumes:
		if inDoubt {
			go v.options.KeysLost(false)
		}
		log.clear()
	case inDoubt && v.terminal.HasKeyboard() && time.Since(log.frames[0].typed) > wire.ResumeTimeout:
		start.Skipped = true // the daemon knows whether they had arrived
		log.clear()
	}
	start.Offset = log.end - uint64(log.size)
	return start
}

// resend follows the opening of a stream. The daemon skips what it has had.
func (s *stream) resend() {
	if !s.link.Resumes {
		return
	}
	for i := range s.input.frames {
		f := &s.input.frames[i]
		s.link.Conn.Send(wire.Frame{Kind: wire.KindInput, Stream: s.id, Payload: f.data})
		s.inFlight += len(f.data)
		f.link, f.sent = s.link, time.Now()
	}
}

// InputInDoubt reports whether keys that were sent may not have arrived. It is for a view that is ending.
func (v *View) InputInDoubt() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.stream.input.inDoubt()
}

// Confirm notes that the daemon has read everything that was sent before a time.
func (l *Link) Confirm(sent time.Time) { l.confirmed.Store(&sent) }

func (l *Link) hasConfirmed(sent time.Time) bool {
	confirmed := l.confirmed.Load()
	return confirmed != nil && sent.Before(*confirmed)
}

// Lose marks a link that has failed. Call it before its views are unwatched.
func (l *Link) Lose() { l.lost.Store(true) }
