package gate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/audit"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

// DeskCall is a request that the policy allows, and that now waits for the user.
// It must end with Deny, or with Allow and then Finish.
type DeskCall struct {
	Page *planner.Page
	// Caller is the host's word for the pane that asked.
	Caller relay.SurfaceID

	feed *Feed
	// ctx ends when the caller leaves, and ended takes the answer.
	ctx     context.Context
	ended   chan *relay.Error
	request relay.Request
}

// Desk serves wire.OpenURL. Unless the policy denies the request, it is given to allowed, which must not wait,
// and returns why the user cannot be asked or nil. Desk returns the answer for the host.
func (f *Feed) Desk(ctx context.Context, e wire.Entry, allowed func(*DeskCall) *relay.Error) (*relay.Error, error) {
	c := &DeskCall{Caller: e.Caller, feed: f, ctx: ctx, ended: make(chan *relay.Error, 1), request: relay.Decode(e.Line)}
	if f.taken.Load() != nil { // A long journal must not hold the question up.
		f.Await(ctx, e.Number)
	}
	err := f.run(func() error {
		d := f.gate.decider
		inRate := d.rate.Take(time.Now(), d.policies.current().CallsPerSecond)
		page, denial := c.decide(!inRate)
		if denial == nil {
			c.Page = page
			denial = allowed(c)
		}
		if denial == nil {
			return nil
		}
		c.reply(denial)
		return d.records.eventually(c.record(denial), weight(e))
	})
	if err != nil {
		return nil, err
	}
	select {
	case failure := <-c.ended:
		return failure, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Context ends when the program that asked no longer waits, and the question with it.
func (c *DeskCall) Context() context.Context { return c.ctx }

func (c *DeskCall) decide(overRate bool) (*planner.Page, *relay.Error) {
	d := c.feed.gate.decider
	plan, denial := d.ledger.Decide(d.policies.current(), authz.Call{Request: c.request, Caller: c.Caller, OverRate: overRate, CanAsk: true}, 0)
	switch {
	case denial != nil:
		return nil, denial
	case plan.Page == nil:
		return nil, &relay.Error{Code: relay.CodeMethodDenied, Message: "only " + string(relay.MethodOpenURL) + " waits for the user"}
	case d.quarantined[c.Caller]:
		return nil, &relay.Error{Code: relay.CodeSurfaceDenied, Message: "the pane that asked is quarantined"}
	}
	return plan.Page, nil
}

func (c *DeskCall) record(denial *relay.Error) audit.Record {
	d := c.feed.gate.decider
	record := audit.Record{WorkspaceID: d.workspace, Origin: d.policies.origin(), Caller: c.Caller.String()}
	return decision(record, c.request, planner.Plan{}, denial, audit.ByProxy)
}

func (c *DeskCall) reply(failure *relay.Error) {
	syncutil.TrySend(c.ended, failure)
}

// Deny records a refusal, and tells the host.
func (c *DeskCall) Deny(denial *relay.Error) {
	g := c.feed.gate
	g.queue.add(0, func() { g.decider.record(c.record(denial)) })
	c.reply(denial)
}

// Allow reports whether the policy still allows the call, and that is in the log with the reason.
// If not, the call has ended.
func (c *DeskCall) Allow(reason string) bool {
	g := c.feed.gate
	err := g.recordAct(func() (audit.Record, error) {
		if _, denial := c.decide(false); denial != nil {
			return audit.Record{}, denial
		}
		record := c.record(nil)
		record.Detail = reason
		return record, nil
	})
	if err != nil {
		denial, _ := errors.AsType[*relay.Error](err)
		c.Deny(cmp.Or(denial, unrecorded(err)))
	}
	return err == nil
}

// Finish tells the host how an allowed call went, and records a failure. The host is told only
// of that which it may know; cause is for the log.
func (c *DeskCall) Finish(told string, cause error) {
	if cause == nil {
		c.reply(nil)
		return
	}
	c.feed.gate.Record(audit.Record{
		Event: audit.Outcome, What: audit.Failed, RequestID: c.request.ID, Method: c.request.Method, Caller: c.Caller.String(), Detail: cause.Error(),
	})
	c.reply(&relay.Error{Code: relay.CodeFailed, Message: told})
}
