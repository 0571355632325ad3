// Package listing is `tethermux ls`.
package listing

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"tethermux/internal/near/client"
	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Workspace is one element of the JSON output.
type Workspace struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// State is attached, reconnecting, detached, not answering, older release, ended, crashed or on another node.
	State string `json:"state"`
	// Version is the release that its daemon runs, if the host was asked.
	Version string `json:"version,omitempty"`
	// Died is set for one that has crashed. Its one pane then stands for the lead.
	Died *Death `json:"died,omitempty"`
	// Node is that other node, which shares the host's home.
	Node string `json:"node,omitempty"`
	// Seen is set if the host was not asked, and says when the panes were as listed.
	Seen time.Time `json:"seen,omitzero"`
	// Error says why the host could not be asked.
	Error       string         `json:"error,omitempty"`
	ParkedKills int            `json:"parked_kills,omitempty"`
	Forwards    []wire.Forward `json:"forwards,omitempty"`
	Panes       []Pane         `json:"panes"`
	// resumable is set if this machine knows how its lead was started.
	resumable bool
}

// Ended is the State of a workspace that has ended in order.
const Ended = "ended"

// Death tells of a workspace that has ended although nobody asked it to.
type Death struct {
	At  time.Time `json:"at,omitzero"`
	Why string    `json:"why"`
}

// Advice says what the user can do about a workspace that has died.
func (w *Workspace) Advice() string {
	forget := fault.Command("kill", w.Name) + " forgets it"
	if !w.resumable {
		return "the command that started it starts it again, and " + forget
	}
	return fault.Command("resume", w.Name) + " starts its lead again, and " + forget
}

func (w *Workspace) setDeath(death wire.Death) {
	w.State, w.Seen = "crashed", time.Time{}
	w.Died = &Death{At: moment(death.At), Why: fault.Long(death.Why)}
	w.Panes = []Pane{{ID: relay.Lead, AnsweredIn: relay.Lead, State: Dead, Agent: Agent{State: agentstate.Error, Since: w.Died.At, Message: "died: " + w.Died.Why}}}
}

// Stored describes a workspace as it was last known.
func Stored(name string, stored state.Workspace) Workspace {
	w := Workspace{Name: name, Host: stored.Target.Host(), State: "detached", Seen: stored.Seen, ParkedKills: len(stored.Parked)}
	w.Panes = panes(wire.Status{Panes: stored.Panes, Quarantined: stored.Quarantined})
	for i := range w.Panes {
		w.Panes[i].Shown = false
	}
	w.resumable = stored.Lead != nil
	if stored.Death != nil {
		w.setDeath(*stored.Death)
	} else if stored.Gone {
		w.State, w.Seen, w.Panes = Ended, time.Time{}, []Pane{}
	}
	return w
}

// SetFromProxy takes what the workspace's proxy on this machine says.
func (w *Workspace) SetFromProxy(status wire.Status) {
	w.Forwards = status.Forwards
	if status.Attached {
		w.SetFromHost(status)
		return
	}
	w.State = "reconnecting"
	w.Panes = panes(status)
}

// SetFromHost takes what the host says.
func (w *Workspace) SetFromHost(status wire.Status) {
	w.State = "detached"
	w.Seen = time.Time{}
	w.Panes = panes(status)
	w.Died = nil
	if status.Release.Version != "" {
		w.Version = fault.Short(status.Release.String())
	}
	switch {
	case status.Death != nil:
		w.setDeath(*status.Death)
	case status.Older:
		w.State = "older release"
		w.Error = "finish its work with that release, or end it with `tethermux kill`"
	case status.NotAnswering:
		w.State = "not answering"
	case status.Node != "":
		w.State = "on another node"
		w.Node = fault.Short(status.Node)
	case status.Attached:
		w.State = "attached"
	}
}

// Known lists the workspaces that were running when this machine last reached them, or have died. It dials no host.
func Known(warn func(error)) ([]Workspace, error) {
	folders, err := state.All()
	var workspaces []Workspace
	for _, folder := range folders {
		stored, err := folder.Load()
		if err != nil {
			warn(err)
		}
		if !stored.Current() {
			continue
		}
		w := Stored(folder.Name, stored)
		status, err := client.ProxyStatus(folder.Name)
		if err == nil {
			w.SetFromProxy(status)
		}
		workspaces = append(workspaces, w)
	}
	return workspaces, err
}

// On asks a host for its workspaces, whichever machine started them.
func On(ctx context.Context, target transport.Target, console transport.Console) ([]Workspace, error) {
	running, err := client.List(ctx, transport.NewDialer(target, console))
	if err == nil {
		settings, _ := config.Load("", target.Account()) // a broken config leaves the built-in patterns
		if err := state.NoteListed(target, settings.Audit.Log.Redactor, running); err != nil {
			console.Notice("these names were not kept for `attach` and `kill`: " + err.Error())
		}
	}
	var workspaces []Workspace
	for _, status := range running {
		w := Workspace{Name: fault.Short(status.Name), Host: target.Host()}
		w.SetFromHost(status)
		workspaces = append(workspaces, w)
	}
	slices.SortFunc(workspaces, func(a, b Workspace) int { return strings.Compare(a.Name, b.Name) })
	return workspaces, err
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
		if workspace.Node != "" {
			workspace.State = "running"
			workspace.Host = workspace.Node + ", another node of " + workspace.Host
		}
		fmt.Fprintf(table, "%s  %s on %s", workspace.Name, workspace.State, workspace.Host)
		if !workspace.Seen.IsZero() {
			fmt.Fprintf(table, ", as seen %s ago", Age(now, workspace.Seen))
		}
		if workspace.Error != "" {
			fmt.Fprint(table, "; ", workspace.Error)
		}
		if workspace.Died != nil {
			fmt.Fprintf(table, " %s ago: %s; %s", Age(now, workspace.Died.At), workspace.Died.Why, workspace.Advice())
			workspace.Panes = nil
		}
		if workspace.ParkedKills > 0 {
			fmt.Fprint(table, ", with a kill waiting")
		}
		fmt.Fprintln(table)
		for _, forward := range workspace.Forwards {
			fmt.Fprintf(table, "  forward %s\n", forward)
		}
		for _, pane := range workspace.Panes {
			if pane.Status != nil {
				pane.State += fmt.Sprintf(" (status %d)", *pane.Status)
			}
			if !pane.Shown && slices.ContainsFunc(workspace.Panes, func(p Pane) bool { return p.Shown }) {
				pane.State += ", not shown"
			}
			if pane.ID == relay.Lead {
				pane.Name = pane.Label()
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\t%s\t%s\n",
				pane.ID, pane.State, Age(now, pane.Started), pane.Command, pane.Name, pane.Agent.State, cmp.Or(pane.Agent.Message, pane.Title))
		}
	}
	return table.Flush()
}

// Age words the time since then in a few characters.
func Age(now, then time.Time) string {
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
