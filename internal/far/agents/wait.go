package agents

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

// Wait says what to wait for: one of some states, or a text.
type Wait struct {
	Until []agentstate.State
	// From is the first change of status that counts, even if that has passed. With 0 the present status does.
	From  uint64
	Match *regexp.Regexp
}

// Met is what ended a wait.
type Met struct {
	Pane   relay.SurfaceID
	Status agentstate.Status
}

type waiter struct {
	Wait
	// only is nil for whichever pane comes first.
	only *Pane
	// Each takes one value. The first counts.
	met    chan Met
	failed chan error
}

// Wait returns once the pane meets the wait. It fails with ErrEnded if the pane ends first.
func (p *Pane) Wait(ctx context.Context, wait Wait) (Met, error) { return p.set.wait(ctx, wait, p) }

// WaitForAny returns once any pane meets the wait.
func (s *Set) WaitForAny(ctx context.Context, wait Wait) (Met, error) { return s.wait(ctx, wait, nil) }

func (s *Set) wait(ctx context.Context, wait Wait, only *Pane) (Met, error) {
	w := &waiter{Wait: wait, only: only, met: make(chan Met, 1), failed: make(chan error, 1)}
	panes := s.addWaiter(w)
	defer s.removeWaiter(w)

	stop := make(chan struct{})
	var searches sync.WaitGroup
	if wait.Match != nil {
		for _, p := range panes {
			searches.Go(func() { p.search(w, stop) })
		}
	}
	var err error
	select {
	case met := <-w.met:
		syncutil.TrySend(w.met, met)
	case err = <-w.failed:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	close(stop)
	searches.Wait()
	select {
	case met := <-w.met:
		return met, nil
	default:
		return Met{}, err
	}
}

// addWaiter offers w what has happened so far, the most urgent first. It returns the panes that w is for.
func (s *Set) addWaiter(w *waiter) []*Pane {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiters = append(s.waiters, w)
	panes := []*Pane{w.only}
	if w.only == nil {
		panes = s.whereLocked(w.isFor)
	}
	var past []Met
	for _, p := range panes {
		past = append(past, Met{p.id, p.status})
		for _, status := range p.latest {
			if w.From > 0 {
				past = append(past, Met{p.id, status})
			}
		}
	}
	slices.SortStableFunc(past, func(a, b Met) int {
		if w.From > 0 {
			return cmp.Compare(a.Status.Change, b.Status.Change)
		}
		return a.Status.State.Rank() - b.Status.State.Rank()
	})
	for _, met := range past {
		w.offer(met)
	}
	switch {
	case w.only == nil:
	case w.only.ended:
		w.failed <- ErrEnded
	case w.only.quit != "" && w.From > 0:
		w.failed <- quitError(w.only.quit)
	}
	return panes
}

func (s *Set) removeWaiter(w *waiter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiters = slices.DeleteFunc(s.waiters, func(other *waiter) bool { return other == w })
}

func (w *waiter) isFor(p *Pane) bool { return w.only == p || w.only == nil }

func (w *waiter) offer(met Met) {
	// Of a teammate that asks and the lead that shows its dialog, the first is the one to name.
	isEcho := w.only == nil && met.Status.Relayed
	if met.Status.Change >= w.From && met.Status.Meets(w.Until) && !isEcho {
		syncutil.TrySend(w.met, met)
	}
}

func (s *Set) offerLocked(p *Pane) {
	for _, w := range s.waiters {
		if w.isFor(p) {
			w.offer(Met{p.id, p.status})
		}
	}
}

// failWaitersLocked ends the waits for a pane. One for a text outlasts an agent that has left a shell behind.
func (s *Set) failWaitersLocked(p *Pane, err error) {
	for _, w := range s.waiters {
		if w.only == p && (p.ended || w.Match == nil && !slices.Contains(w.Until, agentstate.Unknown)) {
			syncutil.TrySend(w.failed, err)
		}
	}
}

// search meets w if the pane's text matches before stop is closed.
func (p *Pane) search(w *waiter, stop <-chan struct{}) {
	found, finish := p.terminal.Search(func(text []byte, isPart bool) bool {
		p.set.mu.Lock()
		echoes, isAgent := p.input.echoes, p.sight.ownerIs != nil
		p.set.mu.Unlock()
		// An agent draws the echo of a prompt in pieces, in which it cannot be recognised.
		return (!isPart || !isAgent) && matches(w.Match, withoutEchoes(text, echoes, isPart))
	})
	select {
	case <-found:
	case <-stop:
	}
	finish()
	select {
	case <-found:
		syncutil.TrySend(w.met, Met{p.id, p.Status()})
	default:
	}
}

// AwaitPrompts waits until each prompt that has just opened is in its pane's status, but no longer than
// a dialog drops keys. A snapshot taken meanwhile would call an agent working that visibly asks.
func (s *Set) AwaitPrompts(ctx context.Context) {
	s.mu.Lock()
	opening := s.whereLocked(func(p *Pane) bool {
		return !p.ended && p.report.State == agentstate.Blocked && p.status.State != agentstate.Blocked
	})
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, agent.Claude.DeafFor+agent.BetweenLooks)
	defer cancel()
	for _, p := range opening {
		_, _ = p.Wait(ctx, Wait{Until: []agentstate.State{agentstate.Blocked}}) // The snapshot then says what is known.
	}
}
