package agent

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"tethermux/internal/shared/agentstate"
)

// QuestionTool is the tool with which Claude Code asks the user something.
const QuestionTool = "AskUserQuestion"

const claudeMarks = "❯ ↓ ↑"

// claudePermission is one kind of permission dialog.
type claudePermission struct {
	heading, tool string
	// input picks the call's input and its detail from the line below the heading, and the rows between the dashed rules.
	input func(subtitle string, body []string) (string, []string)
}

var claudePermissions = []claudePermission{
	{"Bash command", "Bash", bodyIsInput},
	{"Bash command (unsandboxed)", "Bash", bodyIsInput},
	{"Create file", "Write", subtitleIsInput},
	{"Overwrite file", "Write", subtitleIsInput},
	{"Edit file", "Edit", subtitleIsInput},
	{"Edit notebook", "NotebookEdit", subtitleIsInput},
	{"Read file", "Read", argumentIsInput},
	{"Fetch", "WebFetch", urlIsInput},
	{"Tool use", "", bodyIsInput}, // see otherTool
}

func bodyIsInput(_ string, body []string) (string, []string) { return strings.Join(body, "\n"), nil }

func subtitleIsInput(subtitle string, body []string) (string, []string) { return subtitle, body }

func argumentIsInput(_ string, body []string) (string, []string) {
	_, argument, _ := strings.Cut(strings.Join(body, ""), "(")
	return strings.TrimSuffix(argument, ")"), nil
}

func urlIsInput(_ string, body []string) (string, []string) {
	prompt := slices.IndexFunc(body, startsWith("prompt:"))
	if prompt < 0 {
		prompt = len(body)
	}
	return strings.TrimPrefix(Squeeze(strings.Join(body[:prompt], "")), "url:"), body[prompt:]
}

// claudeStartUps are the questions that Claude Code asks before it takes a prompt.
var claudeStartUps = []struct{ question, yes, no string }{
	{"Trust this folder?", "Yes, I trust this folder", "No, exit"},
	{"Do you want to use this API key?", "Yes", "No (recommended)"},
	{"Try the new fullscreen renderer?", "Yes, try it", "Not now"},
}

// claudeDialog reads from the bottom up. All that a model or a command wrote is indented,
// so none of it can pass for the dialog's own rules, which start in the first column.
func claudeDialog(s Screen) (d Dialog, found bool) {
	d.Place = 1
	end := s.bottom()
	first, _, hasBox := claudeBox(s)
	if hasBox {
		end = first - 1
	}
	hints := s.lastRow(end, func(row string) bool { return strings.TrimSpace(row) != "" }) + 1
	end = max(s.lastRow(hints, func(row string) bool { return row == "" || hiddenRows(row) > 0 }), 0)
	footer := paragraph(s.Rows[end:hints])
	d.BehindDraft = hasBox && strings.Contains(footer, "Send or clear your message")
	if !d.BehindDraft && (hasBox || !strings.Contains(strings.ToLower(footer), "esc to cancel")) {
		return Dialog{}, false
	}
	d.Hidden = hiddenRows(s.Rows[end])
	top := s.lastRow(end, func(row string) bool {
		return strings.HasPrefix(row, "────") || strings.HasPrefix(row, "▔▔▔▔")
	})
	if d.Hidden > 0 || top < 0 {
		return d, d.Hidden > 0 || d.BehindDraft || s.lastRow(end, firstOption(claudeMarks)) >= 0
	}
	dialog := Screen{Rows: s.Rows[top+1 : end], Cols: utf8.RuneCountInString(s.Rows[top])}
	switch heading := paragraph(dialog.Rows[:min(len(dialog.Rows), 1)]); {
	case heading == "Ready to code?":
		d.Whole = d.readPlan(dialog)
	case strings.HasPrefix(heading, "Ask "):
		d.Whole = d.readQuestion(dialog)
	case slices.ContainsFunc(dialog.Rows, isDashedRule):
		d.Whole = d.readPermission(dialog)
	default:
		d.Whole = d.readStartUp(dialog)
		return d, d.Whole // anything else is a menu that the user has opened
	}
	return d, true
}

func isDashedRule(row string) bool { return indent(row) == 0 && isRule(row, "╌") }

// hiddenRows returns the number in a row such as "↑ 9 more lines", or 0.
func hiddenRows(row string) int {
	words := strings.Fields(row)
	if len(words) < 4 || words[0] != "↑" && words[0] != "↓" || words[2] != "more" {
		return 0
	}
	count, _ := strconv.Atoi(words[1]) // any other word counts nothing
	return count
}

// readHeading takes the asker and the place in the queue from a heading, and returns the rest of it.
func (d *Dialog) readHeading(row string) string {
	words := strings.Fields(row)
	if n := len(words); n > 3 && words[n-2] == "of" {
		if place, err := strconv.Atoi(words[n-3]); err == nil {
			d.Place = place
			words = words[:n-3]
		}
	}
	heading, asker, _ := strings.Cut(strings.Join(words, " "), " · from the ")
	d.Asker = strings.TrimSuffix(asker, " agent")
	d.CanBeDisplaced = d.Asker != "" // by a prompt of the lead's own
	return heading
}

