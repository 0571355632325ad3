package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// A dial that hangs for overlapAfter gets company, up to maxDials; then the oldest makes way.
	overlapAfter = 5 * time.Second
	maxDials     = 3
	// keyPause keeps a held key from starting a dial with each repeat.
	keyPause = time.Second
	// firstAnswer leaves a login profile time to run before a new workspace starts.
	firstAnswer = 30 * time.Second
	// headlessPatience is longer than a host keeps a headless process for its proxy.
	headlessPatience = time.Minute
)

// connect keeps a link up until the proxy ends.
func (p *proxy) connect() {
	stream, err := p.dialer.Dial(p.ctx)
	for backoff := firstBackoff; err == nil; {
		greeted, welcomed, cause := p.serve(stream)
		if p.ctx.Err() != nil {
			return
		}
		if end, final := p.judge(greeted, cause); final {
			p.finish(end)
			return
		}
		if welcomed && !errors.Is(cause, wire.ErrProtocol) {
			backoff = firstBackoff
		}
		stream, err = p.redial(&backoff)
	}
	if isClosed(p.welcomed) && p.pipes == nil && p.ctx.Err() == nil {
		p.warn(fault.New("", "%[1]s is still running; `tethermux attach %[1]s` returns to it", p.Folder.Name))
	}
	p.finish(ending{status: statusUnreachable, err: err, reason: "cannot reconnect"})
}

// judge says how the proxy ends, unless another link is worth trying.
func (p *proxy) judge(g greeting, cause error) (end ending, final bool) {
	name, host := p.Folder.Name, p.Target.Host()
	_, isRefusal := errors.AsType[refusal](cause)
	switch {
	case refusedAs(cause, wire.ReasonElsewhere):
		return p.displaced(), true
	case refusedAs(cause, wire.ReasonRunning) && p.Detach && !p.Exclusive:
		p.save(func(w *state.Workspace) { w.SetTarget(p.Target) })
		return ending{words: fmt.Sprintf("%[1]s is running already; `tethermux attach %[1]s` shows it", name)}, true
	case refusedAs(cause, wire.ReasonRunning):
		p.save(func(w *state.Workspace) { w.SetTarget(p.Target) })
		hint := fmt.Sprintf("run `tethermux attach %s`, or start another workspace with --name", name)
		return ending{status: 1, err: fault.New(hint, "%s is running already, so nothing was started", name)}, true
	case refusedAs(cause, wire.ReasonGone):
		p.save((*state.Workspace).End)
		if g.ended != nil {
			return ending{status: *g.ended, over: true, words: endedAway(name, *g.ended)}, true
		}
		return ending{status: 1, over: true, err: fault.New(fmt.Sprintf("start it again; `tethermux audit %s` has its record", name),
			"%s is gone from %s: its daemon no longer runs, as after a reboot or a kill", name, host)}, true
	case isRefusal, fault.Hint(cause) != "", errors.Is(cause, wire.ErrProtocol) && !isClosed(p.welcomed):
		return ending{status: 1, err: p.about(cause), reason: cause.Error()}, true
	case !isClosed(p.welcomed):
		return ending{status: statusUnreachable, err: p.unknown(cause, "the workspace may have started")}, true
	}
	return ending{}, false
}

func (p *proxy) displaced() ending {
	end := ending{reason: "attached elsewhere", words: p.Folder.Name + " is attached elsewhere"}
	if p.pipes != nil {
		end.status = 1
	}
	return end
}

func endedAway(name string, status int) string {
	return fmt.Sprintf("%[1]s ended while detached, with status %[2]d; `tethermux audit %[1]s` has its record", name, status)
}

// unknown reports a link that broke while an answer was due.
func (p *proxy) unknown(cause error, maybe string) error {
	check := "tethermux ls " + p.Target.Host()
	if p.Target.Kind == transport.Via {
		check = "tethermux ls --via CMD"
	}
	return fault.New("run `"+check+"` before trying again", "%s: %s; outcome unknown: %s", p.Target.Host(), why(cause), maybe)
}

// why says in a few words how a link ended.
func why(cause error) string {
	if cause == nil || errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, os.ErrClosed) {
		return "the connection closed"
	}
	return fault.Text(cause.Error())
}

// dropped notes that the current link is gone.
func (p *proxy) dropped(l *hostLink, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(l.gone)
	if p.end != nil {
		return // settle closes it
	}
	l.Conn.Fail(cause)
	p.link = nil
	clear(p.views)
	for _, place := range p.places() {
		place.seat.Unwatch()
	}
	if _, final := errors.AsType[refusal](cause); !final {
		p.keeper.note(audit.Drop, relay.NoSurface, why(cause))
		p.saveLocked(false)
		p.outage(why(cause))
	}
}

type dialed struct {
	stream io.ReadWriteCloser
	err    error
}

// redial tries until it has a stream, or trying again is of no use.
func (p *proxy) redial(backoff *time.Duration) (io.ReadWriteCloser, error) {
	results := make(chan dialed)
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	var running []context.CancelFunc
	dial := func() {
		attempt, stop := context.WithCancel(ctx)
		if running = append(running, stop); len(running) > maxDials {
			running[0]()
			running = running[1:]
		}
		p.workers.Go(func() { p.attempt(attempt, results) })
	}
	pause := func() time.Duration {
		wait := *backoff/2 + rand.N(*backoff/2)
		*backoff = min(*backoff*2, maxBackoff)
		return wait
	}
	next, clock := time.NewTimer(pause()), time.NewTicker(time.Second)
	defer next.Stop()
	defer clock.Stop()
	var started time.Time
	for since, tick := time.Now(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-results:
			if result.err == nil || transport.Permanent(result.err) {
				return result.stream, result.err
			}
			p.Debug.Debug().Err(result.err).Msg("dial")
			p.mu.Lock()
			p.outage(why(result.err))
			p.mu.Unlock()
			next.Reset(pause())
		case <-p.retry:
			next.Reset(keyPause - time.Since(started))
		case now := <-clock.C:
			if slept(tick, now) > 0 {
				next.Reset(0)
			}
			if tick = now; p.pipes != nil && time.Since(since) > headlessPatience {
				return nil, p.unknown(wire.ErrSilent, "the host stops a headless claude that is left alone")
			}
		case <-next.C:
			// A dial that waits for the user, or is sending the host binary, is not hanging.
			if !p.dialIsBusy() {
				started = time.Now()
				dial()
			}
			next.Reset(max(overlapAfter, *backoff))
		}
	}
}

// attempt dials once. What comes after ctx has ended is thrown away.
func (p *proxy) attempt(ctx context.Context, results chan<- dialed) {
	stream, err := p.dialer.Dial(ctx)
	if ctx.Err() == nil {
		select {
		case results <- dialed{stream, err}:
			return
		case <-ctx.Done():
		}
	}
	if err == nil {
		stream.Close()
	}
}

// slept is how long the machine was suspended between two readings of the clock, if that is notable.
func slept(before, now time.Time) time.Duration {
	if gap := now.Round(0).Sub(before.Round(0)) - now.Sub(before); gap > time.Second {
		return gap
	}
	return 0
}

// hurry asks for a dial at once.
func (p *proxy) hurry() {
	select {
	case p.retry <- struct{}{}:
	default:
	}
}
