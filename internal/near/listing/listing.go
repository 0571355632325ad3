// Package listing is `tethermux ls`.
package listing

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"tethermux/internal/near/control"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Workspace is one element of the JSON output.
type Workspace struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// State is attached, reconnecting or detached.
	State string `json:"state"`
	// Seen is set if the host was not asked, and says when the panes were as listed.
	Seen        time.Time `json:"seen,omitzero"`
	ParkedKills int       `json:"parked_kills,omitempty"`
	Panes       []Pane    `json:"panes"`
}

// Pane is one of a workspace's panes.
type Pane struct {
	ID relay.SurfaceID `json:"id"`
	// State is running, dead or quarantined.
	State   string    `json:"state"`
	Status  *int      `json:"status,omitempty"`
	Title   string    `json:"title"`
	Command string    `json:"command"`
	Started time.Time `json:"started,omitzero"`
}

// Known lists the workspaces that were running when this machine last reached them. It dials no host.
func Known(warn func(error)) ([]Workspace, error) {
	folders, err := state.All()
	var workspaces []Workspace
	for _, folder := range folders {
		stored, err := folder.Load()
		if err != nil {
			warn(err)
		}
		if stored.Daemon == "" {
			continue
		}
		w := Workspace{Name: folder.Name, Host: stored.Target.Host(), State: "detached", ParkedKills: len(stored.Parked)}
		status, err := control.Status(folder.Name)
		switch {
		case err != nil:
			w.Seen = stored.Seen
			status = wire.Status{Panes: stored.Panes, Quarantined: stored.Quarantined}
		case status.Attached:
			w.State = "attached"
		default:
			w.State = "reconnecting"
			w.Seen = stored.Seen
		}
		w.Panes = panes(status)
		workspaces = append(workspaces, w)
	}
	return workspaces, err
}

// On asks a host for its workspaces, whichever machine started them.
func On(ctx context.Context, target transport.Target, console transport.Console) ([]Workspace, error) {
	running, err := control.List(ctx, transport.NewDialer(target, console).Dial)
	var workspaces []Workspace
	for _, status := range running {
		w := Workspace{Name: viewer.Text(status.Name), Host: target.Host(), State: "detached", Panes: panes(status)}
		if status.Attached {
			w.State = "attached"
		}
		workspaces = append(workspaces, w)
	}
	slices.SortFunc(workspaces, func(a, b Workspace) int { return strings.Compare(a.Name, b.Name) })
	return workspaces, err
}

func panes(status wire.Status) []Pane {
	listed := []Pane{}
	quarantined := map[relay.SurfaceID]bool{}
	for _, id := range status.Quarantined {
		quarantined[id] = true
	}
	for _, p := range status.Panes {
		pane := Pane{ID: p.ID, State: "running", Title: viewer.Text(p.Title), Command: viewer.Text(p.Command)}
		if p.Started > 0 && p.Started < 1<<35 { // JSON has no years beyond 9999
			pane.Started = time.Unix(p.Started, 0)
		}
		if p.Dead {
			pane.State = "dead"
			pane.Status = &p.Status
		}
		if quarantined[p.ID] {
			pane.State = "quarantined"
			delete(quarantined, p.ID)
		}
		listed = append(listed, pane)
	}
	for id := range quarantined {
		listed = append(listed, Pane{ID: id, State: "quarantined"})
	}
	slices.SortFunc(listed, func(a, b Pane) int { return int(a.ID) - int(b.ID) })
	return listed
}

// WriteJSON writes an array, also for no workspace.
func WriteJSON(w io.Writer, workspaces []Workspace) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(append([]Workspace{}, workspaces...))
}

// WriteTable writes a line for each workspace, with its panes below it.
func WriteTable(w io.Writer, workspaces []Workspace, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, workspace := range workspaces {
		fmt.Fprintf(table, "%s  %s on %s", workspace.Name, workspace.State, workspace.Host)
		if !workspace.Seen.IsZero() {
			fmt.Fprintf(table, ", as seen %s ago", age(now, workspace.Seen))
		}
		if workspace.ParkedKills > 0 {
			fmt.Fprint(table, ", with a kill parked")
		}
		fmt.Fprintln(table)
		for _, pane := range workspace.Panes {
			if pane.Status != nil {
				pane.State += fmt.Sprintf(" (status %d)", *pane.Status)
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", pane.ID, pane.State, age(now, pane.Started), pane.Command, pane.Title)
		}
	}
	return table.Flush()
}

func age(now, then time.Time) string {
	switch seconds := int(max(now.Sub(then), 0).Seconds()); {
	case then.IsZero():
		return ""
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm", seconds/60)
	case seconds < 86400:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds%3600/60)
	default:
		return fmt.Sprintf("%dd%02dh", seconds/86400, seconds%86400/3600)
	}
}
