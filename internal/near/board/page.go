package board

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tethermux/internal/near/listing"
	"tethermux/internal/shared/agentstate"
)

// page is what the live board shows, and which row is selected. It does no I/O.
type page struct {
	workspaces []listing.Workspace
	rows       []row
	// Once the user has moved it, the selection stays with its pane as the rows change places.
	selection int
	moved     bool
	top       int
	notice    string
	colour    bool
}

func (p *page) set(workspaces []listing.Workspace) {
	before, _ := p.selected()
	p.workspaces = workspaces
	p.rows = rowsOf(workspaces)
	if at := slices.IndexFunc(p.rows, func(r row) bool { return r.Place == before }); at >= 0 && p.moved {
		p.selection = at
	}
	p.selection = max(min(p.selection, len(p.rows)-1), 0)
}

func (p *page) move(by int) {
	p.selection = max(min(p.selection+by, len(p.rows)-1), 0)
	p.moved = true
}

func (p *page) selected() (Place, bool) {
	if len(p.rows) == 0 {
		return Place{}, false
	}
	return p.rows[p.selection].Place, true
}

// destination is the selected pane or, if that waits for an answer in its lead, the lead.
func (p *page) destination() Place {
	r := p.rows[p.selection]
	return Place{r.Workspace, r.answeredIn}
}

// lines returns at most height lines of at most width cells.
func (p *page) lines(width, height int, now time.Time) []string {
	t := newTable(p.rows, width, p.colour, now)
	head := []string{p.summary(t), "", t.header()}
	if len(p.rows) == 0 {
		head[2] = fit("No pane is running. `tethermux claude HOST` starts a team.", width)
	}
	foot := p.foot(t, height/3)
	room := max(height-len(head)-len(foot), 1)
	p.top = max(min(p.top, p.selection, len(p.rows)-room), p.selection-room+1, 0)

	lines := head
	for i := p.top; i < p.top+room; i++ {
		if i < len(p.rows) {
			lines = append(lines, t.line(p.rows[i], i == p.selection))
		} else {
			lines = append(lines, "")
		}
	}
	lines = append(lines, foot...)
	return lines[:min(len(lines), height)]
}

func (p *page) summary(t table) string {
	line := t.paint(bold, fit("tethermux", min(t.width, len("tethermux"))))
	used := len("tethermux")
	for _, state := range agentstate.States() {
		count := 0
		for _, r := range p.rows {
			if r.state == state {
				count++
			}
		}
		part := fmt.Sprintf("   %d %s", count, state)
		if count > 0 && used+len(part) <= t.width {
			_, colour := look(state)
			line += t.paint(colour, part)
			used += len(part)
		}
	}
	return line
}

// foot has the hosts that are out of reach, the forwards, the whole of a reason that its row cuts, and the keys.
func (p *page) foot(t table, maxTroubles int) []string {
	var lines []string
	notes := troubles(p.workspaces, t.now)
	if len(notes) > maxTroubles && maxTroubles > 0 {
		notes = append(notes[:maxTroubles-1], fmt.Sprintf("and %d more that could not be asked", len(notes)-maxTroubles+1))
	}
	for _, note := range notes {
		lines = append(lines, t.paint(yellow, fit(note, t.width)))
	}
	if ports := forwards(p.workspaces); len(ports) > 0 {
		lines = append(lines, t.paint(faint, fit(strings.Join(ports, "   "), t.width)))
	}
	detail := p.notice
	if detail == "" && len(p.rows) > 0 {
		r := p.rows[p.selection]
		detail = strings.TrimSuffix(fmt.Sprintf("%s %s: %s", r.Workspace, r.Pane, r.reason), ": ")
		if r.answeredIn != r.Pane {
			detail = fmt.Sprintf("%s %s, answered in %s: %s", r.Workspace, r.Pane, r.answeredIn, r.reason)
		}
	}
	keys := "↑↓ select   Enter go to the pane   q quit"
	if len(p.rows) > 0 {
		keys += fmt.Sprintf("   %d of %d", p.selection+1, len(p.rows))
	}
	return append(lines, t.paint(faint, strings.Repeat("─", t.width)), fit(detail, t.width), t.paint(faint, fit(keys, t.width)))
}
