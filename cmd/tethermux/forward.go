//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"tethermux/internal/near/client"
	"tethermux/internal/near/forward"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

type forwardCmd struct {
	Name string `arg:"" help:"The workspace."`
	Port string `arg:"" optional:"" help:"[LOCAL:]PORT, or as for -L. Without one, list the forwards and what the panes listen on."`
	Stop bool   `help:"Stop that forward, or all of them."`
}

func (forwardCmd) Help() string {
	return "While the workspace is not attached on this machine, a forward runs in the foreground, until Ctrl-C."
}

func (cmd forwardCmd) Run(c *call) (err error) {
	order := wire.ForwardOrder{Stop: cmd.Stop}
	if cmd.Port != "" {
		order.Forward, err = forward.Parse(cmd.Port)
		if err != nil {
			return err
		}
	}
	ports, err := client.AskProxy(cmd.Name, wire.ChangeForward, order)
	if errors.Is(err, client.ErrNoProxy) && cmd.Port != "" && !cmd.Stop {
		return cmd.inForeground(c, order.Forward)
	}
	if errors.Is(err, client.ErrNoProxy) {
		ports, err = cmd.whileDetached(order)
	}
	switch {
	case errors.Is(err, wire.NoLink):
		return fault.New("try again once it has reconnected", "%s: %w", cmd.Name, err)
	case err != nil:
		return err
	case order == wire.ForwardOrder{}:
		return forward.WriteTable(os.Stdout, ports)
	case len(ports.Forwards) == 0:
		return fault.New("`tethermux forward "+cmd.Name+"` lists them", "%s has no such forward", cmd.Name)
	}
	verb := "forwarding"
	if cmd.Stop {
		verb = "stopped"
	}
	for _, f := range ports.Forwards {
		fmt.Println(verb, f)
	}
	return nil
}

func (cmd forwardCmd) inForeground(c *call, f wire.Forward) error {
	return drive(c, cmd.Name, 0, func(ctx context.Context, w client.Workspace) error {
		ctx, stop := untilSignal(ctx)
		defer stop()
		foreground := forward.Foreground{Workspace: w, Warn: report, Started: func() {
			fmt.Println("forwarding", f)
			fmt.Fprintf(os.Stderr, "%s is not attached here, so this lasts until Ctrl-C.\n", cmd.Name)
		}}
		return foreground.Run(ctx, f)
	})
}

// whileDetached lists or forgets the forwards that the next attach would start.
func (cmd forwardCmd) whileDetached(order wire.ForwardOrder) (ports wire.Ports, err error) {
	w, err := client.Named(cmd.Name, ttyConsole{})
	if err != nil {
		return ports, err
	}
	ports.Forwards = w.Stored.ReturningForwards()
	if order.Stop {
		ports.Forwards = forward.Matching(ports.Forwards, order.Forward)
		return ports, w.Folder.Update(func(stored *state.Workspace) { stored.RemoveForwards(ports.Forwards...) })
	}
	if len(ports.Forwards) > 0 {
		fmt.Fprintf(os.Stderr, "%s is not attached here, and its forwards wait until it is.\n", cmd.Name)
	}
	joined, err := w.Join(context.Background())
	if err == nil {
		defer joined.Leave()
		ports.Listeners, err = forward.Listeners(context.Background(), joined.Conn)
	}
	if err != nil {
		ports.Error = fault.Text(err.Error())
	}
	return ports, nil
}

func parseForwards(texts []string) (forwards []wire.Forward, err error) {
	for _, text := range texts {
		f, err := forward.Parse(text)
		if err != nil {
			return nil, err
		}
		forwards = append(forwards, f)
	}
	return forwards, nil
}
