package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"tethermux/internal/near/state"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/planner"
	"tethermux/relay"
)

const (
	// maxWelcome is far above what the largest workspace needs.
	maxWelcome = 1 << 20
)

// refusal is the host's reason for ending a link.
type refusal struct{ wire.Refusal }

func (r refusal) Error() string { return fault.Text(r.Message) }

func refused(f wire.Frame) error {
	reason, err := wire.ParseFar[wire.Refusal](f, maxWelcome)
	if err != nil {
		return err
	}
	reason.Message = cmp.Or(viewer.Cut(reason.Message, maxWarning), "the host refused the link")
	reason.Hint = viewer.Cut(reason.Hint, maxWarning)
	return refusal{reason}
}

func refusedAs(err error, reason wire.Reason) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.Reason == reason
}

func parseWelcome(f wire.Frame) (wire.Welcome, error) {
	welcome, err := wire.ParseFar[wire.Welcome](f, maxWelcome)
	switch {
	case err != nil:
		return welcome, err
	case !welcome.Workspace.Valid() || !relay.WorkspaceID(welcome.Daemon).Valid():
		return welcome, fmt.Errorf("%w: a malformed id", wire.ErrProtocol)
	case welcome.Version < 1 || welcome.Version > wire.Version:
		return welcome, refusal{wire.Refusal{
			Reason: wire.ReasonFailed, Hint: "upgrade tethermux",
			Message: fmt.Sprintf("the workspace speaks protocol %d, and this release knows up to %d", welcome.Version, wire.Version),
		}}
	}
	return welcome, nil
}

// greeting is the part of a link before a daemon takes it: kills, and the journals of ended daemons.
type greeting struct {
	// answers has one text for each of Hello.Kills that was answered.
	answers []string
	// ended is the lead's status in the last journal that tells of an end, if that is the daemon asked for.
	ended *int
}

// greet says hello, and reads up to the daemon's welcome. A refusal is returned as an error.
func (p *proxy) greet(conn *wire.Conn, hello wire.Hello) (wire.Welcome, greeting, error) {
	var g greeting
	conn.Send(wire.Message(wire.KindHello, 0, hello))
	for {
		f, err := conn.Recv()
		switch {
		case err != nil:
		case f.Kind == wire.KindWelcome:
			welcome, err := parseWelcome(f)
			if err == nil && hello.Daemon != "" && p.keeper.buried {
				err = fault.New("attach again", "%w: a daemon answered after its end", wire.ErrProtocol) // a hint makes it final
			}
			return welcome, g, err
		case f.Kind == wire.KindRefusal:
			err = refused(f)
		case f.Kind == wire.KindDone && len(g.answers) < len(hello.Kills):
			done := hello.Kills[len(g.answers)]
			g.answers = append(g.answers, fault.Text(viewer.Cut(string(f.Payload), maxWarning)))
			p.save(func(w *state.Workspace) {
				w.Parked = slices.DeleteFunc(w.Parked, func(k wire.Kill) bool { return k == done })
			})
		case f.Kind == wire.KindRemains:
			err = p.collect(conn, f, &g)
		}
		if err != nil {
			return wire.Welcome{}, g, err
		}
	}
}

// collect puts the journal of an ended daemon on record, and then lets the host delete it.
func (p *proxy) collect(conn *wire.Conn, header wire.Frame, g *greeting) error {
	welcome, err := parseWelcome(header)
	if err != nil {
		return err
	}
	p.mu.Lock()
	k := p.keeper
	if k == nil || k.daemon != welcome.Daemon {
		k = newKeeper(p.records, p.Settings.Policy, welcome, p.near())
		err = k.resume()
	}
	k.buried = true
	wanted := p.keeper == nil || p.keeper == k
	p.mu.Unlock()
	for err == nil {
		f, broken := conn.Recv()
		if broken != nil {
			return broken
		}
		p.mu.Lock()
		switch f.Kind {
		case wire.KindEntry:
			var e wire.Entry
			if e, err = wire.ParseEntry(f); err == nil && e.What != wire.Asked {
				_, err = k.take(e)
			}
		case wire.KindCaughtUp:
			err = p.records.sync()
		default:
		}
		p.mu.Unlock()
		if err == nil && f.Kind == wire.KindCaughtUp {
			if wanted {
				g.ended = cmp.Or(k.ended, g.ended)
			}
			conn.SendNumber(wire.KindAck, 0, k.applied, nil)
			return nil
		}
	}
	if errors.Is(err, wire.ErrProtocol) {
		return err
	}
	return fault.New("make room for "+p.Folder.Path+", and try again", "the record of an ended workspace cannot be written: %w", err)
}

// near is the proxy's part of every plan.
func (p *proxy) near() planner.Snapshot {
	return planner.Snapshot{Executable: p.executable, Socket: p.socket}
}