func (d *Dialog) readPermission(s Screen) bool {
	const narrowest = 50 // below this the heading and the asker's name interleave
	open := slices.IndexFunc(s.Rows, isDashedRule)
	shut := s.lastRow(len(s.Rows), isDashedRule)
	options := s.lastRow(len(s.Rows), firstOption(claudeMarks))
	heading := d.readHeading(s.Rows[0])
	kind := slices.IndexFunc(claudePermissions, func(p claudePermission) bool { return p.heading == heading })
	if kind < 0 || open == 0 || open == shut || options < shut || s.Cols < narrowest {
		return false
	}
	subtitle := withoutMargin(s.Rows[1:open], 1)
	body := withoutBar(withoutMargin(s.Rows[open+1:shut], 1))
	d.Kind = agentstate.Permission
	d.Tool = claudePermissions[kind].tool
	if d.Tool == "" {
		d.Tool = otherTool(subtitle, body)
	}
	d.Input, d.Detail = claudePermissions[kind].input(strings.Join(subtitle, ""), body)
	d.Wrapped = d.Detail == nil && mayBeWrapped(body, s.Cols-4)
	d.readOptions(s.Rows[options:], claudeMarks, true)
	d.controls = controls{yes: "Yes", no: "No", amends: true}
	if d.Tool == "WebFetch" {
		d.controls = controls{yes: "Yes", no: "No, and tell Claude what to do differently"}
	}
	return d.Tool != "" && len(d.Options) > 1
}

// withoutBar removes the bar that Claude Code draws beside a text of several rows.
func withoutBar(rows []string) []string {
	if slices.ContainsFunc(rows, func(row string) bool { return !strings.HasPrefix(row, "│") }) {
		return rows
	}
	for i, row := range rows {
		rows[i] = strings.TrimPrefix(strings.TrimPrefix(row, "│"), " ")
	}
	return rows
}

// otherTool returns the name of a tool that has no dialog of its own. One of Claude Code's is shown as a call.
func otherTool(subtitle, body []string) string {
	if name, isMCP := strings.CutSuffix(paragraph(subtitle), " Tool: (MCP)"); isMCP {
		return name
	}
	if name, _, isCall := strings.Cut(paragraph(body), "("); isCall {
		return Squeeze(name)
	}
	return ""
}

func (d *Dialog) readPlan(s Screen) bool {
	isEdge := func(row string) bool { return indent(row) == 2 && isRule(row, "╌") }
	open := slices.IndexFunc(s.Rows, isEdge)
	shut := s.lastRow(len(s.Rows), isEdge)
	options := s.lastRow(len(s.Rows), firstOption(claudeMarks))
	if open == shut || options < shut {
		return false
	}
	d.Kind = agentstate.Permission
	d.Tool = "ExitPlanMode"
	plan := withoutMargin(s.Rows[open+1:shut], 3)
	d.Input = strings.Join(plan, "\n")
	d.Wrapped = mayBeWrapped(plan, s.Cols-6)
	d.readOptions(slices.DeleteFunc(slices.Clone(s.Rows[options:]), startsWith("shift+tab")), claudeMarks, true)
	d.controls = controls{yes: "Yes, manually approve edits", field: "Tell Claude what to change"}
	return len(d.Options) > 1
}

func (d *Dialog) readQuestion(s Screen) bool {
	options := s.lastRow(len(s.Rows), func(row string) bool { return indent(row) <= 4 && firstOption(claudeMarks)(row) })
	if options < 1 {
		return false
	}
	d.readHeading(s.Rows[0])
	d.Kind = agentstate.Question
	d.Tool = QuestionTool
	d.Input = paragraph(withoutBar(withoutMargin(s.Rows[1:options], 2)))
	d.readOptions(s.Rows[options:], claudeMarks, false)
	d.controls = controls{yes: "Yes", no: "No", field: "Type something else"}
	d.IsReview = d.option("Submit answers") == 0 && d.option("Cancel") == 1
	for i, option := range d.Options {
		ticked, isTicked := strings.CutPrefix(option.Label, "[✔] ")
		label, isClear := strings.CutPrefix(ticked, "[ ] ")
		d.Options[i] = Option{Label: label, Checked: isTicked}
		d.controls.several = d.controls.several || isTicked || isClear
	}
	if submit := s.lastRow(len(s.Rows), startsWith("❯")); d.controls.several && d.Selected < 0 && submit > options {
		d.Selected = len(d.Options)
	}
	// A label that is wrapped cannot be told from its description.
	d.Wrapped = mayBeWrapped(s.Rows[options:], s.Cols-2)
	return len(d.Options) > 1
}

func (d *Dialog) readStartUp(s Screen) bool {
	for _, kind := range claudeStartUps {
		question := slices.IndexFunc(s.Rows, startsWith(kind.question))
		options := s.lastRow(len(s.Rows), func(row string) bool { return row == "" }) + 1
		if question < 0 || options <= question {
			continue
		}
		d.Kind = agentstate.Question
		d.Input = kind.question
		if kind.no == "No, exit" {
			folder, _, _ := strings.Cut(strings.Join(withoutMargin(s.Rows[question+1:options], 1), "\n"), "\n\n")
			d.Input += " " + strings.ReplaceAll(folder, "\n", "")
		}
		d.controls = controls{yes: kind.yes, no: kind.no, next: keyDown, previous: keyUp}
		for i, row := range s.Rows[options:] {
			if startsWith("❯")(row) {
				d.Selected = i
			}
			d.Options = append(d.Options, Option{Label: strings.TrimLeft(row, "❯ 12.")})
		}
		return d.option(kind.yes) >= 0 && d.option(kind.no) >= 0
	}
	return false
}
