package agent

import (
	"slices"
	"strings"

	"tethermux/internal/shared/agentstate"
)

// Codex is OpenAI's Codex CLI, as of 0.177.4.
var Codex = Profile{Name: "Codex", App: "codex", Commands: []string{"codex", "codex.js"}, Dialog: codexDialog, Draft: codexDraft}

func codexDialog(s Screen) (d Dialog, found bool) {
	const marks = "›"
	end := s.bottom() - 1
	if end < 0 || !strings.Contains(paragraph(s.Rows[max(end-2, 0):end+1]), "enter to confirm or esc to cancel") {
		return Dialog{}, false
	}
	end = s.lastRow(end+1, startsWith("Press enter"))
	options := s.lastRow(end, firstOption(marks))
	// The first of each counts, since a command can hold the same words.
	question := slices.IndexFunc(s.Rows, func(row string) bool { return row == "  Would you like to run the following command?" })
	if question < 0 || options < question {
		return d, options >= 0 && strings.Contains(s.Rows[options], "Yes, ")
	}
	rows := withoutMargin(s.Rows[question+1:options], 2)
	command := slices.IndexFunc(rows, func(row string) bool { return strings.HasPrefix(row, "$ ") })
	if command < 0 || slices.ContainsFunc(rows, startsWith("[… ")) {
		return d, true
	}
	d = Dialog{Kind: agentstate.Permission, Tool: "Shell", Place: 1, Wrapped: mayBeWrapped(rows[command:], s.Cols-4)}
	d.Input = strings.TrimPrefix(strings.Join(rows[command:], "\n"), "$ ")
	d.readOptions(s.Rows[options:end], marks, true)
	d.controls = controls{yes: "Yes, proceed (y)", no: "No, and tell Codex what to do differently (esc)"}
	d.Whole = d.option(d.controls.no) >= 0
	return d, true
}

func codexDraft(s Screen) (string, bool) {
	first := s.lastRow(s.CursorY+1, func(row string) bool { return row != "" && row[0] != ' ' })
	if first < 0 || !strings.HasPrefix(s.Rows[first], "›") || firstOption("›")(s.Rows[first]) && s.CursorX >= s.Cols {
		return "", false
	}
	if s.CursorY == first && s.CursorX == 2 && s.isFaint(first) {
		return "", true
	}
	if s.CursorY == s.bottom()-1 {
		return "", false // the cursor was left in a menu's hints
	}
	return strings.TrimSpace(strings.TrimPrefix(strings.Join(s.Rows[first:s.CursorY+1], "\n"), "›")), true
}
