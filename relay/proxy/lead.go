package proxy

import (
	"fmt"

	"tethermux/internal/near/state"
	"tethermux/internal/shared/launch"
)

// RenameError is the host's answer that a launch belongs under another of its Names. An empty Name means that it
// should be asked again. Nothing was started or attached.
type RenameError struct {
	Name string
	// Connection is for the next try's Options, and spares that a login.
	Connection *Connection
}

func (RenameError) Error() string { return "every default name belongs to another workspace" }

// noteLead follows the first welcome. It shows what an earlier workspace of the name left, and says what became of the launch.
func (p *Proxy) noteLead(h handshake) {
	if h.ended != nil && *h.ended != 0 {
		p.showScreens()
	}
	_ = p.Folder.SaveScreens(nil) // If they cannot be removed, this workspace's end replaces them.
	switch name := p.Folder.Name; {
	case h.welcome.Created && p.Renamed != "":
		p.notifier.warn(p.Renamed)
	case h.welcome.Created:
	case h.welcome.Restarted:
		p.notifier.warn("the lead of " + name + " had failed, and was started again beside the other panes")
	}
}

// resumeHint names the way back to a lost lead, if this machine knows how it was started.
func (p *Proxy) resumeHint(onlyClaude bool) string {
	w := p.Folder.LoadOrEmpty()
	if w.Lead == nil || onlyClaude && w.Lead.Kind != launch.KindClaude {
		return ""
	}
	return fmt.Sprintf("`tethermux resume %s` starts its lead again", p.Folder.Name)
}

// leadEnded returns the ending for a workspace that has ended in order. message is empty if the user has seen the end.
func (p *Proxy) leadEnded(status int, message string) ending {
	end := ending{status: status, over: true, message: message, unseen: message != ""}
	if status == 0 {
		p.store.update(func(w *state.Workspace) { w.Lead = nil })
	}
	hint := p.resumeHint(message == "")
	switch {
	case status == 0 || hint == "":
	case message == "":
		end.message = fmt.Sprintf("%s ended with status %d; %s", p.Folder.Name, status, hint)
	default:
		end.message += ", and " + hint
	}
	return end
}
