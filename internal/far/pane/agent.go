package pane

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
)

const (
	// enterDelay lets a program read text apart from its Enter. Agents take both in one read for a paste.
	enterDelay = 50 * time.Millisecond

	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
)

// ErrEnded means that the pane's process has ended, or the pane has closed.
var ErrEnded = errors.New("the pane has ended")

// BlockedError means that text was not typed, because its Enter would have answered a dialog.
type BlockedError struct {
	Status agentstate.Status
	// Partly is set if the dialog came between the text and its Enter.
	Partly bool
}

func (e BlockedError) Error() string {
	if e.Partly {
		return "the pane became blocked after the text was typed, so Enter was not"
	}
	return "the pane is blocked"
}

// publishAgentLocked passes on each change of state since the last call.
func (t *Terminal) publishAgentLocked() {
	for _, status := range t.screen.Agent().TakeChanges() {
		if t.run != nil && t.run.pty != nil {
			t.run.pty.input.holdTyped(t.screen.Agent().TakesKeysAt())
		}
		for _, w := range t.waiters {
			w.offer(status)
		}
		t.events.Agent(wire.Pane{ID: t.id, Name: t.name, Agent: status})
	}
}

// noteInput tells the agent's state of input, and returns the run that gets that.
func (t *Terminal) noteInput(input []byte, from source) *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchControlKeysLocked(input, from)
	// A terminal also sends sequences by itself, as for focus and the mouse.
	if len(input) > 0 && (from == typed || input[0] != '\x1b') {
		t.screen.Agent().Input()
		if from == pressed {
			t.screen.Agent().Seen()
		}
		t.publishAgentLocked()
	}
	return t.run
}

// CanSend returns why Send would refuse now, or nil.
func (t *Terminal) CanSend(force bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.canSendLocked(force)
}

func (t *Terminal) canSendLocked(force bool) error {
	switch status := t.screen.Agent().Status(); {
	case t.endedLocked():
		return ErrEnded
	case t.run == nil || t.run.pty == nil:
		return errNoInput
	case status.State == agentstate.Blocked && !force:
		return BlockedError{Status: status}
	}
	return nil
}

func (t *Terminal) endedLocked() bool { return t.closed || t.run != nil && t.run.exited }

// Send types an order's text, as a paste if the program has asked for those, and then its Enter.
// It returns the state as the last of that was typed, and from then on offers every change to w, which may be nil.
func (t *Terminal) Send(order wire.Order, w *Waiter) (agentstate.Status, error) {
	t.sending.Lock()
	defer t.sending.Unlock()
	if !order.Enter {
		return t.sendPart(order.Text, true, order.Force, w)
	}
	if order.Text != "" {
		_, err := t.sendPart(order.Text, true, order.Force, nil)
		if err != nil {
			return agentstate.Status{}, err
		}
		time.Sleep(enterDelay)
	}
	status, err := t.sendPart("\r", false, order.Force, w)
	if blocked, ok := errors.AsType[BlockedError](err); ok {
		blocked.Partly = order.Text != ""
		err = blocked
	}
	return status, err
}

func (t *Terminal) sendPart(text string, paste, force bool, w *Waiter) (agentstate.Status, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.canSendLocked(force)
	if err != nil {
		return agentstate.Status{}, err
	}
	if paste && t.screen.Modes().BracketedPaste {
		text = pasteStart + strings.ReplaceAll(text, pasteEnd, "␛"+pasteEnd[1:]) + pasteEnd
	}
	t.screen.Agent().Input()
	t.publishAgentLocked()
	status := t.screen.Agent().Status()
	if w != nil {
		w.from = status.Change + 1
		t.waiters = append(t.waiters, w)
	}
	return status, t.run.pty.input.write([]byte(text), typed, nil)
}

// Waiter waits for one of some states.
type Waiter struct {
	until []agentstate.State
	from  uint64
	met   chan agentstate.Status
	ended chan struct{}
}

// NewWaiter returns a waiter for the states of an order.
func NewWaiter(order wire.Order) *Waiter {
	return &Waiter{until: order.Until, from: order.From, met: make(chan agentstate.Status, 1), ended: make(chan struct{})}
}

// Accepts reports whether a status meets the wait. What only an exit status says does not.
func (w *Waiter) Accepts(status agentstate.Status) bool {
	return !status.Exited && status.Change >= w.from && slices.Contains(w.until, status.State.Known())
}

func (w *Waiter) offer(status agentstate.Status) {
	if w.Accepts(status) {
		w.meet(status)
	}
}

func (w *Waiter) meet(status agentstate.Status) {
	select {
	case w.met <- status:
	default: // the first one counts
	}
}

// endWaitersLocked follows the last change and the last output of a pane.
func (t *Terminal) endWaitersLocked() {
	for _, w := range t.waiters {
		close(w.ended)
	}
	t.waiters = nil
}

// Offer gives w the present state, and every later change.
func (t *Terminal) Offer(w *Waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w.offer(t.screen.Agent().Status())
	t.waiters = append(t.waiters, w)
	if t.endedLocked() {
		t.endWaitersLocked()
	}
}

// Await returns the state that met w, which Send or Offer has been given. With a pattern, text of the
// pane that matches it meets w too. It fails with ErrEnded if the pane ends first.
func (t *Terminal) Await(ctx context.Context, w *Waiter, pattern *regexp.Regexp) (agentstate.Status, error) {
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.waiters = slices.DeleteFunc(t.waiters, func(other *Waiter) bool { return other == w })
	}()
	finishSearch := func() {}
	if pattern != nil {
		finishSearch = t.search(pattern, w)
	}
	var err error
	select {
	case status := <-w.met:
		w.meet(status)
	case <-w.ended:
		err = ErrEnded
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	finishSearch()
	select {
	case status := <-w.met:
		return status, nil
	default:
		return agentstate.Status{}, err
	}
}

// Viewed reports whether any terminal or pipe shows the pane.
func (t *Terminal) Viewed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.views) > 0
}
