package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tethermux/internal/near/client"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Kill dials a stored workspace to end a pane or, with NoSurface, all of it, and collects the journal that this leaves.
// With park, an order that cannot reach the host is kept for the next connection to the same daemon.
// Without, the error is wire.Unreachable.
func Kill(ctx context.Context, o Options, id relay.SurfaceID, park bool) error {
	stored, err := o.Folder.Load()
	if err != nil {
		return err
	}
	order := wire.Kill{Daemon: stored.Daemon, Surface: id}
	err = deliver(ctx, o, order)
	if !errors.Is(err, wire.Unreachable) || ctx.Err() != nil {
		return err
	}
	if !park || order.Daemon == "" {
		again := []string{"kill", o.Folder.Name, "--when-reachable"}
		if id != relay.NoSurface {
			again = slices.Insert(again, 2, id.String())
		}
		return fault.New(fault.Command(again...)+" keeps the order for the next connection", "%w", err)
	}
	err = o.Folder.Update(func(w *state.Workspace) {
		if !slices.Contains(w.Parked, order) {
			w.Parked = append(w.Parked, order)
		}
	})
	if err == nil {
		o.Console.Notice(fmt.Sprintf("%s cannot be reached; the kill is kept, and is sent when this workspace is next reached", o.Target.Host()))
	}
	return err
}

func deliver(ctx context.Context, o Options, order wire.Kill) (err error) {
	v, err := startVisit(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, v.end()) }()
	name := o.Folder.Name
	_, err = v.DeliverParked(ctx, v.conn)
	var result wire.KillResult
	if err == nil {
		result, err = wire.KillPanes.Call(ctx, v.conn, wire.KillRequest{Name: name, Kill: order})
	}
	switch {
	case errors.Is(err, link.Lost):
		return wire.Unreachable.Because(client.OutcomeUnknown(o.Target, err, "the kill may have been carried out"))
	case errors.Is(err, wire.Unreachable):
		return client.WithHost(o.Target, err)
	case err != nil:
		return err
	}
	found, err := v.Fetch(ctx, v.conn, wire.Collection{Name: name, Forget: true})
	if err != nil {
		return client.WithHost(o.Target, fmt.Errorf("after the kill: %v", err)) //nolint:errorlint // The kill is done, and must not be parked.
	}
	if err := v.noteKill(order, result, found); err != nil {
		return err
	}
	switch {
	case result.Void && found.Running != nil:
		return fault.New("run `tethermux attach "+name+"` to see it, or this command again to end it",
			"the %s that was known here has ended, and another of that name runs now; it was left alone", name)
	case result.Void && order.Daemon == "" && found.Death == nil:
		return fault.New("`tethermux ls` lists the workspaces", "%s is not running", name)
	case result.Void:
		v.Notice(name + " " + cmp.Or(found.Loss, "had ended already"))
	default:
		TellEnded(o.Console, name, result.Ended)
	}
	return nil
}

// TellEnded says what the kill of a whole workspace has cut short, if that was a team or an agent at work.
func TellEnded(console transport.Console, name string, panes []wire.Pane) {
	const mostNamed = 8
	panes = slices.DeleteFunc(slices.Clone(panes), func(p wire.Pane) bool { return p.Dead })
	var busy []string
	for _, p := range panes {
		if state := p.Agent.State; len(busy) < mostNamed && (state == agentstate.Working || state == agentstate.Blocked) {
			label := p.ID.String()
			if p.IsLead() {
				label = wire.LeadName
			}
			busy = append(busy, cmp.Or(fault.Short(p.Name), label)+" was "+string(state))
		}
	}
	text := "ended " + name
	if len(panes) > 1 {
		text += fmt.Sprintf(" and its %d panes", len(panes))
	}
	if len(busy) > 0 {
		text += ": " + strings.Join(busy, ", ")
	}
	if len(panes) > 1 || len(busy) > 0 {
		console.Notice(text)
	}
}

func (v *visit) noteKill(order wire.Kill, result wire.KillResult, found Found) error {
	ended := found.Running == nil || result.Void
	if ended {
		v.NoteVanished("", found.Loss)
	}
	err := v.Folder.Update(func(w *state.Workspace) {
		w.Panes = slices.DeleteFunc(w.Panes, func(pane wire.Pane) bool { return pane.ID == order.Surface })
		w.Quarantined = slices.DeleteFunc(w.Quarantined, func(id relay.SurfaceID) bool { return id == order.Surface })
		if w.Daemon == order.Daemon && ended {
			w.End()
		}
	})
	if err != nil || order.Surface == relay.NoSurface {
		return err
	}
	return SaveScreens(v.Folder, found.Screens, false)
}
