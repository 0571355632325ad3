package client

import (
	"slices"
	"strings"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
)

// RecordAct puts an act of the user's own into a workspace's log. A record with no Event is an allowed decision.
func RecordAct(folder state.Folder, settings *config.Settings, r audit.Record) error {
	stored, err := folder.Load()
	if err != nil {
		return err
	}
	r.WorkspaceID = stored.ID
	return audit.AppendByUser(folder.Path, settings.Audit.Log, originOf(stored), r)
}

// originOf names the policy that this machine last gave the workspace, and not one that is only saved.
func originOf(stored state.Workspace) audit.Origin {
	given := stored.Policies.Given
	if len(given) == 0 || stored.Policies.Daemon != stored.Daemon {
		return audit.NewOrigin(stored.Target.Host(), stored.Account, nil)
	}
	return audit.NewOrigin(stored.Target.Host(), stored.Account, &given[len(given)-1])
}

// recordCommand writes the tmux command line itself, with its status.
func (r *Recorder) recordCommand(status int) error {
	stored := r.workspace.Folder.LoadOrEmpty()
	return unrecorded(r.log.Append(audit.Record{
		Origin: originOf(stored), Workspace: r.workspace.Folder.Name, WorkspaceID: stored.ID,
		Caller: audit.User, Event: audit.Decision, Decision: audit.Allow, Method: audit.MethodTmux, Argv: r.Argv, Status: &status,
	}))
}

// onlyReads reports whether a tmux command line is sure to change nothing.
func onlyReads(argv []string) bool {
	readers := []string{"ls", "list-", "show", "display-message", "has", "capture", "info", "server-info", "-V"}
	starts := true
	for _, word := range argv {
		reads := word == "display" || slices.ContainsFunc(readers, func(name string) bool { return strings.HasPrefix(word, name) })
		if starts && !reads {
			return false
		}
		starts = strings.HasSuffix(word, ";")
	}
	return true
}
