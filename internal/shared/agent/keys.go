package agent

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The choices that need no number.
const (
	Yes = "yes"
	No  = "no"
)

const (
	keyEnter  = "\r"
	keyEscape = "\x1b"
	keyTab    = "\t"
	keyUp     = "\x1b[A"
	keyDown   = "\x1b[B"
	keyRight  = "\x1b[C"
	keyLeft   = "\x1b[D"
)

// Step is one key, or one paste, of an answer. Only an answer's last step decides anything.
type Step struct {
	// Needs reports whether the dialog shows the effect of the steps before. It is nil if there is none to see.
	Needs func(Dialog) bool
	Keys  string
}

// Paste returns text as a terminal pastes it. Controls in it are made visible, so that it cannot end the paste.
func Paste(text string) string {
	return "\x1b[200~" + strings.ReplaceAll(text, "\x1b[201~", "␛[201~") + "\x1b[201~"
}

// Answer returns the steps that give a choice: Yes, No, an option's number, or several numbers with
// commas between them. text is a reason or a free answer. The error is fit to show.
func (d Dialog) Answer(choice, text string) ([]Step, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return nil, errors.New("the text has control characters")
	}
	text = strings.TrimSpace(text)
	field := d.option(d.controls.field)
	if choice == No && text != "" && field >= 0 {
		choice = strconv.Itoa(field + 1)
	}
	if choice == No && d.option(d.controls.no) < 0 && text == "" {
		return []Step{{Keys: keyEscape}}, nil
	}
	chosen, err := d.chosen(choice)
	if err != nil {
		return nil, err
	}
	p := plan{dialog: d, at: d.Selected}
	first := chosen[0]
	switch plain := first == d.option(d.controls.yes) || first == d.option(d.controls.no); {
	case slices.Contains(chosen, field) && text == "":
		return nil, fmt.Errorf("option %d needs a text", field+1)
	case d.CanBeDisplaced && (text == "" || d.controls.amends && plain || slices.Contains(chosen, field)) && (len(chosen) == 1 || d.controls.several):
		p.chooseFromBelow(chosen, text)
	case d.controls.several && (text == "" || slices.Contains(chosen, field)):
		p.tick(chosen, text)
	case len(chosen) > 1:
		return nil, errors.New("this prompt takes one choice")
	case first == field:
		p.moveTo(field)
		p.write(field, text)
		p.press(keyEnter, nil)
	case text != "" && d.controls.amends && plain:
		p.moveTo(first)
		p.press(keyTab, func(now Dialog) bool { return now.Selected == first && now.Options[first] != d.Options[first] })
		p.write(first, text)
		p.press(keyEnter, nil)
	case text != "":
		return nil, fmt.Errorf("%q takes no text", d.Options[first].Label)
	case d.controls.next != "" || first >= 9:
		p.moveTo(first)
		p.press(keyEnter, nil)
	default:
		p.leaveField()
		p.press(strconv.Itoa(first+1), nil)
	}
	return p.steps, nil
}

// chosen returns the places of the options that a choice means.
func (d Dialog) chosen(choice string) (places []int, err error) {
	if choice == Yes || choice == No {
		label := d.controls.yes
		if choice == No {
			label = d.controls.no
		}
		if place := d.option(label); place >= 0 {
			return []int{place}, nil
		}
		return nil, fmt.Errorf("this prompt has no plain %s; choose a number from 1 to %d", choice, len(d.Options))
	}
	for word := range strings.SplitSeq(choice, ",") {
		number, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || number < 1 || number > len(d.Options) {
			return nil, fmt.Errorf("the choice must be yes, no or a number from 1 to %d", len(d.Options))
		}
		places = append(places, number-1)
	}
	return places, nil
}

// Decision words a choice for the record: Yes or No for the plain ones, and otherwise the labels.
func (d Dialog) Decision(choice string) string {
	places, err := d.chosen(choice)
	switch {
	case err != nil:
		return choice
	case places[0] == d.option(d.controls.yes):
		return Yes
	case places[0] == d.option(d.controls.no):
		return No
	}
	var labels []string
	for _, place := range places {
		labels = append(labels, d.Options[place].Label)
	}
	return strings.Join(labels, ", ")
}

