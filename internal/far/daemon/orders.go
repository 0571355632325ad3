package daemon

import (
	"errors"
	"fmt"
	"regexp"

	"tethermux/internal/far/pane"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// carryOutOrder does what `tethermux send`, `read`, `wait` or `shell` asks.
func (d *Daemon) carryOutOrder(call *caller, order wire.Order) error {
	var err error
	switch order.Op {
	case wire.OpSend:
		err = d.send(call, order)
	case wire.OpRead:
		err = d.read(call, order)
	case wire.OpWait:
		err = d.wait(call, order)
	case wire.OpShell:
		err = d.openShell(call, order.Pane)
	default:
		err = fault.New("start the workspace anew once its work is done", "the workspace is older than this command")
	}
	return d.explain(order.Pane, err)
}

func (d *Daemon) explain(id relay.SurfaceID, err error) error {
	read := fmt.Sprintf("`tethermux read %s %s`", d.name, id)
	if blocked, ok := errors.AsType[pane.BlockedError](err); ok {
		p := wire.Pane{Agent: blocked.Status}
		d.agents.prepare(&p)
		if p.Agent.Message != "" {
			err = fmt.Errorf("%w (%s)", err, p.Agent.Message)
		}
		return fault.New(read+" shows its question, which Enter would answer; --force types all the same", "%s: %w", id, err)
	}
	if !errors.Is(err, pane.ErrEnded) {
		return err
	}
	if p, _ := d.status().Find(id.String()); p.Agent.Exited {
		err = fmt.Errorf("%w with status %d", err, p.Status)
	}
	return fault.New(read+" shows its last screen", "%s: %w", id, err)
}

func (d *Daemon) send(call *caller, order wire.Order) error {
	t := d.panes.Get(order.Pane)
	if t == nil {
		return pane.ErrEnded
	}
	err := t.CanSend(order.Force) // so that a refused text is not on record as typed
	if err != nil {
		return err
	}
	request := relay.NewRequest("", d.workspace, order.Pane, relay.SendText{Text: order.Typed()})
	grant, err := d.Admit(shimapi.Origin{Caller: relay.NoSurface, User: call}, request)
	if err != nil {
		return err
	}
	var waiter *pane.Waiter
	if len(order.Until) > 0 {
		waiter = pane.NewWaiter(order)
	}
	status, err := t.Send(order, waiter)
	grant.Done(err)
	if err != nil {
		return err
	}
	_ = call.progress(wire.Progress{Pane: order.Pane, Agent: agentstate.Status{Change: status.Change}}) // if near is gone, the wait ends
	if waiter == nil {
		return nil
	}
	status, err = t.Await(call.gone, waiter, nil)
	return met(call, order, status, err)
}

func met(call *caller, order wire.Order, status agentstate.Status, err error) error {
	if err != nil {
		return err
	}
	return call.progress(wire.Progress{Pane: order.Pane, Agent: agentstate.Status{State: status.State, Change: status.Change}, Met: true})
}

func (d *Daemon) wait(call *caller, order wire.Order) error {
	var pattern *regexp.Regexp
	if order.Match != "" {
		var err error
		pattern, err = regexp.Compile(order.Match)
		if err != nil {
			return err
		}
	}
	waiter := pane.NewWaiter(order)
	if t := d.panes.Get(order.Pane); t != nil {
		t.Offer(waiter)
		status, err := t.Await(call.gone, waiter, pattern)
		return met(call, order, status, err)
	}
	// The pane may have met the wait just before it closed.
	closed, _ := d.status().Find(order.Pane.String())
	text, _ := d.lastScreen(order.Pane)
	if waiter.Accepts(closed.Agent) || pattern != nil && pattern.Match(text) {
		return met(call, order, closed.Agent, nil)
	}
	return pane.ErrEnded
}

func (d *Daemon) read(call *caller, order wire.Order) error {
	var text []byte
	if t := d.panes.Get(order.Pane); t != nil {
		text = t.Text(order.Lines, order.ANSI)
	} else if last, kept := d.lastScreen(order.Pane); kept {
		text = pane.LastLines(last, order.Lines)
	} else {
		return fmt.Errorf("%s has ended, and its last screen is no longer kept", order.Pane)
	}
	_, err := call.stream(wire.KindStdout).Write(text)
	return err
}

// openShell opens a login shell in the folder of a pane and beside it, or in a window of its own if there is no room.
func (d *Daemon) openShell(call *caller, beside relay.SurfaceID) error {
	if open, _ := d.admitter.held(); d.panes.Get(beside) == nil && len(open) > 0 {
		beside = open[0]
	}
	var launch relay.Launch
	if t := d.panes.Get(beside); t != nil {
		_, launch.Dir = t.Foreground()
	}
	from := shimapi.Origin{Caller: relay.NoSurface, User: call}
	split := relay.NewRequest("shell", d.workspace, beside, relay.Split{Launch: launch, Direction: relay.Down, Focus: true})
	reply := d.tmux.Call(call.gone, from, split)
	if !reply.OK {
		create := relay.NewRequest("shell-window", d.workspace, relay.NoSurface, relay.Create{Launch: launch, Focus: true})
		reply = d.tmux.Call(call.gone, from, create)
	}
	if !reply.OK {
		return reply.Error
	}
	return call.progress(wire.Progress{Pane: *reply.Result.Surface})
}

// lastScreen returns the text of a pane that has closed.
func (d *Daemon) lastScreen(id relay.SurfaceID) (text []byte, kept bool) {
	_, redactor := d.agents.settings()
	last, kept := d.lastScreens.get(id, redactor)
	return []byte(last.Text), kept
}
