package agent

import (
	"slices"
	"strings"

	"tethermux/internal/shared/agentstate"
)

// Opencode is opencode, as of 1.19.5. Only its screen tells what it does.
var Opencode = Profile{
	Name: "opencode", Commands: []string{"opencode", "opencode.exe", ".opencode"},
	OwnsTitle: isOpencodeTitle, State: opencodeState, Dialog: opencodeDialog, Draft: opencodeDraft,
}

func isOpencodeTitle(title string) bool {
	return title == "OpenCode" || strings.HasPrefix(title, "OC | ")
}

// opencodePanel returns the text of the last panel, which has a bar down its left side, and the row below it.
func opencodePanel(s Screen) (rows []string, end int) {
	end = s.lastRow(len(s.Rows), startsWith("┃")) + 1
	first := s.lastRow(end, func(row string) bool { return !startsWith("┃")(row) }) + 1
	// A wide screen has a sidebar, which the panel does not reach.
	const sidebarFrom, sidebarCols = 121, 42
	for _, row := range s.Rows[first:end] {
		cells := []rune(row)
		if s.Cols >= sidebarFrom {
			cells = cells[:min(len(cells), s.Cols-sidebarCols)]
		}
		_, text, _ := strings.Cut(strings.TrimRight(string(cells), " "), "┃")
		rows = append(rows, strings.TrimPrefix(text, "  "))
	}
	return rows, end
}

func opencodeState(s Screen) agentstate.State {
	_, end := opencodePanel(s)
	switch _, asks := opencodeDialog(s); {
	case asks:
		return agentstate.Blocked
	case end >= len(s.Rows)-1 || !startsWith("╹")(s.Rows[end]):
		return ""
	case strings.Contains(paragraph(s.Rows[end:]), "interrupt"), strings.ContainsAny(s.Rows[end+1], "⬝■"):
		return agentstate.Working
	}
	return agentstate.Idle
}

func opencodeDialog(s Screen) (d Dialog, found bool) {
	rows, end := opencodePanel(s)
	heading := slices.IndexFunc(rows, func(row string) bool { return row != "" })
	if heading < 0 || rows[heading] != "△ Permission required" || end < len(s.Rows) && startsWith("╹")(s.Rows[end]) {
		return Dialog{}, false
	}
	labels := []string{"Allow once", "Allow always", "Reject"}
	options := Screen{Rows: rows}.lastRow(len(rows), func(row string) bool { return strings.HasPrefix(paragraph([]string{row}), strings.Join(labels, " ")) })
	if options < heading+2 {
		return d, true
	}
	d = Dialog{Kind: agentstate.Permission, Place: 1, controls: controls{yes: labels[0], no: labels[2], next: keyRight, previous: keyLeft}}
	body := withoutMargin(rows[heading+2:options], 0)
	if subject := strings.TrimSpace(rows[heading+1]); strings.HasPrefix(subject, "#") {
		d.Tool = "Shell"
		d.Input = strings.TrimPrefix(strings.Join(body, "\n"), "$ ")
		d.Wrapped = len(body) > 1 && s.Cols < 200
	} else {
		_, subject, _ = strings.Cut(subject, " ") // an icon comes first
		d.Tool, d.Input, _ = strings.Cut(subject, " ")
		d.Detail = body
	}
	for _, label := range labels {
		d.Options = append(d.Options, Option{Label: label})
	}
	d.Selected = oddOneOut(s.Styled[end-len(rows)+options], labels)
	// The panel has a height of its own, and does not say when a command is cut there.
	const roomForCommand = 7
	d.Whole = d.Selected >= 0 && d.Input != "" && (d.Tool != "Shell" || len(body) < roomForCommand && heading > 0)
	return d, true
}

// oddOneOut returns which of three labels in a row has another colour than the other two, or -1.
func oddOneOut(styled string, labels []string) int {
	var colours []string
	for _, label := range labels {
		before, _, _ := strings.Cut(styled, label)
		colours = append(colours, before[max(strings.LastIndex(before, "\x1b["), 0):])
	}
	for i, colour := range colours {
		if other := colours[(i+1)%3]; colour != other && other == colours[(i+2)%3] {
			return i
		}
	}
	return -1
}

func opencodeDraft(s Screen) (string, bool) {
	rows, end := opencodePanel(s)
	if len(rows) < 3 || end >= len(s.Rows) || !startsWith("╹")(s.Rows[end]) || s.CursorY < end-len(rows) || s.CursorY >= end {
		return "", false
	}
	text := strings.TrimSpace(strings.Join(rows[:len(rows)-1], "\n")) // the last row names the model
	if strings.HasPrefix(text, "Ask anything…") {
		return "", true
	}
	return text, true
}
