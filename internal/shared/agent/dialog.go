package agent

import (
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/agentstate"
)

// Dialog is a question of an agent's, as its screen shows it.
type Dialog struct {
	// Whole is set if all of the dialog is on the screen and was recognised. Otherwise only Hidden counts.
	Whole bool
	// Hidden is how many more rows it needs, if the agent says.
	Hidden int
	// Wrapped is set if a line break in Input may be only the screen's.
	Wrapped bool

	Kind agentstate.Kind
	// Tool is empty for a question that the agent asks as it starts.
	Tool string
	// Input is the command, path, URL or question, and Detail what else bears on the answer, such as a diff.
	Input  string
	Detail []string
	// Asker is the teammate or subagent that the dialog names.
	Asker string
	// Place is the dialog's number among those that have waited together, from 1.
	Place int

	Options []Option
	// Selected is the option that Enter would take, or -1.
	Selected int
	// BehindDraft is set while keys go to the input box, and not to the dialog.
	BehindDraft bool
	// CanBeDisplaced is set if another dialog may take this one's place at any moment, and would then get its keys.
	CanBeDisplaced bool
	// IsReview is set for the page that only confirms the answers to several questions.
	IsReview bool

	controls controls
}

// Option is one of a dialog's choices.
type Option struct {
	Label string
	// Checked is set for one that is ticked in a list of which several can be chosen.
	Checked bool
}

// controls says how a dialog is worked.
type controls struct {
	// yes and no are the labels of the plain yes and no. With no label, Escape is the no.
	yes, no string
	// field is the label of the option that takes a free answer. It is the last option, and shows what is typed into it.
	field string
	// amends is set if Tab on the yes or the no opens a field for a note.
	amends bool
	// several is set if options are ticked, and then submitted together.
	several bool
	// next and previous are set if options have no numbers, and are chosen with these keys and Enter.
	next, previous string
}

// Labels returns the options' labels, in order.
func (d Dialog) Labels() []string {
	labels := make([]string, len(d.Options))
	for i, option := range d.Options {
		labels[i] = option.Label
	}
	return labels
}

// Same reports whether two whole dialogs ask the same, however each was wrapped.
func (d Dialog) Same(other Dialog) bool {
	return d.Whole && other.Whole && d.Tool == other.Tool && d.Asker == other.Asker && d.Place == other.Place &&
		Squeeze(d.Input) == Squeeze(other.Input) && squeezeDetail(d.Detail) == squeezeDetail(other.Detail)
}

// squeezeDetail also drops the signs that a diff repeats on each row of a wrapped line.
func squeezeDetail(rows []string) string {
	return strings.NewReplacer("+", "", "-", "", "│", "").Replace(Squeeze(strings.Join(rows, "")))
}

// SameOptions reports whether two dialogs offer the same. They do not while a person has a field open in one.
func (d Dialog) SameOptions(other Dialog) bool {
	return slices.EqualFunc(d.Options, other.Options, func(a, b Option) bool { return Squeeze(a.Label) == Squeeze(b.Label) })
}

// HasOpenField reports whether the dialog differs from how it first looked only in the selected option, into which someone types.
func (d Dialog) HasOpenField(first Dialog) bool {
	if d.SameOptions(first) || d.Selected < 0 || d.Selected >= len(first.Options) || len(d.Options) != len(first.Options) {
		return false
	}
	d.Options = slices.Clone(d.Options)
	d.Options[d.Selected] = first.Options[d.Selected]
	return d.SameOptions(first)
}

// Shows reports whether the dialog is about a tool call that is known from elsewhere. A dialog may shorten a path.
func (d Dialog) Shows(tool, input string) bool {
	shown, whole := Squeeze(d.Input), Squeeze(input)
	if slices.Contains([]string{"Write", "Edit", "Read", "NotebookEdit"}, tool) {
		shown = "/" + strings.TrimLeft(shown, "~./")
		return d.Tool == tool && (Squeeze(d.Input) == whole || strings.HasSuffix(whole, shown))
	}
	return d.Tool == tool && shown == whole
}

// option returns the place of the option with exactly this label, or -1.
func (d Dialog) option(label string) int {
	return slices.IndexFunc(d.Options, func(o Option) bool { return label != "" && strings.EqualFold(o.Label, label) })
}

// readOptions reads numbered options from rows that start with the first. marks are the characters that
// can stand before a number, the one for the selected option first. A row that has no number goes on
// with the label before it if wraps is set, and otherwise describes that option.
func (d *Dialog) readOptions(rows []string, marks string, wraps bool) {
	d.Selected = -1
	selectedMark, _, _ := strings.Cut(marks, " ")
	numbersAt := -1
	for _, row := range rows {
		unmarked := strings.TrimLeft(row, marks+" ")
		column := len([]rune(row)) - len([]rune(unmarked))
		label, isNext := strings.CutPrefix(unmarked, strconv.Itoa(len(d.Options)+1)+".")
		switch {
		case isNext && (numbersAt < 0 || column <= numbersAt):
			numbersAt = column
			if strings.HasPrefix(strings.TrimSpace(row), selectedMark) {
				d.Selected = len(d.Options)
			}
			d.Options = append(d.Options, Option{Label: strings.TrimSpace(label)})
		case wraps && len(d.Options) > 0:
			last := &d.Options[len(d.Options)-1]
			last.Label = paragraph([]string{last.Label, row})
		}
	}
}

// firstOption returns a test for the row of the first numbered option.
func firstOption(marks string) func(string) bool {
	return func(row string) bool { return strings.HasPrefix(strings.TrimLeft(row, marks+" "), "1. ") }
}
