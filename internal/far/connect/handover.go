package connect

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxOffers bounds the tries to find a daemon that is not ending, and did not lose its socket to another.
const maxOffers = 5

// A daemon serves these to the link process.
var (
	// Adopt comes with the link process's stdin and stdout. The daemon sends an empty event if it can take them,
	// and does so only once that event has come back, so that an offer which was given up replaces no link.
	// The call lasts as long as the daemon has them.
	Adopt = link.Method[Offer, link.Empty]{Name: "adopt", Limit: relay.MaxRequest}
	// RestartLead starts a failed lead again.
	RestartLead = link.Method[LeadLaunch, link.Empty]{Name: "restart-lead", Limit: relay.MaxRequest}
)

// Offer describes a connection that a daemon is to take.
type Offer struct {
	// Call is what the daemon reads before the connection itself. It starts near's Attach or Join again.
	Call []byte `json:"call"`
	// Hello is that of Attach, and is nil for Join, which has Target.
	Hello  *wire.Hello `json:"hello,omitempty"`
	Target wire.Target `json:"target,omitzero"`
	// Ahead stands for Call if nothing has been read yet. The connection then starts with Unread bytes of script.
	Ahead  wire.Ahead `json:"ahead,omitempty"`
	Unread int64      `json:"unread,omitempty"`

	Warnings []string `json:"warnings,omitempty"`
	// Restarted is set if the launch has taken the place of a failed lead.
	Restarted bool `json:"restarted,omitempty"`
	// Lead and Limits are for a new workspace, as the user's profile has resolved them.
	Lead   *wire.Invocation `json:"lead,omitempty"`
	Limits login.Limits     `json:"limits,omitzero"`
}

// LeadLaunch is a lead, as the user's profile has resolved it.
type LeadLaunch struct {
	Purpose wire.Purpose    `json:"purpose"`
	Lead    wire.Invocation `json:"lead"`
}

// joinAhead hands the connection to a daemon before any of it has come. If that fails, no call was started.
func (p *process) joinAhead(ahead wire.Ahead, unread int64) error {
	target := wire.Target{Name: ahead.Workspace()}
	conn, err := dialDaemon(target.Name)
	if err != nil {
		return err
	}
	return p.handOver(conn, Offer{Target: target, Ahead: ahead, Unread: unread})
}

func (p *process) join(s *link.Stream, target wire.Target) (link.Empty, error) {
	if errors.Is(p.aheadErr, wire.Unreachable) { // The daemon has had its time to answer.
		return link.Empty{}, p.aheadErr
	}
	offer := Offer{Call: s.Surrender(wire.CloseTimeout), Target: target}
	return link.Empty{}, retryWhileEnding(func() error {
		conn, err := findDaemon(wire.Target{Name: target.Name}, false)
		if err != nil {
			return err
		}
		err = p.handOver(conn, offer)
		if errors.Is(err, wire.Ending) {
			err = cmp.Or(afterLoss(target.Name), err)
		}
		return err
	})
}

func (p *process) attach(s *link.Stream, hello wire.Hello) (wire.Exit, error) {
	offer := Offer{Call: s.Surrender(wire.CloseTimeout), Hello: &hello}
	if len(hello.Rules.Policy.Sandbox) > 0 {
		completeInstallation()
	}
	if err := upgrade(&offer); err != nil {
		return wire.Exit{}, err
	}
	if hello.Launch != nil {
		if err := prepareLaunch(&offer); err != nil {
			return wire.Exit{}, err
		}
	}
	return wire.Exit{}, retryWhileEnding(func() error { return p.offerLink(offer) })
}

func retryWhileEnding(offer func() error) error {
	for range maxOffers {
		if err := offer(); !errors.Is(err, wire.Ending) {
			return err
		}
	}
	return fault.New("see crash.log in ~/.local/state/tethermux on the host", "the workspace's daemon keeps ending before it answers")
}

// offerLink hands the connection to the workspace's daemon, which it starts if need be.
func (p *process) offerLink(offer Offer) error {
	hello := offer.Hello
	conn, err := findDaemon(wire.Target{Name: hello.Name, Daemon: hello.Daemon}, hello.Launch != nil)
	switch {
	case err == nil:
		socket, sandboxed, _ := places.FindSocket(hello.Name) // It has just been dialled.
		if hello.Launch == nil || !hello.Launch.Exclusive {   // A link that will be refused must not take the agent.
			forwardAgent(socket)
		}
		if len(hello.Rules.Policy.Sandbox) > 0 && !sandboxed {
			offer.Warnings = append(offer.Warnings, hello.Name+" runs in no sandbox, since it was started before [policy] sandbox was set")
		}
		return p.handOver(conn, offer)
	case !errors.Is(err, wire.Gone):
		return err
	case hasLeftovers(hello.Name, hello.Collected):
		return wire.Uncollected
	}
	takeDeath(hello.Name, hello.Launch != nil)
	if hello.Launch == nil {
		return err
	}
	return p.startDaemon(offer)
}

// handOver gives a daemon our stdin and stdout. If that takes them, handOver returns nil once it is done with them.
func (p *process) handOver(conn *net.UnixConn, offer Offer) error {
	daemon := link.Dial(sock.WithStdio(conn), link.Options{})
	defer daemon.Close(0)
	late := time.AfterFunc(wire.AnswerTimeout, func() { daemon.Fail(link.ErrSilent) })
	call := Adopt.Open(context.Background(), daemon, offer)
	_, err := link.Receive[link.Empty](call.Stream)
	inTime := late.Stop()
	switch {
	case !inTime && offer.Hello != nil:
		return notAnswering(offer.Hello.Name)
	case !inTime:
		return notAnswering(offer.Target.Name)
	case errors.Is(err, link.Lost):
		return wire.Ending
	case err != nil:
		return err
	}
	if offer.Lead != nil && len(offer.Hello.Rules.Policy.Sandbox) > 0 {
		if err := checkReachable(offer.Hello.Name); err != nil {
			return err // The daemon ends a sandboxed workspace whose first offer is given up.
		}
	}
	p.near.Fail(net.ErrClosed) // From here on the connection is the daemon's, and nothing of ours may be written to it.
	link.Post(call.Stream, link.Empty{})
	go login.Prune(places.BinDir())
	_, _ = call.Wait() // Whichever way the daemon lets go, the connection ends with this process.
	return nil
}
