package proxy

import (
	"errors"

	"tethermux/internal/near/state"
	"tethermux/internal/shared/wire"
)

// Collect fetches the journal and the last screens of a workspace that has ended. It leaves one that runs alone.
func Collect(o Options) error {
	p, err := newProxy(o)
	if err != nil {
		return err
	}
	defer p.notifier.printWarnings()
	defer p.cancel()
	stream, err := p.connector.dialer.Dial(p.ctx)
	if err != nil {
		return err
	}
	conn := wire.NewConn(stream)
	defer conn.Close(closeTimeout)
	g, err := p.greet(conn, p.hello(wire.IntentCollect))
	unrecorded := p.gate.Close()
	if !refusedAs(err, wire.ReasonGone) {
		return p.withHost(errors.Join(err, unrecorded))
	}
	p.store.update((*state.Workspace).End)
	if g.ended != nil {
		p.leadEnded(*g.ended, "")
	}
	if g.loss != "" {
		p.notifier.warn("the daemon of " + p.Folder.Name + " " + g.loss)
	}
	return unrecorded
}