// DecisionOf returns the Decision that a person made with this key, or "" if the key does not tell.
func (d Dialog) DecisionOf(key string) string {
	number, err := strconv.Atoi(key)
	switch {
	case key == keyEscape, key == "\x1b[27u":
		return No
	case d.controls.several:
	case key == keyEnter && d.Selected >= 0:
		return d.Decision(strconv.Itoa(d.Selected + 1))
	case err == nil && number >= 1 && number <= len(d.Options):
		return d.Decision(key)
	}
	return ""
}

// plan gathers the steps of an answer.
type plan struct {
	dialog Dialog
	steps  []Step
	// at is the option that the steps so far leave selected, and shown is the effect of the last one.
	at    int
	shown func(Dialog) bool
}

func (p *plan) press(keys string, effect func(Dialog) bool) {
	p.steps = append(p.steps, Step{Needs: p.shown, Keys: keys})
	p.shown = effect
}

func (p *plan) moveTo(place int) {
	next, previous := keyDown, keyUp
	if p.dialog.controls.next != "" {
		next, previous = p.dialog.controls.next, p.dialog.controls.previous
	}
	for p.at != place {
		key, to := next, p.at+1
		if place < p.at {
			key, to = previous, p.at-1
		}
		p.press(key, func(now Dialog) bool { return now.Selected == to })
		p.at = to
	}
}

// leaveField moves off a field, which would take a digit as text.
func (p *plan) leaveField() {
	if field := p.dialog.option(p.dialog.controls.field); field > 0 && p.at >= field {
		p.moveTo(field - 1)
	}
}

func (p *plan) write(place int, text string) {
	// A long text may be shown in part, or as a note that it was pasted.
	runes := []rune(Squeeze(text))
	start, end := string(runes[:min(len(runes), 12)]), string(runes[max(len(runes)-12, 0):])
	p.press(Paste(text), func(now Dialog) bool {
		label := Squeeze(now.Options[place].Label)
		return now.Selected == place && (strings.Contains(label, start) || strings.Contains(label, end) || strings.Contains(label, "[Pasted"))
	})
}

// chooseFromBelow answers a dialog that another may displace just before the last step. That step is one write,
// which goes up and then confirms. A new dialog has its first option selected, so there it reaches the
// last, which refuses. A digit or a plain Enter would allow a call that nobody has seen.
func (p *plan) chooseFromBelow(chosen []int, text string) {
	d := p.dialog
	target, rest := chosen[0], ""
	switch {
	case text != "" && d.controls.amends:
		rest = keyTab + Paste(text)
	case text != "":
		rest = Paste(text)
	}
	if d.controls.several {
		p.toggle(chosen)
		target = len(d.Options) - 1
		rest += keyDown
	}
	p.moveTo((target + 1) % len(d.Options))
	p.press(keyUp+rest+keyEnter, nil)
}

// toggle makes the chosen options the ticked ones, with keys that mean nothing to any other dialog.
func (p *plan) toggle(chosen []int) {
	field := p.dialog.option(p.dialog.controls.field)
	for place, option := range p.dialog.Options {
		if wanted := slices.Contains(chosen, place); place != field && option.Checked != wanted {
			p.moveTo(place)
			p.press(" ", func(now Dialog) bool { return now.Options[place].Checked == wanted })
		}
	}
}

// tick ticks the chosen options, and submits them from the row below the last.
func (p *plan) tick(chosen []int, text string) {
	p.toggle(chosen)
	if field := p.dialog.option(p.dialog.controls.field); text != "" {
		p.moveTo(field)
		p.write(field, text)
	}
	p.moveTo(len(p.dialog.Options))
	p.press(keyEnter, nil)
}

// ForEnter returns a prompt such that Enter after it submits it. Enter would complete a last word
// that starts with @ or /, and would start a new line after a backslash.
func ForEnter(prompt string) string {
	last := prompt[strings.LastIndexAny(prompt, " \n")+1:]
	if strings.HasPrefix(last, "@") || strings.HasPrefix(last, "/") || strings.HasSuffix(last, `\`) {
		return prompt + " "
	}
	return prompt
}
