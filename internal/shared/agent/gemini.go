package agent

import (
	"slices"
	"strings"

	"tethermux/internal/shared/agentstate"
)

// Gemini is Gemini CLI, as of 0.72.0.
var Gemini = Profile{
	Name: "Gemini CLI", Commands: []string{"gemini"},
	OwnsTitle: isGeminiTitle, State: geminiState, Dialog: geminiDialog, Draft: geminiDraft,
}

var geminiTitles = []struct {
	start string
	state agentstate.State
}{
	{"✋  Action Required", agentstate.Blocked},
	{"✦  ", agentstate.Working},
	{"⏲  ", agentstate.Working},
	{"◇  Ready", agentstate.Idle},
}

func isGeminiTitle(title string) bool { return geminiState(Screen{Title: title}) != "" }

func geminiState(s Screen) agentstate.State {
	for _, title := range geminiTitles {
		if strings.HasPrefix(s.Title, title.start) {
			return title.state
		}
	}
	return ""
}

// inside returns the rows of a box without its sides.
func inside(rows []string) []string {
	rows = slices.Clone(rows)
	for i, row := range rows {
		rows[i] = strings.TrimRight(strings.TrimSuffix(strings.TrimPrefix(row, "│ "), "│"), " ")
	}
	return rows
}

func geminiDialog(s Screen) (d Dialog, found bool) {
	const marks = "●"
	if geminiState(s) != agentstate.Blocked {
		return Dialog{}, false
	}
	end := s.lastRow(len(s.Rows), func(row string) bool { return strings.HasPrefix(row, "╰") })
	top := s.lastRow(end, func(row string) bool { return strings.HasPrefix(row, "╭") })
	if top < 0 {
		return d, true
	}
	box := Screen{Rows: inside(s.Rows[top+1 : end])}
	shut := box.lastRow(len(box.Rows), func(row string) bool { return strings.HasPrefix(row, "╰") })
	open := box.lastRow(shut, func(row string) bool { return strings.HasPrefix(row, "╭") })
	options := box.lastRow(len(box.Rows), firstOption(marks))
	if open < 1 || options < shut || !strings.HasPrefix(box.Rows[0], "? ") {
		return d, true
	}
	body := inside(box.Rows[open+1 : shut])
	d = Dialog{Kind: agentstate.Permission, Place: 1, controls: controls{yes: "Allow once", no: "No, suggest changes (esc)"}}
	tool, subject, _ := strings.Cut(strings.TrimPrefix(box.Rows[0], "? "), " ")
	d.Tool = tool
	if tool == "Shell" {
		d.Input = strings.Join(body, "\n")
		d.Wrapped = mayBeWrapped(body, s.Cols-8)
	} else {
		d.Input = strings.TrimSpace(subject)
		d.Detail = body
	}
	d.readOptions(box.Rows[options:], marks, true)
	isCut := func(row string) bool { return strings.HasPrefix(row, "... ") && strings.Contains(row, " hidden") }
	d.Whole = d.option(d.controls.no) >= 0 && !slices.ContainsFunc(body, isCut) && (tool == "Shell" || !strings.HasSuffix(d.Input, "…"))
	return d, true
}

func geminiDraft(s Screen) (string, bool) {
	first := s.lastRow(s.CursorY+1, func(row string) bool { return indent(row) < 3 })
	if first < 0 || !strings.HasPrefix(s.Rows[first], " >") && !strings.HasPrefix(s.Rows[first], " *") {
		return "", false
	}
	text := strings.TrimSpace(strings.Join(s.Rows[first:s.CursorY+1], "\n")[2:])
	if s.CursorX == 3 && strings.HasPrefix(text, "Type your message") {
		return "", true
	}
	return text, true
}
