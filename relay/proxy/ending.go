package proxy

import (
	"cmp"
	"errors"
	"fmt"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/client"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// ending is how the proxy ends.
type ending struct {
	status int
	err    error
	// message is for the user, and reason is for the log of a workspace that goes on.
	message, reason string
	// over is set if the daemon no longer runs.
	over bool
	// unseen is set if it ended with no link, so that its last screens are to be shown.
	unseen bool
	// screens are the last screens, if the end has brought them.
	screens []wire.LastScreen
	death   *wire.Death
}

// finish ends the proxy. The first ending counts.
func (p *Proxy) finish(end ending) {
	p.finished.Do(func() {
		p.end = end
		p.cancel()
	})
}

// detachMessage is what to say on leaving a workspace that goes on.
func (p *Proxy) detachMessage() string {
	if !syncutil.IsClosed(p.welcomed) {
		return ""
	}
	return p.lead.farewell()
}

func (p *Proxy) detach(reason string) { p.finish(ending{reason: reason, message: p.detachMessage()}) }

// endingFor says how the proxy ends, unless another link is worth trying.
func (p *Proxy) endingFor(conn *link.Conn, h handshake, cause error) (end ending, final bool) {
	name := p.Folder.Name
	host := p.Target.Host()
	welcomed := syncutil.IsClosed(p.welcomed)
	switch {
	case errors.Is(cause, wire.Misnamed) && !welcomed:
		return ending{status: 1, err: RenameError{Name: cause.Error(), Connection: p.connector.handOn(conn)}}, true
	case errors.Is(cause, wire.Elsewhere):
		return p.attachedElsewhere(), true
	case errors.Is(cause, wire.Running) && p.Detach && !p.Exclusive:
		p.store.update(func(w *state.Workspace) { w.SetTarget(p.Target) })
		if p.Unused != "" {
			p.notifier.warn(p.Unused)
		}
		return ending{message: fmt.Sprintf("%[1]s is running already; `tethermux attach %[1]s` shows it", name)}, true
	case errors.Is(cause, wire.Running):
		p.store.update(func(w *state.Workspace) { w.SetTarget(p.Target) })
		hint := fmt.Sprintf("run `tethermux attach %s`, or start another workspace with --name", name)
		return ending{status: 1, err: fault.New(hint, "%s is running already, so nothing was started", name)}, true
	case errors.Is(cause, wire.Gone):
		p.store.update((*state.Workspace).End)
		if h.ended != nil {
			return p.leadEnded(*h.ended, endedWhileDetached(name, *h.ended)), true
		}
		why := cmp.Or(h.loss, "no longer runs, as after a reboot or a kill")
		if screens, _ := p.Folder.Screens(); len(screens) > 0 { // Only a daemon that ends in order leaves last screens.
			why = "has ended"
		}
		return ending{status: 1, over: true, unseen: true, err: fault.New(fmt.Sprintf("%s; `tethermux audit %s` has its record", cmp.Or(p.resumeHint(false), "start it again"), name),
			"%s is gone from %s: its daemon %s", name, host, why)}, true
	case errors.Is(cause, wire.Unreachable):
		return ending{status: StatusUnreachable, err: client.WithHost(p.Target, cause)}, !welcomed
	case errors.Is(cause, link.ErrProtocol) && welcomed:
	case errors.Is(cause, link.ErrProtocol), errors.Is(cause, gate.ErrUnwritable), !errors.Is(cause, link.Lost):
		return ending{status: 1, err: client.WithHost(p.Target, cause), reason: cause.Error()}, true
	case !welcomed:
		return ending{status: StatusUnreachable, err: client.OutcomeUnknown(p.Target, cause, "the workspace may have started")}, true
	}
	return ending{}, false
}

func (p *Proxy) attachedElsewhere() ending {
	return ending{reason: "attached elsewhere", message: p.Folder.Name + " is attached elsewhere"}
}

func endedWhileDetached(name string, status int) string {
	return fmt.Sprintf("%[1]s ended while detached, with status %[2]d; `tethermux audit %[1]s` has its record", name, status)
}

// shutDown takes everything down, after connect has returned.
func (p *Proxy) shutDown() (int, error) {
	end := p.end
	p.desk.Wait()
	p.forwards.Wait() // The proxy that replaces this one needs the ports.
	if !end.over {
		p.gate.Note(audit.Detach, relay.NoSurface, end.reason)
	}
	unrecorded := p.gate.Close()
	if p.daemon != "" {
		status := p.status()
		status.Death = end.death
		p.store.saveFinalState(status, end.over)
	}
	endedWellInView := end.status == 0 && !end.unseen && !p.Detach
	p.saveScreens(end.screens, endedWellInView)
	if p.SharedLog != "" && end.over {
		p.Folder.Forget()
	}
	p.control.close()
	close(p.saved)
	if s := p.connector.session.Load(); s != nil {
		p.display.dropSession()                                      // No pane must wait for its view to come back.
		s.conn.AwaitAnswered(wire.GiveAlert.Name, wire.CloseTimeout) // The host repeats an alert whose reply it has not had.
		s.conn.Close(wire.CloseTimeout)
	}
	p.display.close()
	p.control.wait()
	p.connector.dials.Wait()
	p.workers.Wait()
	p.Debug.Debug().Int("status", end.status).Str("reason", end.reason).Err(end.err).Msg("ended")
	if end.unseen {
		p.showScreens()
	}
	p.notifier.printWarnings()
	if leftover := p.display.leftover(); leftover != "" {
		p.notifier.print(leftover)
	}
	if end.message != "" {
		p.notifier.print(end.message)
	}
	if unrecorded != nil && end.err == nil {
		p.notifier.print("the last records are not in the audit log, and stay on the host: " + unrecorded.Error())
	}
	return end.status, end.err
}
