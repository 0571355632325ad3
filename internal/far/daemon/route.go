package daemon

import (
	"os"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// onRoute carries out a run of `tmux` that names another server, or none.
func (d *Daemon) onRoute(c client, f wire.Frame) {
	route, err := wire.Parse[wire.Route](f)
	if err != nil {
		return
	}
	f, err = wire.ReadFrame(c.frames, nil)
	if err == nil {
		d.invoke(c, f, &route)
	}
}

// refuseSibling returns a denial, which is on record, if a process in none of our panes is under another workspace's keeper.
func (d *Daemon) refuseSibling(from shimapi.Origin, pid int) *relay.Error {
	if from.Caller != relay.NoSurface {
		return nil
	}
	for ancestor := range procinfo.Ancestors(pid) {
		if ancestor == os.Getppid() {
			break
		}
		if socket := procinfo.Getenv(ancestor, wire.DaemonVariable); socket != "" && socket != d.socket {
			denial := &relay.Error{Code: relay.CodeWorkspaceDenied, Message: "denied: the caller is in the workspace at " + socket + ", and a pane reaches only its own"}
			d.Record(from, wire.Entry{What: wire.Decided, Denial: denial})
			return denial
		}
	}
	return nil
}
