package connect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
)

// This file is what the link process does about a launch, given the workspaces that are running.

// prepareLaunch checks the launch's name, and starts a failed lead again if the launch asks for that.
func prepareLaunch(offer *Offer) error {
	hello := offer.Hello
	wanted := hello.Launch
	wanted.Purpose = wire.Purpose{Kind: cmp.Or(wanted.Spec.Kind, launch.KindShell), Dir: login.RealDir(wanted.Spec)}
	statusOf := askEachOnce()
	if name := chooseName(hello.Name, *wanted, statusOf); name != hello.Name {
		return wire.Misnamed.Because(errors.New(name))
	}
	status, err := statusOf(hello.Name)
	if errors.Is(err, wire.Unreachable) {
		return err
	}
	if !wanted.Restart || !status.LeadFailed {
		return nil
	}
	wanted.Exclusive = false
	offer.Restarted = true
	return requestRestart(offer)
}

// askEachOnce remembers the answers, so that a stuck daemon costs one time-out.
func askEachOnce() func(name string) (wire.Status, error) {
	asked := map[string]func() (wire.Status, error){}
	return func(name string) (wire.Status, error) {
		if asked[name] == nil {
			asked[name] = sync.OnceValues(func() (wire.Status, error) { return describe(name) })
		}
		return asked[name]()
	}
}

// chooseName returns the name of the workspace that runs for the launch's purpose, or else a free one.
// A daemon that cannot be asked may be the one wanted, so its name is not passed over.
func chooseName(guess string, wanted wire.Launch, statusOf func(name string) (wire.Status, error)) string {
	if len(wanted.Names) == 0 {
		return guess
	}
	var unknown, free string
	for _, name := range slices.Concat([]string{guess}, wanted.Names) {
		status, err := statusOf(name)
		switch {
		case errors.Is(err, wire.Gone):
			free = cmp.Or(free, name)
		case status.Purpose == wanted.Purpose:
			return name
		case err != nil:
			unknown = cmp.Or(unknown, name)
		}
	}
	return cmp.Or(unknown, free)
}

func requestRestart(offer *Offer) error {
	name := offer.Hello.Name
	socket, sandboxed, err := places.FindSocket(name)
	if err != nil {
		return err
	}
	lead, err := resolveLead(offer, socket, sandboxed)
	if err != nil {
		return err
	}
	conn, err := dialDaemon(name)
	if err == nil {
		_, err = ask(conn, name, wire.StartTimeout/2, RestartLead, LeadLaunch{Purpose: offer.Hello.Launch.Purpose, Lead: lead})
	}
	switch {
	case errors.Is(err, wire.Gone):
		return fault.New("run the command again", "%s has just ended", name)
	case err != nil:
		return fault.New(fmt.Sprintf("`tethermux attach %s` shows the panes that are left", name), "start the lead again: %v", err)
	}
	return nil
}
