package connect

import (
	"errors"
	"io"
	"os"
	"time"

	"tethermux/internal/far/keeper"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// maxUpgradeOffers covers one that revives a keeper, one that is taken up, and one that confirms it.
const maxUpgradeOffers = 3

// upgrade offers this program to the daemon of an offer's workspace, if one runs. That hands the workspace
// over if its own release is earlier. upgrade returns nil once a daemon runs that speaks our protocol, or none does.
func upgrade(offer *Offer) error {
	name := offer.Hello.Name
	own := keeper.Greeting{Protocol: wire.Version, Program: places.Program(), Release: offer.Hello.Release.Text()}
	for range maxUpgradeOffers {
		answer, err := greet(name, own)
		switch {
		case errors.Is(err, wire.Unreachable):
			return err
		case err != nil: // The attach finds out the same, and knows what follows from it.
			return nil
		case answer.Program == "":
			continue
		case answer.Refusal != "" && answer.Protocol != wire.Version:
			return fault.New("use the release that it runs until its work is done", "%s stays on %s: %s", name, wire.ParseRelease(answer.Release), answer.Refusal)
		case answer.Refusal != "":
			offer.Warnings = append(offer.Warnings, name+" stays on "+wire.ParseRelease(answer.Release).String()+": "+answer.Refusal)
		}
		return checkProtocol(name, answer)
	}
	return checkProtocol(name, keeper.Greeting{})
}

// greet returns the answer of a workspace's daemon or keeper. If that names no program, whoever gave it has ended since.
func greet(name string, own keeper.Greeting) (keeper.Greeting, error) {
	conn, err := dialDaemon(name)
	if err != nil {
		return keeper.Greeting{}, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(wire.AnswerTimeout)) // It is open.
	answer, err := own.Ask(conn)
	if err == nil && answer.Program == "" {
		_ = conn.SetDeadline(time.Now().Add(wire.KillTimeout))
		_, err = io.Copy(io.Discard, conn)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return answer, notAnswering(name)
	}
	return answer, nil
}

// checkProtocol returns why the daemon that has given a greeting cannot be called, or nil.
func checkProtocol(name string, daemon keeper.Greeting) error {
	release := wire.ParseRelease(daemon.Release)
	switch {
	case daemon.Protocol == wire.Version:
		return nil
	case daemon.Protocol == 0:
		return wire.Unreachable.Because(fault.New(
			"its panes run on; "+fault.Command("attach", name)+" tries again, and "+places.CrashLog+" in ~/.local/state/tethermux on the host says why",
			"the daemon of %s keeps failing", name))
	case daemon.Protocol > wire.Version:
		return fault.New("upgrade tethermux on this machine", "%s runs %s, which this release cannot talk to", name, release)
	}
	return fault.New(fault.Command("attach", name)+" upgrades it, and loses nothing", "%s runs %s, which this release cannot talk to", name, release)
}

// afterLoss follows a call whose connection has ended. It returns nil if the daemon has been replaced by one that can be called.
func afterLoss(name string) error {
	answer, err := greet(name, keeper.Greeting{Protocol: wire.Version})
	if err == nil && answer == (keeper.Greeting{}) { // That may have been a daemon that was just ending.
		answer, err = greet(name, keeper.Greeting{Protocol: wire.Version})
	}
	if err != nil {
		return err
	}
	return checkProtocol(name, answer)
}
