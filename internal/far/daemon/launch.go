package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
)

// This file is what the link process does about a launch, given the workspaces that are running.

// restartTimeout is how long a daemon gets to start a lead.
const restartTimeout = 15 * time.Second

// prepareLaunch reports whether the hello can go on to its daemon, and otherwise has refused it.
func prepareLaunch(offer *linkOffer) (proceed bool, err error) {
	wanted := offer.Launch
	wanted.Purpose = wire.Purpose{Kind: cmp.Or(wanted.Spec.Kind, launch.KindShell), Dir: login.RealDir(wanted.Spec)}
	statusOf := askEachOnce()
	if name := chooseName(offer.Name, *wanted, statusOf); name != offer.Name {
		return false, reply(wire.Message(wire.KindRefusal, 0, wire.Refusal{Reason: wire.ReasonRename, Message: name}))
	}
	status, err := statusOf(offer.Name)
	if errors.Is(err, errNotAnswering) {
		return false, err
	}
	if !wanted.Restart || !status.LeadFailed {
		return true, nil
	}
	if err := requestRestart(offer); err != nil {
		return false, err
	}
	wanted.Exclusive = false
	return true, reply(wire.Frame{Kind: wire.KindRestartLead})
}

// askEachOnce remembers the answers, so that a stuck daemon costs one time-out.
func askEachOnce() func(name string) (wire.Status, error) {
	asked := map[string]func() (wire.Status, error){}
	return func(name string) (wire.Status, error) {
		if asked[name] == nil {
			asked[name] = sync.OnceValues(func() (wire.Status, error) { return askByName(name) })
		}
		return asked[name]()
	}
}

func askByName(name string) (wire.Status, error) {
	conn, err := dialDaemon(name, offerTimeout)
	if err != nil {
		return wire.Status{}, err
	}
	defer conn.Close()
	status, err := wire.Ask[wire.Status](conn, wire.Frame{Kind: wire.KindStatus}, wire.KindStatus)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = notAnswering(name)
	case err != nil: // it has just ended
		err = errNoDaemon
	}
	return status, err
}

// chooseName returns the name of the workspace that runs for the launch's purpose, or else a free one.
// A daemon that does not tell its purpose may be the one wanted, so its name is not passed over.
func chooseName(guess string, wanted wire.Launch, statusOf func(name string) (wire.Status, error)) string {
	if len(wanted.Names) == 0 {
		return guess
	}
	var unknown, free string
	for _, name := range slices.Concat([]string{guess}, wanted.Names) {
		status, err := statusOf(name)
		switch {
		case errors.Is(err, errNoDaemon):
			free = cmp.Or(free, name)
		case status.Purpose == wanted.Purpose:
			return name
		case !status.Features.Has(wire.FeatureLead):
			unknown = cmp.Or(unknown, name)
		}
	}
	return cmp.Or(unknown, free)
}

func requestRestart(offer *linkOffer) error {
	socket, err := socketPath(offer.Name)
	if err != nil {
		return err
	}
	lead, err := resolveLead(offer, socket)
	if err != nil {
		return err
	}
	conn, err := dialDaemon(offer.Name, restartTimeout)
	if errors.Is(err, errNoDaemon) {
		return fault.New("run the command again", "%s has just ended", offer.Name)
	} else if err != nil {
		return err
	}
	defer conn.Close()
	_, _ = conn.Write(lead.Frame().Append(wire.Message(wire.KindRestartLead, 0, offer.Launch.Purpose).Append(nil))) // if that fails, so does the read
	done, err := wire.ReadFrame(conn, nil)
	if err == nil && len(done.Payload) > 0 {
		err = errors.New(string(done.Payload))
	}
	if err != nil {
		return fault.New(fmt.Sprintf("`tethermux attach %s` shows the panes that are left", offer.Name), "start the lead again: %w", err)
	}
	return nil
}
