package proxy

import (
	"context"
	"fmt"
	"slices"

	"tethermux/internal/near/forward"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func (p *Proxy) newForwards() *forward.Set {
	return forward.NewSet(p.ctx, forward.Options{
		Workspace: p.Folder.Name, Conn: p.connector.conn, Record: p.gate.RecordUser,
		Permitted: func() bool { return p.permits(relay.MethodForward) },
	})
}

// ports carries out the user's wishes for forwards, and keeps them in the stored state.
type ports struct{ proxy *Proxy }

// start starts those of -L, of earlier attaches and of the ssh config. One that fails is a warning.
func (o ports) start(fromConfig []string) {
	p := o.proxy
	start := func(f wire.Forward, source string) {
		if err := p.forwards.Start(f, source); err != nil && p.ctx.Err() == nil {
			p.notifier.warnError(err)
		}
	}
	for _, f := range p.Forwards {
		start(f, "-L")
	}
	o.restore()
	for _, text := range fromConfig {
		f, err := forward.Parse(text)
		if err != nil {
			p.notifier.warn(fmt.Sprintf("a LocalForward is skipped: %v", err))
			continue
		}
		start(f, "LocalForward")
	}
}

// restore starts the stored forwards, but for those whose port -L has taken. The user may
// have forgotten them, so they are announced.
func (o ports) restore() {
	p := o.proxy
	stored := p.Folder.LoadOrEmpty()
	for _, f := range stored.ReturningForwards() {
		if slices.ContainsFunc(p.Forwards, func(given wire.Forward) bool { return given.Near.Port == f.Near.Port }) {
			continue
		}
		err := p.forwards.Start(f, "from the last attach")
		switch {
		case err == nil:
			p.notifier.announce(fmt.Sprintf("forwarding %s again; `tethermux forward %s %d --stop` ends that", f, p.Folder.Name, f.Near.Port))
		case p.ctx.Err() == nil:
			p.notifier.warnError(err)
		}
	}
}

func (o ports) change(s *link.Stream, order wire.ForwardOrder) (result wire.Ports, err error) {
	p := o.proxy
	switch {
	case order.Stop:
		result.Forwards, err = o.stop(order.Forward)
	case order.Forward == wire.Forward{}:
		result = o.list(s.Context())
	case p.connector.session.Load() == nil:
		err = wire.NoLink
	default:
		result.Forwards = []wire.Forward{order.Forward}
		err = p.forwards.Start(order.Forward, "tethermux forward")
		if err == nil {
			p.store.update(func(w *state.Workspace) { w.AddForwards(order.Forward) })
		}
	}
	return result, err
}

// stop also forgets a stored forward that could not start.
func (o ports) stop(wanted wire.Forward) (stopped []wire.Forward, err error) {
	p := o.proxy
	all := p.forwards.List()
	stored := p.Folder.LoadOrEmpty()
	for _, f := range stored.ReturningForwards() {
		if !slices.ContainsFunc(all, func(running wire.Forward) bool { return running.Near.Port == f.Near.Port }) {
			all = append(all, f)
		}
	}
	stopped = forward.Matching(all, wanted)
	p.store.update(func(w *state.Workspace) { w.RemoveForwards(stopped...) })
	if err := p.forwards.Stop(stopped); err != nil {
		return nil, fault.New("make room for the audit log", "the forward has stopped, but that is not on record: %w", err)
	}
	return stopped, nil
}

func (o ports) list(ctx context.Context) wire.Ports {
	p := o.proxy
	listeners, err := p.forwards.Listeners(ctx)
	if err != nil {
		return wire.Ports{Forwards: p.forwards.List(), Error: err.Error()}
	}
	return wire.Ports{Forwards: p.forwards.List(), Listeners: listeners}
}
