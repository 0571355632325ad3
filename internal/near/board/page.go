package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tethermux/internal/near/cells"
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
	// reply is zero unless a dialog shows, and answer is what the last key has given.
	reply  reply
	answer Answer
}

func (p *page) set(workspaces []listing.Workspace) {
	before, _ := p.selected()
	p.workspaces = workspaces
	p.rows = rowsOf(workspaces)
	if at := slices.IndexFunc(p.rows, func(r row) bool { return r.Place == before }); at >= 0 && (p.moved || p.showsPromptOf(p.rows[at])) {
		p.selection = at
	} else if !p.moved {
		p.selection = 0
	}
	p.selection = max(min(p.selection, len(p.rows)-1), 0)
}

// showsPromptOf reports whether the dialog on the page is that row's. It stays there until it is answered.
func (p *page) showsPromptOf(r row) bool {
	return r.prompt != nil && r.prompt.ID == p.reply.prompt && len(r.prompt.Choices) > 0
}

// asks reports whether the selected row has a prompt.
func (p *page) asks() bool { return len(p.rows) > 0 && p.rows[p.selection].prompt != nil }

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
		head[2] = cells.Pad("No pane is running. `tethermux claude HOST` starts a team.", width)
	}
	room := max(height-len(head)-len(p.foot(t, height/3)), 1)
	var dialog []string
	if p.asks() {
		// The dialog gets the rows that the table leaves empty, and more if it needs them.
		const fewestRows = 3
		dialog = p.reply.show(t, p.rows[p.selection], max(room-min(len(p.rows), fewestRows)-1, 0))
		dialog = append([]string{""}, dialog...)
		room = max(min(room-len(dialog), len(p.rows)), 1)
	} else {
		p.reply = reply{}
	}
	p.top = max(min(p.top, p.selection, len(p.rows)-room), p.selection-room+1, 0)

	lines := head
	for i := p.top; i < min(p.top+room, len(p.rows)); i++ {
		lines = append(lines, t.line(p.rows[i], i == p.selection))
	}
	lines = append(lines, dialog...)
	foot := p.foot(t, height/3)
	lines = append(lines, make([]string, max(height-len(lines)-len(foot), 0))...)
	lines = append(lines, foot...)
	return lines[:min(len(lines), height)]
}

func (p *page) summary(t table) string {
	line := t.paint(bold, cells.Pad("tethermux", min(t.width, len("tethermux"))))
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
		lines = append(lines, t.paint(yellow, cells.Pad(note, t.width)))
	}
	if ports := forwards(p.workspaces); len(ports) > 0 {
		lines = append(lines, t.paint(faint, cells.Pad(strings.Join(ports, "   "), t.width)))
	}
	detail := p.notice
	keys := "↑↓ select   Enter go to the pane   q quit"
	if t.width < narrow {
		keys = "↑↓ select  Enter go  q quit"
	}
	if len(p.rows) > 0 {
		r := p.rows[p.selection]
		keys += fmt.Sprintf("   %d of %d", p.selection+1, len(p.rows))
		if r.readiness() == 0 {
			keys = p.reply.keys(r, t.width)
		}
		switch {
		case p.reply.isTyping:
			typed := chop("> "+p.reply.text+"▏", t.width)
			detail = typed[len(typed)-1]
		case r.prompt != nil:
			detail = cmp.Or(detail, fmt.Sprintf("prompt %s, shown in %s", r.prompt.ID, r.answeredIn))
		default:
			detail = cmp.Or(detail, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", r.Workspace, r.Pane, r.reason), ": "))
		}
	}
	return append(lines, t.paint(faint, strings.Repeat("─", t.width)), cells.Pad(detail, t.width), t.paint(faint, cells.Pad(keys, t.width)))
}
