package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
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
func (p *Proxy) endingFor(g greeting, cause error) (end ending, final bool) {
	name := p.Folder.Name
	host := p.Target.Host()
	refused, isRefusal := errors.AsType[refusal](cause)
	switch {
	case refusedAs(cause, wire.ReasonRename) && !syncutil.IsClosed(p.welcomed):
		return ending{status: 1, err: RenameError{Name: refused.Message}}, true
	case refusedAs(cause, wire.ReasonElsewhere):
		return p.attachedElsewhere(), true
	case refusedAs(cause, wire.ReasonRunning) && p.Detach && !p.Exclusive:
		p.store.update(func(w *state.Workspace) {
			w.SetTarget(p.Target)
			w.AddForwards(p.Forwards...)
		})
		return ending{message: fmt.Sprintf("%[1]s is running already; `tethermux attach %[1]s` shows it", name)}, true
	case refusedAs(cause, wire.ReasonRunning):
		p.store.update(func(w *state.Workspace) { w.SetTarget(p.Target) })
		hint := fmt.Sprintf("run `tethermux attach %s`, or start another workspace with --name", name)
		return ending{status: 1, err: fault.New(hint, "%s is running already, so nothing was started", name)}, true
	case refusedAs(cause, wire.ReasonGone):
		p.store.update((*state.Workspace).End)
		if g.ended != nil {
			return p.leadEnded(*g.ended, endedWhileDetached(name, *g.ended)), true
		}
		why := cmp.Or(g.loss, "no longer runs, as after a reboot or a kill")
		if screens, _ := p.Folder.Screens(); len(screens) > 0 { // only a daemon that ends in order leaves them
			why = "has ended"
		}
		return ending{status: 1, over: true, unseen: true, err: fault.New(fmt.Sprintf("%s; `tethermux audit %s` has its record", cmp.Or(p.resumeHint(false), "start it again"), name),
			"%s is gone from %s: its daemon %s", name, host, why)}, true
	case refusedAs(cause, wire.ReasonUnreachable):
		return ending{status: statusUnreachable, err: p.withHost(cause)}, !syncutil.IsClosed(p.welcomed)
	case isRefusal, fault.Hint(cause) != "", errors.Is(cause, wire.ErrProtocol) && !syncutil.IsClosed(p.welcomed):
		return ending{status: 1, err: p.withHost(cause), reason: cause.Error()}, true
	case !syncutil.IsClosed(p.welcomed):
		return ending{status: statusUnreachable, err: p.outcomeUnknown(cause, "the workspace may have started")}, true
	}
	return ending{}, false
}

func (p *Proxy) attachedElsewhere() ending {
	return ending{reason: "attached elsewhere", message: p.Folder.Name + " is attached elsewhere"}
}

func endedWhileDetached(name string, status int) string {
	return fmt.Sprintf("%[1]s ended while detached, with status %[2]d; `tethermux audit %[1]s` has its record", name, status)
}

// outcomeUnknown reports a link that broke while an answer was due.
func (p *Proxy) outcomeUnknown(cause error, maybe string) error {
	check := "tethermux ls " + p.Target.Host()
	if p.Target.Kind == transport.Via {
		check = "tethermux ls --via CMD"
	}
	return fault.New("run `"+check+"` before trying again", "%s: %s; outcome unknown: %s", p.Target.Host(), describeDrop(cause), maybe)
}

// describeDrop says in a few words how a link ended.
func describeDrop(cause error) string {
	if cause == nil || errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, os.ErrClosed) {
		return "the connection closed"
	}
	return fault.Text(cause.Error())
}

// withHost names the host in an error.
func (p *Proxy) withHost(err error) error {
	if r, ok := errors.AsType[refusal](err); ok {
		return fault.New(fault.Text(r.Hint), "%s: %w", p.Target.Host(), err)
	}
	if errors.Is(err, wire.ErrProtocol) {
		return fault.New("the host binary is damaged, or the host is not to be trusted; `tethermux doctor` checks it", "%s: %w", p.Target.Host(), err)
	}
	return err
}

// shutDown takes everything down, after connect has returned.
func (p *Proxy) shutDown() (int, error) {
	end := p.end
	p.desk.Wait()
	p.forwards.Wait() // the proxy that replaces this one needs the ports
	if !end.over {
		p.gate.Note(audit.Detach, relay.NoSurface, end.reason)
	}
	unrecorded := p.gate.Close()
	if p.daemon != "" {
		p.store.saveFinalState(p.status(), end.over)
	}
	endedWellInView := end.status == 0 && !end.unseen && !p.Detach
	p.saveScreens(endedWellInView)
	if p.SharedLog != "" && end.over {
		p.Folder.Forget()
	}
	p.control.close()
	close(p.saved)
	if l := p.connector.link.Load(); l != nil {
		p.display.dropLink() // so that no pane waits for its view to come back
		l.Conn.Close(closeTimeout)
	}
	p.display.close()
	p.control.calls.Wait()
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
