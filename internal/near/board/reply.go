package board

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"tethermux/internal/near/cells"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/asking"
)

// readingTime is how long a dialog must have shown before a key answers it. One that comes sooner was meant for the dialog before.
const readingTime = 700 * time.Millisecond

// Answer is the user's answer to a prompt of a workspace's.
type Answer struct {
	Workspace, Prompt string
	// Choice is yes, no or an option's number, and Text a reason or a free answer.
	Choice, Text string
}

// reply is the user's dealing with the prompt that the page shows.
type reply struct {
	place  Place
	prompt string
	since  time.Time
	// scroll is the first line of the body that shows, and room how many do. sawEnd is set once the last one has.
	scroll, room int
	sawEnd       bool
	// text is being typed while isTyping is set.
	text     string
	isTyping bool
}

// show returns the lines of a row's dialog, which are at most height.
func (r *reply) show(t table, selected row, height int) []string {
	if r.prompt != selected.prompt.ID || r.place != selected.Place {
		*r = reply{place: selected.Place, prompt: selected.prompt.ID, since: t.now}
	}
	d := t.dialog(selected)
	body := slices.Concat(d.body, []string{""}, d.choices)
	r.room = max(height-len(d.head), 0)
	if len(body) <= r.room {
		r.sawEnd = true
		return slices.Concat(d.head, body)
	}
	r.room = max(r.room-1, 0) // for the line that says so
	if r.room == 0 {
		return []string{t.paint(yellow, cells.Pad("No room for the dialog", t.width))}[:min(height, 1)]
	}
	r.scroll = max(min(r.scroll, len(body)-r.room), 0)
	more := fmt.Sprintf("↓ %d more lines: Space", len(body)-r.scroll-r.room)
	if r.scroll+r.room == len(body) {
		r.sawEnd = true
		more = fmt.Sprintf("↑ %d lines above: b", r.scroll)
	}
	return slices.Concat(d.head, body[r.scroll:r.scroll+r.room], []string{t.paint(yellow, cells.Pad(more, t.width))})
}

// press takes one read of the keyboard. It returns an answer, or what to tell the user, and whether the keys were for the dialog.
func (r *reply) press(typed string, now time.Time) (answer *Answer, notice string, taken bool) {
	choice := asking.Choice(typed)
	isDigit := len(typed) == 1 && "1" <= typed && typed <= "9"
	switch {
	case r.isTyping:
		return r.edit(typed), "", true
	case typed == " ":
		r.scroll += r.room
	case typed == "b":
		r.scroll -= r.room
	// A key counts only alone, so that no paste answers.
	case len(typed) != 1 || !isDigit && choice != agent.Yes && choice != agent.No && typed != "r":
		return nil, "", false
	case now.Sub(r.since) < readingTime:
		return nil, "This prompt is new. Read it first.", true
	case typed == "r":
		r.isTyping = true
	case !r.sawEnd && choice != agent.No:
		return nil, "There is more of it. Space shows it.", true
	default:
		return &Answer{Workspace: r.place.Workspace, Prompt: r.prompt, Choice: choice}, "", true
	}
	return nil, "", true
}

// edit takes keys for the text, and returns the answer once Enter ends it.
func (r *reply) edit(typed string) *Answer {
	for _, key := range keyPattern().FindAllString(typed, -1) {
		first, _ := utf8.DecodeRuneInString(key)
		switch {
		case key == "\r" && typed == "\r" && strings.TrimSpace(r.text) != "":
			r.isTyping = false
			return &Answer{Workspace: r.place.Workspace, Prompt: r.prompt, Choice: agent.No, Text: r.text}
		case key == "\x1b", key == "\x03":
			r.isTyping = false
		case key == "\x7f", key == "\b":
			_, size := utf8.DecodeLastRuneInString(r.text)
			r.text = r.text[:len(r.text)-size]
		case key == "\x15":
			r.text = ""
		case unicode.IsSpace(first):
			r.text += " "
		case !unicode.IsControl(first):
			r.text += key
		}
	}
	return nil
}

// keys lists the keys that answer, as briefly as the width needs.
func (r *reply) keys(selected row, width int) string {
	if r.isTyping {
		return "Enter send   Esc cancel"
	}
	numbers := fmt.Sprintf("1-%d", min(len(selected.prompt.Choices), 9))
	answers := []string{"y yes", "n no", "r no, with a reason", numbers + " choose"}
	brief := "y  n  " + numbers + "  r reason"
	if selected.kind != agentstate.Permission {
		answers = []string{numbers + " choose", "r write an answer", "n decline"}
		brief = numbers + "  r write  n"
	}
	if all := strings.Join(append(answers, "↑↓ select", "Enter go", "q quit"), "   "); utf8.RuneCountInString(all) <= width {
		return all
	}
	return brief + "  ↑↓  Enter  q"
}
