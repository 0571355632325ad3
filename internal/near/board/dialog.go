package board

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"tethermux/internal/near/cells"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/asking"
)

const (
	red   = "\x1b[31m"
	green = "\x1b[32m"
)

// dialog is a prompt as lines of text. Only body scrolls.
type dialog struct{ head, body, choices []string }

// dialog lays out a row's prompt.
func (t table) dialog(r row) (d dialog) {
	prompt := r.prompt
	for _, line := range wrap(fmt.Sprintf("%s in %s %s", r.name, r.Workspace, asking.Wants(r.kind, prompt)), t.width, "") {
		d.head = append(d.head, t.paint(bold, line))
	}
	isProse := r.kind != agentstate.Permission
	for line := range strings.SplitSeq(cmp.Or(prompt.Input, r.reason), "\n") {
		if isProse {
			d.body = append(d.body, wrap("  "+line, t.width, "  ")...)
		} else {
			d.body = append(d.body, chop("  "+line, t.width)...)
		}
	}
	if prompt.Detail != "" {
		d.body = append(d.body, "")
	}
	for line := range strings.Lines(prompt.Detail) {
		for _, part := range chop("  "+strings.TrimSuffix(line, "\n"), t.width) {
			d.body = append(d.body, t.paint(diffColour(line), part))
		}
	}
	for i, label := range prompt.Choices {
		d.choices = append(d.choices, wrap(fmt.Sprintf("  %d. %s", i+1, label), t.width, "     ")...)
	}
	if len(prompt.Choices) == 0 {
		for _, line := range wrap("  "+asking.NoChoices, t.width, "  ") {
			d.choices = append(d.choices, t.paint(faint, line))
		}
	}
	return d
}

// diffColour is the colour of a line of a diff, which starts with its number.
func diffColour(line string) string {
	switch sign := strings.TrimLeft(line, " 0123456789"); {
	case strings.HasPrefix(sign, "+"):
		return green
	case strings.HasPrefix(sign, "-"):
		return red
	}
	return faint
}

// wrap breaks a line between words so that no part is wider than width, and starts each later part with margin. A width of 0 breaks nothing.
func wrap(line string, width int, margin string) []string {
	return breakLine(line, width, margin, cells.FirstRow)
}

// chop is wrap for a command. It breaks between any two characters and marks the place, so that every blank and line end shows.
func chop(line string, width int) []string { return breakLine(line, width, "↪ ", cells.Cut) }

func breakLine(line string, width int, margin string, cut func(text string, room int) (row, rest string)) (parts []string) {
	room := width - utf8.RuneCountInString(margin)
	switch {
	case width == 0:
		return []string{line}
	case room < 2:
		return []string{cells.Pad(line, width)}
	}
	part, rest := cut(line, width)
	parts = append(parts, part)
	for rest != "" {
		part, rest = cut(rest, room)
		parts = append(parts, margin+part)
	}
	return parts
}
