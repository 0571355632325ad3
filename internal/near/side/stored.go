package side

import (
	"context"
	"io"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/config"
	"tethermux/internal/near/control"
	"tethermux/internal/near/receipt"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/ledger"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Named returns a workspace that was opened from this machine. Its commands take the link of its proxy, if
// one runs, and otherwise a connection of their own, for which the console may be asked for a login.
func Named(name string, console transport.Console) (Workspace, error) {
	folder, err := state.For(name)
	if err != nil {
		return Workspace{}, err
	}
	stored, err := folder.Find()
	if err != nil {
		return Workspace{}, err
	}
	if stored.Daemon == "" {
		return Workspace{}, EndedError{fault.New("`tethermux status` shows those that are; one from another machine is known here after `tethermux ls DEST`",
			"no workspace named %s is running", name)}
	}
	dialer := transport.NewDialer(stored.Target, console)
	dial := func(ctx context.Context) (io.ReadWriteCloser, error) {
		stream, err := control.Side(name)
		if err == nil {
			return stream, nil
		}
		err = stored.Dialable(name)
		if err != nil {
			return nil, err
		}
		stream, err = dialer.Dial(ctx)
		if err == nil { // if the write fails, so does the first read
			_ = wire.WriteFrame(stream, wire.Message(wire.KindHello, 0, wire.Hello{Version: wire.Version, Intent: wire.IntentSide, Name: name}))
		}
		return stream, err
	}
	record := func(change Change) (string, error) {
		settings, err := config.Load(stored.Config, stored.Target.Account())
		if err != nil {
			return "", err
		}
		return Record(folder, &settings, change)
	}
	return Workspace{Name: name, Daemon: stored.Daemon, Dial: dial, Record: record}, nil
}

// Record writes a change to a workspace's audit log as the user's, and returns its receipt.
func Record(folder state.Folder, settings *config.Settings, change Change) (string, error) {
	stored, err := folder.Load()
	if err != nil {
		return "", err
	}
	request := change.Request
	pane := request.Surface
	if ledger.Opens(request.Method) {
		pane = change.Next
	}
	// The receipt comes first, so that no failure follows a record that says that the change was allowed.
	issued, err := receipt.In(folder.Path).Issue(stored.Daemon, request)
	if err != nil {
		return "", err
	}
	options := settings.Audit.Log
	if typed, ok := request.Params.(relay.SendText); ok && redact.IsLength(typed.Text) {
		options.MyText = false // the pane hides the text, which Argv has too
	}
	origin := audit.NewOrigin(stored.Target.Host(), stored.Account, settings.Policy)
	err = audit.AppendByUser(folder.Path, options, origin, audit.Record{
		WorkspaceID: stored.ID, RequestID: request.ID, Argv: change.Argv, Method: request.Method, SurfaceID: pane.String(), Params: request.Params,
	})
	if err != nil {
		return "", err
	}
	return issued, nil
}
