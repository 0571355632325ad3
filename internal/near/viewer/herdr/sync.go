package herdr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Sync implements viewer.Mirror. A call that herdr refuses is not made again, and stops no other.
func (v *Viewer) Sync(ctx context.Context, s *viewer.Scene) (err error) {
	windows := map[wire.WindowID]bool{}
	tabs := map[string]bool{}
	for _, p := range s.Shown() {
		if v.sent[p.Local] == nil {
			continue
		}
		err = cmp.Or(err, v.relocate(ctx, s, p), v.syncPane(ctx, p))
		windows[p.Window] = true
		if info, ok := v.find(p.Local); ok && !tabs[info.TabID] {
			tabs[info.TabID] = true
			err = cmp.Or(err, v.nameTab(ctx, info.TabID, s.TabName(p.Window)))
		}
	}
	maps.DeleteFunc(v.tabs, func(id, _ string) bool { return !tabs[id] })
	maps.DeleteFunc(v.windows, func(id wire.WindowID, _ *window) bool { return !windows[id] })
	for id := range windows {
		err = cmp.Or(err, v.syncWindow(ctx, s, id))
	}
	if p := s.Pane(s.Focus); p != nil {
		err = cmp.Or(err, v.callIfFocused(ctx, s, p.Local, "pane.focus", params{}))
	}
	return err
}

// relocate follows a pane that the far side moved to another window.
func (v *Viewer) relocate(ctx context.Context, s *viewer.Scene, p *viewer.Pane) error {
	sent := v.sent[p.Local]
	if p.Local == v.home || sent.window == p.Window {
		return nil
	}
	sent.window = p.Window
	split, beside, err := v.place(ctx, s, p)
	if err != nil {
		return err
	}
	if beside {
		_, err := v.move(ctx, p.Local, v.beside(split))
		return err
	}
	info, _ := v.find(p.Local)
	moved, err := v.move(ctx, p.Local, &destination{Type: "new_tab", WorkspaceID: info.WorkspaceID, Label: s.TabName(p.Window)})
	if info, ok := v.find(p.Local); ok && moved {
		v.tabs[info.TabID] = s.TabName(p.Window)
	}
	return err
}

func (v *Viewer) syncPane(ctx context.Context, p *viewer.Pane) (err error) {
	label := p.ShortLabel()
	state := reportOf(p)
	if p.Local == v.home {
		label = cmp.Or(p.Name, p.Title)
		if isShell(p.Command) && p.Agent.State == "" {
			state = report{}
		}
	}
	if sent := v.sent[p.Local]; label != "" && label != sent.label {
		sent.label = label
		err = v.callPane(ctx, p.Local, "pane.rename", params{Label: label})
	}
	return cmp.Or(err, v.report(ctx, p.Local, state))
}

func (v *Viewer) nameTab(ctx context.Context, id, name string) error {
	if was, made := v.tabs[id]; !made || was == name {
		return nil
	}
	v.tabs[id] = name
	if _, err := v.client.call(ctx, "tab.rename", params{TabID: id, Label: name}); !isNotFound(err) {
		return err
	}
	return nil
}

func (v *Viewer) syncWindow(ctx context.Context, s *viewer.Scene, id wire.WindowID) (err error) {
	far := s.Windows[id]
	sent := v.windows[id]
	if sent == nil {
		sent = &window{}
		v.windows[id] = sent
	}
	layout := viewer.Prune(far.Layout, func(id relay.SurfaceID) bool { p := s.Pane(id); return p != nil && p.Local != "" })
	if key := fmt.Sprint(layout); key != sent.layout {
		sent.layout = key
		err = v.setRatios(ctx, s, layout)
	}
	zoomed := ""
	if far.Zoomed != nil && s.Pane(*far.Zoomed) != nil {
		zoomed = s.Pane(*far.Zoomed).Local
	}
	was := sent.zoomed
	sent.zoomed = zoomed
	switch zoomed {
	case was:
		return err
	case "":
		return cmp.Or(err, v.callIfFocused(ctx, s, was, "pane.zoom", params{Mode: "off"}))
	}
	return cmp.Or(err, v.callIfFocused(ctx, s, zoomed, "pane.zoom", params{Mode: "on"}))
}

// callIfFocused makes a call that moves the focus, unless that would take it from a pane of the user's.
func (v *Viewer) callIfFocused(ctx context.Context, s *viewer.Scene, local, method string, p params) error {
	now, err := v.refresh(ctx)
	if err != nil || !slices.ContainsFunc(s.Shown(), func(p *viewer.Pane) bool {
		info, ok := v.find(p.Local)
		return ok && info.PaneID == now.FocusedPaneID
	}) {
		return err
	}
	return v.callPane(ctx, local, method, p)
}

// report is a pane's line in herdr's sidebar; the zero report is no line.
type report struct{ agent, state, message string }

func (v *Viewer) report(ctx context.Context, local string, next report) error {
	sent := v.sent[local]
	was := sent.report
	sent.report = next
	switch next {
	case was:
		return nil
	case report{}:
		return v.callPane(ctx, local, "pane.release_agent", params{Source: source, Agent: was.agent})
	}
	return v.callPane(ctx, local, "pane.report_agent", params{Source: source, Agent: next.agent, State: next.state, Message: next.message})
}

var herdrStates = map[agentstate.State]string{
	agentstate.Blocked: "blocked", agentstate.Error: "blocked", agentstate.Working: "working",
	agentstate.Done: "idle", agentstate.Idle: "idle", agentstate.Unknown: "unknown",
}

var agentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z][a-z0-9_-]{0,24}$`) })

// reportOf puts an agent's state in herdr's words, which lack done and error.
func reportOf(p *viewer.Pane) report {
	// herdr drops the reports under a name that it knows, such as claude, once that agent has ended in the pane.
	r := report{agent: strings.TrimPrefix(agentName().FindString(p.Command)+"-remote", "-"), state: "unknown"}
	switch {
	case p.Dead && p.Status != 0:
		r.state, r.message = "blocked", fmt.Sprintf("exited with status %d", p.Status)
	case p.Dead:
		r.state, r.message = "idle", "exited"
	case p.Agent.State != "":
		r.state, r.message = herdrStates[p.Agent.State], p.Agent.Message
	}
	return r
}

func isShell(command string) bool {
	return command == "" || agent.IsInteractiveShell([]string{command})
}
