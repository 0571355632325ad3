package pane

import (
	"context"
	"regexp"

	"tethermux/internal/far/agents"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
)

// This file passes a wire.Order on to package agents.

// ErrEnded is agents.ErrEnded.
var ErrEnded = agents.ErrEnded

// BlockedError is agents.BlockedError.
type BlockedError = agents.BlockedError

// CanSend returns why Send would refuse now, or nil.
func (t *Terminal) CanSend(force bool) error { return t.agent.CanSend(force) }

// Send types an order's text. w, which may be nil, is then met only by a later change.
func (t *Terminal) Send(order wire.Order, w *Waiter) (agentstate.Status, error) {
	from, err := t.agent.Send(t.life, agents.Text{Text: order.Text, Enter: order.Enter, Force: order.Force, Caller: "user"})
	if w != nil {
		w.wait.From = from
	}
	return agentstate.Status{Change: from - 1}, err
}

// Waiter waits for one of some states.
type Waiter struct{ wait agents.Wait }

// NewWaiter returns a waiter for the states of an order.
func NewWaiter(order wire.Order) *Waiter {
	return &Waiter{agents.Wait{Until: order.Until, From: order.From}}
}

// Accepts reports whether a status meets the wait.
func (w *Waiter) Accepts(status agentstate.Status) bool {
	return status.Change >= w.wait.From && status.Meets(w.wait.Until)
}

// Offer has nothing to prepare, since Await also looks at the changes that have passed.
func (t *Terminal) Offer(*Waiter) {}

// Await returns the state that met w, or that the pane had when its text matched the pattern.
func (t *Terminal) Await(ctx context.Context, w *Waiter, pattern *regexp.Regexp) (agentstate.Status, error) {
	w.wait.Match = pattern
	met, err := t.agent.Wait(ctx, w.wait)
	return met.Status, err
}
