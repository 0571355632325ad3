package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"tethermux/internal/near/control"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Kill dials a stored workspace to end a pane or, with NoSurface, all of it. With park, an order that
// cannot reach the host is kept for the next connection to the same daemon. The status is as for Run.
func Kill(o Options, id relay.SurfaceID, park bool) (int, error) {
	name := o.Folder.Name
	p, err := newProxy(o)
	if err != nil {
		return 1, err
	}
	defer p.notifier.printWarnings()
	defer p.cancel()
	go p.handleSignals(nil)
	stored, err := o.Folder.Load()
	if err != nil {
		return 1, err
	}
	order := wire.Kill{Daemon: stored.Daemon, Surface: id}
	status, err := p.deliver(order)
	if status != statusUnreachable || p.ctx.Err() != nil {
		return status, err
	}
	if !park || order.Daemon == "" {
		hint := fmt.Sprintf("`tethermux kill %s --when-reachable` keeps the order for the next connection", name)
		return status, fault.New(hint, "%w", err)
	}
	if err := o.Folder.Update(func(w *state.Workspace) {
		if !slices.Contains(w.Parked, order) {
			w.Parked = append(w.Parked, order)
		}
	}); err != nil {
		return 1, err
	}
	p.notifier.print(fmt.Sprintf("%s cannot be reached; the kill is parked, and is sent when this workspace is next reached", o.Target.Host()))
	return 0, nil
}

// deliver takes an order to the host on a link of its own, and collects the journal that it leaves.
func (p *Proxy) deliver(order wire.Kill) (status int, err error) {
	name := p.Folder.Name
	if order.Daemon == "" {
		order.Daemon, err = p.findDaemon()
		if err != nil {
			return statusUnreachable, err
		}
		if order.Daemon == "" {
			return 1, fault.New("`tethermux ls` lists the workspaces", "%s is not running", name)
		}
	}
	stream, err := p.connector.dialer.Dial(p.ctx)
	if err != nil {
		return statusUnreachable, err
	}
	conn := wire.NewConn(stream)
	defer conn.Close(closeTimeout)
	hello := p.hello(wire.IntentCollect)
	hello.Kills = append(slices.DeleteFunc(hello.Kills, func(k wire.Kill) bool { return k == order }), order)
	g, err := p.greet(conn, hello)
	unrecorded := p.gate.Close()
	if refusedAs(err, wire.ReasonUnreachable) {
		return statusUnreachable, p.withHost(err)
	}
	gone := refusedAs(err, wire.ReasonGone)
	if _, isRefusal := errors.AsType[refusal](err); len(g.answers) < len(hello.Kills) && !isRefusal {
		return statusUnreachable, p.outcomeUnknown(err, "the kill may have been carried out")
	} else if !gone && !refusedAs(err, wire.ReasonRunning) || len(g.answers) < len(hello.Kills) {
		return 1, p.withHost(fmt.Errorf("after the kill: %w", errors.Join(err, unrecorded)))
	}
	answer := g.answers[len(g.answers)-1]
	p.store.update(func(w *state.Workspace) {
		w.Panes = slices.DeleteFunc(w.Panes, func(pane wire.Pane) bool { return answer == "" && pane.ID == order.Surface })
		w.Quarantined = slices.DeleteFunc(w.Quarantined, func(id relay.SurfaceID) bool { return id == order.Surface })
		if w.Daemon == order.Daemon && (gone || answer == wire.KillVoid) {
			w.End()
		}
	})
	switch {
	case answer == wire.KillVoid && !gone:
		return 1, fault.New("run `tethermux attach "+name+"` to see it, or this command again to end it",
			"the %s that was known here has ended, and another of that name runs now; it was left alone", name)
	case answer == wire.KillVoid:
		p.notifier.print(name + " " + cmp.Or(g.loss, "had ended already"))
	case answer != "":
		return 1, fault.New("`tethermux ls` lists the panes", "%s", answer)
	}
	return 0, nil
}

// findDaemon asks the host which daemon has the workspace's name, if any.
func (p *Proxy) findDaemon() (string, error) {
	listing, err := control.List(p.ctx, p.connector.dialer.Dial)
	for _, status := range listing {
		if status.Name == p.Folder.Name {
			return status.Daemon, nil
		}
	}
	return "", err
}
