// Package board draws `tethermux status`: a table of every pane, the ones that want an answer first.
package board

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"tethermux/internal/near/cells"
	"tethermux/internal/near/listing"
	"tethermux/internal/near/self"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

const (
	gap = "  "
	// minReason is the width that long names give way to.
	minReason = 28
	minName   = 10

	plain    = "\x1b[0m"
	bold     = "\x1b[1m"
	faint    = "\x1b[2m"
	yellow   = "\x1b[33m"
	selected = "\x1b[7m"
)

// look is the mark and the colour of a state. The marks are one cell wide in every locale's terminal.
func look(state agentstate.State) (mark, colour string) {
	switch state {
	case agentstate.Blocked:
		return "!", "\x1b[1;33m"
	case agentstate.Error:
		return "✗", "\x1b[1;31m"
	case agentstate.Done:
		return "✓", "\x1b[32m"
	case agentstate.Working:
		return "▸", "\x1b[36m"
	}
	return " ", faint
}

// Place is one pane of one workspace.
type Place struct {
	Workspace string
	Pane      relay.SurfaceID
}

// row is one pane. Its texts are fit to show, as all of a listing's are.
type row struct {
	Place
	state                        agentstate.State
	since                        time.Time
	name, memory, folder, reason string
	answeredIn                   relay.SurfaceID
	// prompt is nil unless the pane asks something.
	prompt *agentstate.Prompt
	kind   agentstate.Kind
	// stale is set if the host could not be asked.
	stale bool
}

