package agent

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tethermux/internal/shared/agentstate"
)

// Claude is Claude Code, as of 2.1.358.
var Claude = Profile{
	Name: "Claude Code", App: "claude-code", Commands: []string{"claude", "claude.exe"}, Folder: "/claude/versions/",
	OwnsTitle: hasSpinner, State: claudeState, Dialog: claudeDialog, Draft: claudeDraft,
	Stash: "\x13", CheckStash: claudeCheckStash, StaysStashed: isShellDraft, DeafFor: claudeDeafFor,
}

// hasSpinner reports whether a title starts with one, as it does at work in versions that do not report.
func hasSpinner(title string) bool {
	first, _ := utf8.DecodeRuneInString(title)
	return unicode.Is(unicode.Braille, first) || strings.ContainsRune("◐◑◒◓", first)
}

func claudeState(s Screen) agentstate.State {
	if hasSpinner(s.Title) {
		return agentstate.Working
	}
	if strings.HasPrefix(s.Title, "✳") {
		return agentstate.Idle
	}
	return ""
}

// claudeBox returns the first row of the input box and the rule below it. The box lies between two
// rules, and has the cursor. A teammate's upper rule carries its name.
func claudeBox(s Screen) (first, end int, found bool) {
	isEdge := func(row string) bool { return strings.HasPrefix(row, "──") && strings.HasSuffix(row, "─") }
	end = s.lastRow(len(s.Rows), isEdge)
	first = s.lastRow(end, isEdge) + 1
	// Older versions leave the cursor below all that they draw.
	isParked := s.CursorY >= s.bottom() && !strings.Contains(paragraph(s.Rows[max(end, 0):]), "to cancel")
	if first == 0 || !isParked && (s.CursorY < first || s.CursorY >= end) {
		return 0, 0, false
	}
	return first, end, strings.HasPrefix(s.Rows[first], "❯") || strings.HasPrefix(s.Rows[first], "!")
}

func claudeDraft(s Screen) (string, bool) {
	first, end, found := claudeBox(s)
	isAtStart := s.CursorY == first && s.CursorX <= 2 || s.CursorY >= end
	if !found || isAtStart && s.isFaint(first) && s.Rows[first][0] != '!' {
		return "", found
	}
	return strings.TrimSpace(strings.TrimPrefix(strings.Join(s.Rows[first:end], "\n"), "❯")), true
}

// isShellDraft reports whether a draft is a command that was typed in shell mode.
func isShellDraft(draft string) bool { return strings.HasPrefix(draft, "!") }

// claudeCheckStash reads the notices, which are just above the box or in the footer. There is room for one stashed draft.
func claudeCheckStash(s Screen) error {
	first, end, _ := claudeBox(s)
	if strings.Contains(paragraph(slices.Concat(s.Rows[max(first-2, 0):first], s.Rows[end:])), "draft stashed") {
		return errors.New("putting it aside would lose another that is stashed")
	}
	if draft, _ := claudeDraft(s); draft == "!" {
		return errors.New("an empty shell command cannot be put aside")
	}
	return nil
}

// ClaudeIsBusy reports whether the screen shows a turn under way. known is false if it could not show that.
func ClaudeIsBusy(s Screen) (busy, known bool) {
	const spinnerRows, footerCols = 12, 60
	first, end, found := claudeBox(s)
	if !found {
		return false, false
	}
	isSpinner := func(row string) bool {
		mark, rest, _ := strings.Cut(row, " ")
		word, _, _ := strings.Cut(rest, " (")
		return utf8.RuneCountInString(mark) == 1 && strings.ContainsAny(mark, "·✢✳✶✻✽*") && strings.HasSuffix(word, "…")
	}
	busy = strings.Contains(paragraph(s.Rows[end:]), "esc to interrupt") || slices.ContainsFunc(s.Rows[max(first-spinnerRows, 0):first], isSpinner)
	return busy, busy || s.Cols >= footerCols
}

// ClaudeTasks is what a Claude Code has going on beside its own turn. It reports "working" for as long as there is any.
type ClaudeTasks struct{ Teammates, Others int }

// SortClaudeTasks counts the tasks that Claude Code has reported, by their ids.
func SortClaudeTasks(ids []string) (tasks ClaudeTasks) {
	for _, id := range ids {
		switch id[0] {
		case 't':
			tasks.Teammates++
		case 'b': // A command in the background, such as a server, is no work.
		default:
			tasks.Others++
		}
	}
	return tasks
}

// ClaudeRequest splits the message of a blocked Claude Code. For a teammate, about is only its own description of the call.
func ClaudeRequest(message string) (tool, about string) {
	request, isApproval := strings.CutPrefix(message, "approve ")
	if !isApproval {
		return "", message
	}
	tool, about, _ = strings.Cut(request, ": ")
	return tool, about
}

// ClaudeRelays reports whether a lead's message may stand for a teammate's prompt, whose dialog the lead shows.
func ClaudeRelays(message string) bool {
	return message == "permission prompt" || message == "input needed"
}
