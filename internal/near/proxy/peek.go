package proxy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/control"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/receipt"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/wire"
)

// peekTimeout is how long `audit` waits for a host that is silent.
const peekTimeout = 5 * time.Second

// CatchUp puts what a detached workspace has done into its audit log. It never prompts, and changes nothing on the host:
// the next attach checks the same entries again, and only then acts on them. An error says why the log may be behind.
func CatchUp(ctx context.Context, o Options, stored state.Workspace) error {
	if status, err := control.Status(o.Folder.Name); err == nil {
		if !status.Attached {
			return errors.New("its proxy has no link to the host")
		}
		return nil
	}
	if known, err := audit.Summarize(o.Folder.Path, stored.Daemon); err != nil || known.Ended {
		return err
	}
	if stored.Masked {
		return errors.New("the way to its host holds a secret, so it was not stored")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.AfterFunc(peekTimeout, cancel)
	stream, err := transport.NewDialer(o.Target, nil).Dial(ctx)
	if !deadline.Stop() {
		err = fmt.Errorf("no answer from %s within %s", o.Target.Host(), peekTimeout)
	}
	if err != nil {
		return err
	}
	conn := wire.NewConn(stream)
	defer conn.Close(0)
	defer context.AfterFunc(ctx, func() { conn.Fail(ctx.Err()) })()
	status, err := peek(ctx, conn, o, stored)
	if err != nil {
		return err
	}
	known, err := audit.Summarize(o.Folder.Path, stored.Daemon)
	switch {
	case err != nil:
		return err
	case status.Attached:
		return errors.New("it is attached elsewhere, and its records go to that computer's log")
	case status.Daemon == stored.Daemon && status.Last > known.Highest:
		return fmt.Errorf("the host's entries %d to %d are not in its journal: they were lost, or collected elsewhere", known.Highest+1, status.Last)
	}
	return nil
}

// peek records the host's journals, and returns the status of the daemon that runs, if one does.
func peek(ctx context.Context, conn *wire.Conn, o Options, stored state.Workspace) (status wire.Status, err error) {
	near, err := nearSnapshot(o.Folder.Name)
	if err != nil {
		return status, err
	}
	g := gate.New(gate.Options{
		Name: o.Folder.Name, Dir: o.Folder.Path, Log: o.Settings.Audit.Log, Policy: o.Settings.Policy, Near: near,
		Receipts: receipt.In(o.Folder.Path).Keeping(),
		Host:     o.Target.Host(), Earlier: stored.Policies, Alone: true, Warn: func(text string) { fmt.Fprintln(o.Stderr, "tethermux:", text) },
	})
	defer func() { err = errors.Join(err, g.Close()) }()
	conn.Watch(peekTimeout)
	conn.Send(wire.Message(wire.KindHello, 0, wire.Hello{Version: wire.Version, Intent: wire.IntentPeek, Name: o.Folder.Name}))
	loss := ""
	for range maxJournals {
		f, err := conn.Recv()
		if err != nil {
			return status, errors.New(describeDrop(err))
		}
		switch f.Kind {
		case wire.KindRemains:
			var welcome wire.Welcome
			welcome, err = parseWelcome(f)
			if err == nil {
				_, err = g.Collect(ctx, conn, welcome)
			}
		case wire.KindLoss:
			loss = farText(string(f.Payload))
		case wire.KindRefusal:
			err = parseRefusal(f)
		case wire.KindStatus:
			status, err = wire.ParseFar[wire.Status](f, maxUpdate)
			if err == nil && status.Daemon != stored.Daemon {
				g.Vanished(stored.Daemon, stored.ID, loss)
			}
			return status, err
		}
		if err != nil {
			return status, err
		}
	}
	return status, wire.ErrProtocol
}

// maxJournals is far more than the daemons of one name leave.
const maxJournals = 256
