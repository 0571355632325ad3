package herdrtest

import (
	"cmp"
	"strings"

	"github.com/stretchr/testify/assert"
)

const version, protocol = "0.8.2", 20

// outcome has the fields of every result and event.
type outcome struct {
	Type        string `json:"type,omitempty"`
	Version     string `json:"version,omitempty"`
	Protocol    int    `json:"protocol,omitempty"`
	PaneID      string `json:"pane_id,omitempty"`
	WorkspaceID string `json:"workspace_id,omitempty"`
	Shown       *bool  `json:"shown,omitempty"`
	Reason      string `json:"reason,omitempty"`

	Pane     *Pane     `json:"pane,omitempty"`
	Tab      *Tab      `json:"tab,omitempty"`
	Layout   *Tab      `json:"layout,omitempty"`
	Snapshot *snapshot `json:"snapshot,omitempty"`
	Move     *moved    `json:"move_result,omitempty"`
	Zoom     *zoomed   `json:"zoom,omitempty"`
	*origin
}

type snapshot struct {
	Version       string     `json:"version"`
	Protocol      int        `json:"protocol"`
	FocusedPaneID string     `json:"focused_pane_id"`
	Tabs          []*Tab     `json:"tabs"`
	Panes         []*Pane    `json:"panes"`
	Layouts       []geometry `json:"layouts"`
	Workspaces    [0]int     `json:"workspaces"`
	Agents        [0]int     `json:"agents"`
}

type origin struct {
	PaneID      string `json:"previous_pane_id"`
	TabID       string `json:"previous_tab_id"`
	WorkspaceID string `json:"previous_workspace_id"`
}

type moved struct {
	origin
	Changed       bool     `json:"changed"`
	Pane          *Pane    `json:"pane"`
	Layout        geometry `json:"target_layout"`
	FocusedPaneID string   `json:"focused_pane_id"`
}

type zoomed struct {
	geometry
	PaneID       string   `json:"pane_id"`
	Layout       geometry `json:"layout"`
	Changed      bool     `json:"changed"`
	ZoomChanged  bool     `json:"zoom_changed"`
	FocusChanged bool     `json:"focus_changed"`
}

type geometry struct {
	*Tab
	Area   rect     `json:"area"`
	Panes  []placed `json:"panes"`
	Splits [0]int   `json:"splits"`
}

type placed struct {
	PaneID  string `json:"pane_id"`
	Focused bool   `json:"focused"`
	Rect    rect   `json:"rect"`
}

type rect struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

func measure(tab *Tab) geometry {
	g := geometry{Tab: tab, Area: rect{Width: cols, Height: rows}}
	var walk func(n *Node, area rect)
	walk = func(n *Node, area rect) {
		first, second := area, area
		switch n.Direction {
		case "right":
			first.Width = int(n.Ratio * float64(area.Width))
			second.X = area.X + first.Width
			second.Width = area.Width - first.Width
		case "down":
			first.Height = int(n.Ratio * float64(area.Height))
			second.Y = area.Y + first.Height
			second.Height = area.Height - first.Height
		default:
			g.Panes = append(g.Panes, placed{PaneID: n.PaneID, Rect: area})
			return
		}
		walk(n.First, first)
		walk(n.Second, second)
	}
	walk(tab.Root, g.Area)
	return g
}

func missing(what string) *refusal { return &refusal{what + "_not_found", "no such " + what} }

func (s *Server) answer(method string, p Params) (*outcome, *refusal) {
	switch method {
	case "ping":
		return &outcome{Type: "pong", Version: version, Protocol: protocol}, nil
	case "events.subscribe":
		return &outcome{Type: "subscription_started"}, nil
	case "notification.show":
		shown := s.toasts == "shown"
		return &outcome{Type: "notification_show", Shown: &shown, Reason: cmp.Or(s.toasts, "disabled")}, nil
	case "session.snapshot":
		now := &snapshot{Version: version, Protocol: protocol, FocusedPaneID: s.focused.ID, Tabs: s.tabs, Panes: s.panes, Layouts: []geometry{}}
		for _, tab := range s.tabs {
			now.Layouts = append(now.Layouts, measure(tab))
		}
		return &outcome{Type: "session_snapshot", Snapshot: now}, nil
	case "layout.apply":
		assert.Empty(s.t, p.TabID, "herdr would replace this tab and end its processes")
		pane := s.spawn(p.WorkspaceID, p.TabLabel, p.Root)
		if p.Focus {
			s.focused = pane
		}
		return &outcome{Type: "layout_apply", Layout: s.tab(pane.TabID)}, nil
	}
	if !strings.HasPrefix(method, "pane.") {
		return s.answerForTab(method, p)
	}
	assert.NotEmpty(s.t, p.PaneID, "%s would act on the focused pane", method)
	if pane := s.pane(p.PaneID); pane != nil {
		return s.answerForPane(method, pane, p)
	}
	return nil, missing("pane")
}

