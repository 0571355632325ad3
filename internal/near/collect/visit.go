package collect

import (
	"context"
	"errors"

	"tethermux/internal/near/client"
	"tethermux/internal/near/config"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Options name a workspace that no proxy on this machine is attached to.
type Options struct {
	Folder   state.Folder
	Target   transport.Target
	Settings config.Settings
	// Console shows notices, and asks for what a login needs.
	Console transport.Console
}

// visit is one connection to the workspace's host.
type visit struct {
	Collector
	conn *link.Conn
}

// newCollector returns one with a gate of its own. With alone, the daemon does not learn of that gate.
func newCollector(o Options, alone bool) (Collector, error) {
	options, err := GateOptions(o.Folder, o.Target, o.Settings, o.Console.Notice)
	if err != nil {
		return Collector{}, err
	}
	options.Alone = alone
	if given := options.Earlier.Given; len(given) > 0 { // A policy that is only saved is not in force.
		options.Policy = given[len(given)-1]
	}
	o.Folder.Redactor = o.Settings.Audit.Log.Redactor
	return Collector{Folder: o.Folder, Gate: gate.New(options), Notice: o.Console.Notice}, nil
}

func startVisit(ctx context.Context, o Options) (*visit, error) {
	conn, err := client.DialHost(ctx, transport.NewDialer(o.Target, o.Console))
	if err != nil {
		return nil, err
	}
	_ = client.DeliverConfig(ctx, conn, o.Folder) // The workspace has mostly ended, or is about to. If not, the next connection tries again.
	collector, err := newCollector(o, false)
	if err != nil {
		conn.Close(0)
		return nil, err
	}
	return &visit{Collector: collector, conn: conn}, nil
}

func (v *visit) end() error {
	v.conn.Close(wire.CloseTimeout)
	return v.Gate.Close()
}

// Ended fetches the journal and the last screens of a workspace that has ended. It leaves one that runs alone.
func Ended(ctx context.Context, o Options) (err error) {
	v, err := startVisit(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, v.end()) }()
	killed, err := v.DeliverParked(ctx, v.conn)
	var found Found
	if err == nil {
		found, err = v.Fetch(ctx, v.conn, wire.Collection{Name: o.Folder.Name})
	}
	if err == nil && found.Running != nil {
		err = fault.New("`tethermux attach "+o.Folder.Name+"` shows it", "another workspace named %s runs now", o.Folder.Name)
	}
	if err != nil {
		return client.WithHost(o.Target, err)
	}
	v.NoteVanished("", found.Loss)
	if found.Loss != "" {
		v.Notice("the daemon of " + o.Folder.Name + " " + found.Loss)
	}
	err = v.Folder.Update(func(w *state.Workspace) {
		w.End()
		if status := found.Ended(""); status != nil && *status == 0 {
			w.Lead = nil
		}
	})
	if err != nil || killed {
		return err
	}
	return SaveScreens(v.Folder, found.Screens, false)
}