func rowsOf(workspaces []listing.Workspace) []row {
	var rows []row
	for _, w := range workspaces {
		for _, pane := range w.Panes {
			rows = append(rows, row{
				Place: Place{w.Name, pane.ID}, state: pane.Agent.State, since: pane.Agent.Since,
				name: pane.Label(), answeredIn: pane.AnsweredIn, reason: reasonOf(pane), stale: w.Error != "",
				memory: memoryOf(pane), folder: folderOf(pane), prompt: pane.Agent.Prompt, kind: pane.Agent.Kind,
			})
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int {
		order := cmp.Compare(a.state.Rank(), b.state.Rank())
		if order == 0 && a.state == agentstate.Blocked {
			order = cmp.Or(a.readiness()-b.readiness(), a.since.Compare(b.since)) // Of those that are as ready, the longest wait comes first.
		}
		return cmp.Or(order, cmp.Compare(a.Workspace, b.Workspace))
	})
	return rows
}

// readiness is least for a prompt that can be answered now, and most for a pane that only shows another's.
func (r row) readiness() int {
	switch {
	case r.prompt == nil:
		return 2
	case len(r.prompt.Choices) == 0:
		return 1
	}
	return 0
}

func memoryOf(pane listing.Pane) string {
	switch mebibytes := pane.Memory >> 20; {
	case mebibytes == 0:
		return ""
	case mebibytes < 1000:
		return fmt.Sprintf("%dM", mebibytes)
	default:
		return fmt.Sprintf("%.3gG", min(float64(mebibytes)/1024, 999))
	}
}

// folderOf is the name of a pane's folder, with its git branch.
func folderOf(pane listing.Pane) string {
	switch {
	case pane.Dir == "":
		return ""
	case pane.Branch == "":
		return path.Base(pane.Dir)
	}
	return path.Base(pane.Dir) + " (" + pane.Branch + ")"
}

func reasonOf(pane listing.Pane) string {
	switch {
	case pane.State == listing.Quarantined:
		return "quarantined"
	case pane.Agent.State == agentstate.Unknown:
		return pane.Command
	}
	return cmp.Or(pane.Agent.Message, string(pane.Agent.Kind))
}

// table lays rows out in columns. With a width of 0 it cuts nothing.
type table struct {
	width, stateWidth, workspaceWidth, nameWidth int
	// folderWidth is 0 if there is no such column, and otherwise counts the gap after it.
	folderWidth int
	hasMemory   bool
	colour      bool
	now         time.Time
}

const (
	stateWidth = len("! blocked")
	// Below narrow columns, a state is only its mark.
	narrow      = 60
	ageWidth    = len("23h59m")
	memoryWidth = len("0.977G")
)

func newTable(rows []row, width int, colour bool, now time.Time) table {
	t := table{width: width, stateWidth: stateWidth, workspaceWidth: len("WORKSPACE"), nameWidth: len("PANE"), colour: colour, now: now}
	if width > 0 && width < narrow {
		t.stateWidth = 1
	}
	for _, r := range rows {
		t.workspaceWidth = max(t.workspaceWidth, uniseg.StringWidth(r.Workspace))
		t.nameWidth = max(t.nameWidth, uniseg.StringWidth(r.name))
	}
	for width > 0 && t.reasonWidth() < minReason && max(t.workspaceWidth, t.nameWidth) > minName {
		if t.workspaceWidth > t.nameWidth {
			t.workspaceWidth--
		} else {
			t.nameWidth--
		}
	}
	for _, r := range rows {
		if r.folder != "" {
			t.folderWidth = max(t.folderWidth, max(uniseg.StringWidth(r.folder), len("FOLDER"))+len(gap))
		}
	}
	if spare := t.reasonWidth() - minReason; width > 0 && t.folderWidth > spare {
		t.folderWidth = 0
		if spare >= minName+len(gap) {
			t.folderWidth = spare
		}
	}
	hasRoom := width == 0 || t.reasonWidth()-t.folderWidth-minReason >= memoryWidth+len(gap)
	t.hasMemory = hasRoom && slices.ContainsFunc(rows, func(r row) bool { return r.memory != "" })
	return t
}

func (t table) reasonWidth() int {
	return t.width - t.stateWidth - ageWidth - t.workspaceWidth - t.nameWidth - 4*len(gap)
}

func (t table) paint(style, text string) string {
	if !t.colour || style == "" {
		return text
	}
	return style + text + plain
}

// columns returns the state, and the rest of a line.
func (t table) columns(state, age, workspace, name, memory, folder, reason string) (first, rest string) {
	if t.folderWidth > 0 {
		reason = cells.Pad(folder, t.folderWidth-len(gap)) + gap + reason
	}
	if t.hasMemory {
		reason = fmt.Sprintf("%*s", memoryWidth, memory) + gap + reason
	}
	rest = fmt.Sprintf("%s%*s%[1]s%[4]s%[1]s%[5]s%[1]s%[6]s", gap, ageWidth, age, cells.Pad(workspace, t.workspaceWidth), cells.Pad(name, t.nameWidth), reason)
	if t.width > 0 {
		rest = cells.Pad(rest, t.width-t.stateWidth)
	}
	return cells.Pad(fault.Cut(state, t.stateWidth), t.stateWidth), rest
}

func (t table) header() string {
	first, rest := t.columns("  STATE", "FOR", "WORKSPACE", "PANE", "MEMORY", "FOLDER", "REASON")
	return t.paint(faint, strings.TrimRight(first+rest, " "))
}

func (t table) line(r row, isSelected bool) string {
	mark, colour := look(r.state)
	first, rest := t.columns(mark+" "+string(r.state), listing.Age(t.now, r.since), r.Workspace, r.name, r.memory, r.folder, r.reason)
	switch {
	case isSelected:
		return selected + first + rest + plain // also without colour
	case r.stale, colour == faint:
		return t.paint(faint, strings.TrimRight(first+rest, " "))
	}
	return t.paint(colour, first) + strings.TrimRight(rest, " ")
}

// troubles has a line for each workspace that has died, could not be asked, or runs another release than this one.
func troubles(workspaces []listing.Workspace, now time.Time) []string {
	var lines []string
	for _, w := range workspaces {
		switch {
		case w.Died != nil:
			lines = append(lines, fmt.Sprintf("%s died %s ago; %s", w.Name, listing.Age(now, w.Died.At), w.Advice()))
		case w.Error == "" && w.Version != "" && w.Version != self.Release().String():
			lines = append(lines, w.Name+" runs tethermux "+w.Version)
		case w.Error == "":
		case len(w.Panes) == 0 || w.Seen.IsZero():
			lines = append(lines, w.Name+": "+w.Error)
		default:
			lines = append(lines, fmt.Sprintf("%s, as seen %s ago: %s", w.Name, listing.Age(now, w.Seen), w.Error))
		}
	}
	return lines
}

// forwards has a line for each forwarded port.
func forwards(workspaces []listing.Workspace) (lines []string) {
	for _, w := range workspaces {
		for _, forward := range w.Forwards {
			lines = append(lines, fmt.Sprintf("%s: forward %s", w.Name, forward))
		}
	}
	return lines
}

// Write prints the table once. On a terminal, whose width is given, it has colour and its rows are cut to fit.
func Write(w io.Writer, workspaces []listing.Workspace, width int, colour bool, now time.Time) error {
	rows := rowsOf(workspaces)
	t := newTable(rows, width, colour, now)
	var text strings.Builder
	if len(rows) > 0 {
		text.WriteString(t.header() + "\n")
	}
	for _, r := range rows {
		text.WriteString(t.line(r, false) + "\n")
	}
	for _, line := range forwards(workspaces) {
		text.WriteString(line + "\n")
	}
	for _, line := range troubles(workspaces, now) {
		text.WriteString(t.paint(yellow, line) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