func (s *Server) unknown(method string) (*outcome, *refusal) {
	s.t.Errorf("the fake herdr has no method %s", method)
	return nil, &refusal{"invalid_request", "unknown method"}
}

func (s *Server) answerForTab(method string, p Params) (*outcome, *refusal) {
	tab := s.tab(p.TabID)
	if tab == nil {
		kind, _, _ := strings.Cut(method, ".")
		return nil, missing(kind)
	}
	switch method {
	case "tab.rename":
		tab.Label = p.Label
		return &outcome{Type: "tab_info", Tab: tab}, nil
	case "layout.export":
		return &outcome{Type: "layout_export", Layout: tab}, nil
	case "layout.set_split_ratio":
		n := tab.Root
		for _, second := range p.Path {
			if n != nil && second {
				n = n.Second
			} else if n != nil {
				n = n.First
			}
		}
		if n == nil || n.Type != "split" {
			return nil, missing("split")
		}
		n.Ratio = p.Ratio
		return &outcome{Type: "layout_split_ratio_set", Layout: tab}, nil
	}
	return s.unknown(method)
}

func (s *Server) answerForPane(method string, pane *Pane, p Params) (*outcome, *refusal) {
	switch method {
	case "pane.move":
		return s.move(pane, p.Destination)
	case "pane.rename":
		pane.Label = p.Label
		return &outcome{Type: "pane_info", Pane: pane}, nil
	case "pane.focus":
		s.focused = pane
		return &outcome{Type: "pane_info", Pane: pane}, nil
	case "pane.zoom":
		tab := s.tab(pane.TabID)
		tab.Zoomed = p.Mode == "on"
		s.focused = pane
		return &outcome{Type: "pane_zoom", Zoom: &zoomed{geometry: measure(tab), Layout: measure(tab), PaneID: pane.ID, Changed: true}}, nil
	case "pane.close":
		s.close(pane, "pane_closed")
	case "pane.report_agent":
		pane.Agent = p.Agent
		pane.Status = p.State
	case "pane.release_agent":
		pane.Agent = ""
		pane.Status = "unknown"
	default:
		return s.unknown(method)
	}
	return &outcome{Type: "ok"}, nil
}

func (s *Server) move(pane *Pane, to Destination) (*outcome, *refusal) {
	result := &moved{origin: origin{pane.ID, pane.TabID, pane.WorkspaceID}, Pane: pane, Changed: true}
	switch tab := s.tab(to.TabID); {
	case to.Type == "new_tab":
		s.unlink(pane)
		s.newTab(pane, cmp.Or(to.WorkspaceID, pane.WorkspaceID), to.Label)
	case tab == nil:
		return nil, missing("tab")
	case tab.Root.find(to.TargetPaneID) == nil:
		return nil, missing("target_pane")
	case tab.ID == pane.TabID || tab.Zoomed || s.tab(pane.TabID).Zoomed:
		result.Changed = false
	default:
		s.unlink(pane)
		pane.TabID = tab.ID
		if pane.WorkspaceID != tab.WorkspaceID {
			pane.ID = s.newID(tab.WorkspaceID, "p")
			pane.WorkspaceID = tab.WorkspaceID
		}
		target := tab.Root.find(to.TargetPaneID)
		*target = Node{Type: "split", Direction: to.Split, Ratio: cmp.Or(to.Ratio, 0.5), First: new(*target), Second: &Node{Type: "pane", PaneID: pane.ID}}
	}
	if result.Changed {
		s.emit(outcome{Type: "pane_moved", Pane: pane, origin: &result.origin})
	}
	result.Layout = measure(s.tab(pane.TabID))
	result.FocusedPaneID = s.focused.ID
	return &outcome{Type: "pane_move", Move: result}, nil
}
