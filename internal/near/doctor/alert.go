package doctor

import (
	"context"
	"errors"

	"tethermux/internal/near/config"
	"tethermux/internal/near/notify"
	"tethermux/internal/near/viewer"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// sendAlert gives a test alert on this machine, by the route that a real one would take.
func sendAlert(ctx context.Context, o Options) wire.Check {
	const name = "alert"
	settings, _ := config.Load(o.ConfigFile, o.Target.Account()) // A bad file has its own line.
	event := alert.Test().Event("doctor", o.Target.Host(), nil)
	if argv := settings.Notify.Command; len(argv) > 0 {
		if err := alert.Run(ctx, argv, nil, event); err != nil {
			return failed(name, fault.New("correct command under [notify]", "%w", err))
		}
		return passed(name, "a test alert went to "+argv[0])
	}
	enclosing, _ := pick.Choose(ctx, pick.Options{}) // The viewer has its own line.
	if notifier, ok := enclosing.Backend.(viewer.Notifier); ok {
		if err := notifier.Notify(ctx, event); err != nil {
			return failed(name, err)
		}
		return passed(name, "a test alert went to the viewer")
	}
	terminal := notify.New(notify.Options{Clients: enclosing.Clients, Name: o.TerminalName, Pass: o.Pass})
	if shown := terminal.Show(ctx, event); !shown {
		return failed(name, errors.New("there is no terminal to show a test alert on"))
	}
	return passed(name, "a test alert went to your terminal, as a notification or a bell")
}

// sendHostAlert has the host give a test alert to the user's command there.
func sendHostAlert(ctx context.Context, conn *link.Conn, rules alert.Rules) wire.Check {
	const name = "alert"
	if len(rules.HostCommand) == 0 {
		return warned(name, "nothing alerts you while you are detached", "set host_command under [notify]")
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout+alert.CommandTimeout)
	defer cancel()
	if _, err := wire.TryAlert.Call(ctx, conn, rules); err != nil {
		return failed(name, fault.New("correct host_command under [notify]", "%w", err))
	}
	return passed(name, "a test alert went to "+rules.HostCommand[0])
}
