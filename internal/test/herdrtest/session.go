package herdrtest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"

	"tethermux/internal/shared/screen"
)

const cols, rows = 200, 50

// Pane is one terminal.
type Pane struct {
	ID          string `json:"pane_id"`
	TerminalID  string `json:"terminal_id"`
	WorkspaceID string `json:"workspace_id"`
	TabID       string `json:"tab_id"`
	Label       string `json:"label,omitempty"`
	Agent       string `json:"agent,omitempty"`
	Status      string `json:"agent_status"`
	Focused     bool   `json:"focused"`
	Revision    int    `json:"revision"`
	// Text is what is on its screen.
	Text string `json:"-"`

	pty     *os.File
	process *os.Process
	screen  *screen.Screen
}

// Tab is a tree of panes.
type Tab struct {
	ID          string `json:"tab_id"`
	WorkspaceID string `json:"workspace_id"`
	Label       string `json:"label"`
	Zoomed      bool   `json:"zoomed"`
	Root        *Node  `json:"root"`
	// These are there because the schema requires them.
	FocusedPaneID string `json:"focused_pane_id"`
	Status        string `json:"agent_status"`
	Number        int    `json:"number"`
	PaneCount     int    `json:"pane_count"`
	Focused       bool   `json:"focused"`
}

// Node is a pane or a split.
type Node struct {
	Type      string   `json:"type"`
	PaneID    string   `json:"pane_id,omitempty"`
	Label     string   `json:"label,omitempty"`
	Command   []string `json:"command,omitempty"`
	Direction string   `json:"direction,omitempty"`
	Ratio     float64  `json:"ratio,omitempty"`
	First     *Node    `json:"first,omitempty"`
	Second    *Node    `json:"second,omitempty"`
}

// String draws a tree, such as "(w1:p2 right 0.3 w1:p4)".
func (n *Node) String() string {
	if n.Type == "pane" {
		return n.PaneID
	}
	return fmt.Sprintf("(%s %s %v %s)", n.First, n.Direction, n.Ratio, n.Second)
}

func (n *Node) find(id string) *Node {
	if n == nil || n.PaneID == id {
		return n
	}
	return cmp.Or(n.First.find(id), n.Second.find(id))
}

func (n *Node) without(id string) *Node {
	if n.Type == "pane" {
		if n.PaneID == id {
			return nil
		}
		return n
	}
	n.First = n.First.without(id)
	n.Second = n.Second.without(id)
	if n.First == nil || n.Second == nil {
		return cmp.Or(n.First, n.Second)
	}
	return n
}

func (s *Server) newID(workspace, kind string) string {
	s.serial++
	return fmt.Sprintf("%s:%s%X", workspace, kind, s.serial)
}

func (s *Server) pane(id string) *Pane {
	if i := slices.IndexFunc(s.panes, func(p *Pane) bool { return p.ID == id }); i >= 0 {
		return s.panes[i]
	}
	return nil
}

func (s *Server) tab(id string) *Tab {
	if i := slices.IndexFunc(s.tabs, func(t *Tab) bool { return t.ID == id }); i >= 0 {
		return s.tabs[i]
	}
	return nil
}

// newTab puts p in a tab of its own. In another workspace it gets another id.
func (s *Server) newTab(p *Pane, workspace, label string) *Tab {
	if p.WorkspaceID != workspace {
		p.ID = s.newID(workspace, "p")
		p.WorkspaceID = workspace
	}
	tab := &Tab{ID: s.newID(workspace, "t"), WorkspaceID: workspace, Label: label, Status: "unknown", Root: &Node{Type: "pane", PaneID: p.ID}}
	s.tabs = append(s.tabs, tab)
	p.TabID = tab.ID
	return tab
}

func (s *Server) unlink(p *Pane) {
	tab := s.tab(p.TabID)
	tab.Root = tab.Root.without(p.ID)
	if tab.Root == nil {
		s.tabs = slices.DeleteFunc(s.tabs, func(t *Tab) bool { return t == tab })
	}
}

func (s *Server) spawn(workspace, tabLabel string, leaf *Node) *Pane {
	p := &Pane{TerminalID: s.newID("term", ""), Label: leaf.Label, Status: "unknown", screen: screen.New(cols, rows, 0)}
	s.newTab(p, workspace, tabLabel)
	s.panes = append(s.panes, p)
	s.focused = cmp.Or(s.focused, p)

	cmd := exec.Command(leaf.Command[0], leaf.Command[1:]...)
	cmd.Env = slices.Concat(s.env, []string{"TERM=xterm-256color", "HERDR_ENV=1", "HERDR_SOCKET_PATH=" + s.Socket, "HERDR_PANE_ID=" + p.ID})
	var err error
	if p.pty, err = pty.StartWithSize(cmd, &pty.Winsize{Cols: cols, Rows: rows}); !assert.NoError(s.t, err) {
		return p
	}
	p.process = cmd.Process
	s.running.Go(func() {
		defer p.pty.Close()
		buffer := make([]byte, 4096)
		for {
			n, err := p.pty.Read(buffer)
			if err != nil {
				break
			}
			s.mu.Lock()
			p.screen.Write(buffer[:n])
			s.mu.Unlock()
		}
		s.mu.Lock()
		s.close(p, "pane_exited")
		s.mu.Unlock()
		_ = cmd.Wait()
	})
	return p
}

func (s *Server) close(p *Pane, event string) {
	if !slices.Contains(s.panes, p) {
		return
	}
	s.unlink(p)
	s.panes = slices.DeleteFunc(s.panes, func(q *Pane) bool { return q == p })
	if s.focused == p && len(s.panes) > 0 {
		s.focused = s.panes[0]
	}
	if p.process != nil {
		_ = syscall.Kill(-p.process.Pid, syscall.SIGHUP)
	}
	s.emit(outcome{Type: event, PaneID: p.ID, WorkspaceID: p.WorkspaceID})
}

// Run starts a pane of the user's in a new tab, and returns its id.
func (s *Server) Run(argv ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spawn("w1", "theirs", &Node{Command: argv}).ID
}

// Type is the user typing in a pane.
func (s *Server) Type(id, text string) {
	s.mu.Lock()
	p := s.pane(id)
	s.mu.Unlock()
	if assert.NotNil(s.t, p, "no pane %s", id) {
		_, err := p.pty.WriteString(text)
		assert.NoError(s.t, err)
	}
}

// Panes returns a copy of each pane, oldest first.
func (s *Server) Panes() (panes []Pane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.panes {
		p.Focused = p == s.focused
		p.Text = string(p.screen.Capture(screen.CaptureOptions{End: rows, Join: true}))
		panes = append(panes, *p)
	}
	return panes
}

// Tabs draws each tab: its label, a Z if it is zoomed, and its tree.
func (s *Server) Tabs() (tabs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tab := range s.tabs {
		zoomed := ""
		if tab.Zoomed {
			zoomed = "Z "
		}
		tabs = append(tabs, fmt.Sprintf("%s: %s%s", tab.Label, zoomed, tab.Root))
	}
	return tabs
}
