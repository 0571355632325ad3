package board

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"tethermux/internal/shared/agentstate"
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
	wants := "asks"
	if r.kind == agentstate.Permission {
		wants = "wants to use " + cmp.Or(prompt.Tool, "a tool")
	}
	for _, line := range wrap(fmt.Sprintf("%s in %s %s", r.name, r.Workspace, wants), t.width, "", true) {
		d.head = append(d.head, t.paint(bold, line))
	}
	// A command is broken between any two characters and marked there, so that every blank and line end in it shows.
	isProse := r.kind != agentstate.Permission
	for line := range strings.SplitSeq(cmp.Or(prompt.Input, r.reason), "\n") {
		if isProse {
			d.body = append(d.body, wrap("  "+line, t.width, "  ", true)...)
		} else {
			d.body = append(d.body, wrap("  "+line, t.width, "↪ ", false)...)
		}
	}
	if prompt.Detail != "" {
		d.body = append(d.body, "")
	}
	for line := range strings.Lines(prompt.Detail) {
		for _, part := range wrap("  "+strings.TrimSuffix(line, "\n"), t.width, "↪ ", false) {
			d.body = append(d.body, t.paint(diffColour(line), part))
		}
	}
	for i, label := range prompt.Choices {
		d.choices = append(d.choices, wrap(fmt.Sprintf("  %d. %s", i+1, label), t.width, "     ", true)...)
	}
	if len(prompt.Choices) == 0 {
		for _, line := range wrap("  Its dialog is behind another, or is not recognised.", t.width, "  ", true) {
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

// wrap breaks a line so that no part is wider than width, and starts each later part with margin. A width of 0 breaks nothing.
func wrap(line string, width int, margin string, betweenWords bool) (parts []string) {
	if width <= uniseg.StringWidth(margin)+2 {
		if width > 0 {
			line = fit(line, width)
		}
		return []string{line}
	}
	start := ""
	for {
		used, end := uniseg.StringWidth(start), 0
		for rest, state := line, -1; rest != ""; {
			var cells int
			_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
			if used += cells; used > width && end > 0 {
				break
			}
			end = len(line) - len(rest)
		}
		if end == len(line) {
			return append(parts, start+line)
		}
		next := end
		if blank := strings.LastIndexByte(line[:end+1], ' '); betweenWords && blank > len(margin) {
			end, next = blank, blank+1
		}
		parts = append(parts, start+line[:end])
		line, start = line[next:], margin
	}
}
