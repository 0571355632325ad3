//go:build unix

package main

import (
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

func (cmd forwardCmd) Run() (err error) {
	order := wire.ForwardOrder{Stop: cmd.Stop}
	if cmd.Port != "" {
		order.Forward, err = forward.Parse(cmd.Port)
		if err != nil {
			return err
		}
	}
	ports, err := client.AskProxy(cmd.Name, wire.ChangeForward, order)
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

// whileDetached lists or forgets the forwards that the next attach would start.
func (cmd forwardCmd) whileDetached(order wire.ForwardOrder) (ports wire.Ports, err error) {
	folder, err := state.For(cmd.Name)
	if err != nil {
		return ports, err
	}
	stored, err := folder.Load()
	switch {
	case err != nil:
		return ports, err
	case stored.Daemon == "":
		return ports, fault.New("`tethermux ls` lists them", "no workspace named %s is running", cmd.Name)
	case order.Stop:
		ports.Forwards = forward.Matching(stored.Forwards, order.Forward)
		return ports, folder.Update(func(w *state.Workspace) { w.RemoveForwards(ports.Forwards...) })
	case order.Forward == wire.Forward{}:
		return wire.Ports{Forwards: stored.Forwards, Error: cmd.Name + " is not attached here, and its forwards wait until it is"}, nil
	}
	return ports, fault.New("run "+fault.Command("attach", cmd.Name, "-L", cmd.Port), "%s is not attached on this machine, so nothing can be forwarded", cmd.Name)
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
