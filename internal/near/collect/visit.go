package collect

import (
	"context"
	"errors"
	"fmt"

	"tethermux/internal/near/audit"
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
	options Options
	conn    *link.Conn
}

// startVisit dials the host. With alone, it never prompts, and the daemon does not learn of its gate.
func startVisit(ctx context.Context, o Options, alone bool) (*visit, error) {
	options, err := GateOptions(o.Folder, o.Target, o.Settings, o.Console.Notice)
	if err != nil {
		return nil, err
	}
	options.Alone = alone
	console := o.Console
	if alone {
		console = nil
	}
	conn, err := client.DialHost(ctx, transport.NewDialer(o.Target, console))
	if err != nil {
		return nil, err
	}
	o.Folder.Redactor = o.Settings.Audit.Log.Redactor
	return &visit{Collector: Collector{Folder: o.Folder, Gate: gate.New(options), Notice: o.Console.Notice}, options: o, conn: conn}, nil
}

func (v *visit) end() error {
	v.conn.Close(wire.CloseTimeout)
	return v.Gate.Close()
}

// Ended fetches the journal and the last screens of a workspace that has ended. It leaves one that runs alone.
func Ended(ctx context.Context, o Options) (err error) {
	v, err := startVisit(ctx, o, false)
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
	return SaveScreens(v.Folder, v.Folder.Redactor, found.Screens, false)
}

// CatchUp puts what a detached workspace has done into its audit log. It never prompts, and changes nothing on the host:
// the next attach checks the same entries again, and only then acts on them. An error says why the log may be behind.
func CatchUp(ctx context.Context, o Options, stored state.Workspace) error {
	if status, err := client.ProxyStatus(o.Folder.Name); err == nil {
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
	running, err := copyJournals(ctx, o)
	if err != nil || running == nil {
		return err
	}
	known, err := audit.Summarize(o.Folder.Path, stored.Daemon)
	switch {
	case err != nil:
		return err
	case running.Attached:
		return errors.New("it is attached elsewhere, and its records go to that computer's log")
	case running.Daemon == stored.Daemon && running.Last > known.Highest:
		return fmt.Errorf("the host's entries %d to %d are not in its journal: they were lost, or collected elsewhere", known.Highest+1, running.Last)
	}
	return nil
}

// copyJournals records the host's journals, and describes the daemon that runs, if one does.
func copyJournals(ctx context.Context, o Options) (running *wire.Status, err error) {
	dialing, cancel := context.WithTimeoutCause(ctx, wire.AnswerTimeout, fmt.Errorf("no answer within %s", wire.AnswerTimeout))
	defer cancel()
	v, err := startVisit(dialing, o, true)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, v.end()) }()
	v.conn.LimitSilence(wire.AnswerTimeout)
	found, err := v.Fetch(ctx, v.conn, wire.Collection{Name: o.Folder.Name, Copy: true})
	switch {
	case err != nil:
	case found.Running == nil:
		v.NoteVanished("", found.Loss)
	case !found.Running.Older:
		v.NoteVanished(found.Running.Daemon, found.Loss)
	}
	return found.Running, err
}
