package proxy

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/bridge"
	"tethermux/internal/near/control"
	"tethermux/internal/near/gate"
	"tethermux/internal/shared/wire"
)

var errSlept = errors.New("this machine was asleep")

// link is one connection to the daemon. It is safe for concurrent use.
type link struct {
	bridge.Link
	// features is what the daemon listed. Ask features.Has before sending a frame that a released daemon would skip.
	features wire.Features
	mux      *wire.Mux
	feed     *gate.Feed
	started  time.Time
	// helloPolicy is the policy that the link brought, and rules are those that the daemon has now.
	helloPolicy  authz.Policy
	sendingRules sync.Mutex
	rules        wire.Rules
	// gone is closed when the link's reader has stopped.
	gone     chan struct{}
	caughtUp atomic.Bool

	streams atomic.Uint32
	// views and answers say where each stream's frames go. The reader takes no lock to look that up.
	views   streamMap[*bridge.View]
	answers streamMap[chan wire.Frame]
}

type streamMap[T any] struct{ sync.Map }

func (m *streamMap[T]) get(stream uint32) (T, bool) {
	stored, _ := m.Load(stream)
	value, ok := stored.(T)
	return value, ok
}

func newLink(conn *wire.Conn, features wire.Features) *link {
	return &link{Link: bridge.Link{Conn: conn, Resumes: features.Has(wire.FeatureResume)}, features: features, mux: wire.NewNearMux(conn, features), started: time.Now(), gone: make(chan struct{})}
}

// nextStream returns a number for a view or a question.
func (l *link) nextStream() uint32 { return wire.FirstView + l.streams.Add(1) }

// heartbeat pings until the link is gone.
func (l *link) heartbeat() {
	for last := time.Now(); ; {
		l.Conn.SendNumber(wire.KindPing, 0, uint64(time.Since(l.started)), nil)
		select {
		case <-l.gone:
			return
		case now := <-time.After(wire.Heartbeat):
			if slept(last, now) > wire.DeadAfter { // the daemon has given this link up
				l.Conn.Fail(errSlept)
			}
			last = now
		}
	}
}

func (l *link) handlePong(f wire.Frame) error {
	sent, _, err := f.Number()
	l.Confirm(l.started.Add(time.Duration(sent)))
	l.Measured(time.Since(l.started) - time.Duration(sent))
	return err
}

func (l *link) handleView(f wire.Frame) error {
	if view, ok := l.views.get(f.Stream); ok {
		return view.Handle(f)
	}
	return nil
}

func (l *link) handleAnswer(f wire.Frame) error {
	if answer, ok := l.answers.get(f.Stream); ok && len(f.Payload) <= maxUpdate {
		l.answers.Delete(f.Stream)
		answer <- wire.Frame{Kind: f.Kind, Payload: bytes.Clone(f.Payload)}
	}
	return nil
}

// ask sends the daemon a frame and waits for the answer on its stream.
// It fails with control.ErrNoLink on a nil link, and otherwise with control.ErrUnanswered.
func (l *link) ask(ctx context.Context, question wire.Frame, timeout time.Duration) (wire.Frame, error) {
	if l == nil {
		return wire.Frame{}, control.ErrNoLink
	}
	answer := make(chan wire.Frame, 1)
	question.Stream = l.nextStream()
	l.answers.Store(question.Stream, answer)
	defer l.answers.Delete(question.Stream)
	l.Conn.Send(question)
	select {
	case f := <-answer:
		return f, nil
	case <-l.gone:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	return wire.Frame{}, control.ErrUnanswered
}

// askStatus asks the daemon to describe the workspace. It fails as ask does.
func (l *link) askStatus(ctx context.Context, timeout time.Duration) (wire.Status, error) {
	answer, err := l.ask(ctx, wire.Frame{Kind: wire.KindStatus}, timeout)
	if err != nil {
		return wire.Status{}, err
	}
	return wire.ParseFar[wire.Status](answer, maxUpdate)
}
