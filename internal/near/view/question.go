package view

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"tethermux/internal/shared/keys"

	"tethermux/internal/near/cells"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

const (
	// ReadingTime is how long a question is on screen before a yes counts. An earlier one was meant for something else.
	ReadingTime = 500 * time.Millisecond
	// markPastes is on while a question is open, so that no paste can pass for keys.
	markPastes   = "\x1b[?2004h"
	unmarkPastes = "\x1b[?2004l"
	// maxDetailRows leaves most of the pane in sight.
	maxDetailRows = 4
	// ownText undoes whatever far has set that could hide or garble text: synchronized output, origin
	// mode, line drawing, insert mode, a hyperlink, and a palette in which our two colours are alike.
	ownText = "\x1b[?2026l\x1b7\x1b[?6l\x1b(B\x0f\x1b[4l\x1b]8;;\x1b\\\x1b]104;0\x1b\\\x1b]104;11\x1b\\"
)

// ErrCannotAsk means that a view has no terminal that can show a question whole and take its answer.
var ErrCannotAsk = errors.New("no terminal has room for the question")

// Answer is how a question ended.
type Answer int

// The answers. Only a key on the view's own terminal gives Yes or No.
const (
	Unanswered Answer = iota
	No
	Yes
)

// Question is asked by near, on top of a pane. Far text in it stays text.
type Question struct {
	// Text is shown whole or not at all. Details are cut to the room that is left.
	Text    string
	Details []string
	// KeyDeclines makes any other key a no.
	KeyDeclines bool
}

// openQuestion is the question on screen.
type openQuestion struct {
	Question
	answer chan Answer
	rows   int
	asked  time.Time
	// held is the pane's output since it was drawn. Credit bounds it, as none is granted for it.
	held []byte
}

// Ask draws a question and holds the pane's output back. The channel gets one answer, after which
// the pane needs painting again.
func (v *View) Ask(q Question) (<-chan Answer, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	open := &openQuestion{Question: q, answer: make(chan Answer, 1), asked: time.Now()}
	// Behind a backlog the question would not be seen, but could be answered.
	usable := v.terminal.HasKeyboard() && v.terminal.HasScreen() && v.stream.isOpen() && v.out.unwritten < maxWindow*2
	if !usable || v.released || v.question != nil {
		return nil, ErrCannotAsk
	}
	fits := v.drawLocked(open)
	if !fits {
		return nil, ErrCannotAsk
	}
	v.echo.withdraw()
	v.question = open
	return open.answer, nil
}

// IsAsking reports whether a question is open.
func (v *View) IsAsking() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.question != nil
}

// Withdraw ends the question, if there is one.
func (v *View) Withdraw() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.answerLocked(Unanswered)
}

func (v *View) drawLocked(q *openQuestion) bool {
	size := v.terminal.Size()
	lines := q.layOut(size, keys.Name(v.options.Prefix))
	if lines == nil {
		return false
	}
	text := ownText + markPastes
	for row, line := range lines {
		text += fmt.Sprintf("\x1b[%dH\x1b[0m\x1b[2K\x1b[30;103m %s", row+1, cells.Pad(line, size.Cols-2))
	}
	v.writeOwnLocked(text + "\x1b[0m\x1b8")
	q.rows = max(q.rows, len(lines))
	return true
}

// layOut returns nil if the text and the keys do not fit.
func (q Question) layOut(size wire.Size, prefix string) []string {
	width := size.Cols - 2
	choices := []string{"No: " + prefix + " q   Yes: " + prefix + " y"}
	if len(choices[0]) > width {
		choices = strings.Split(choices[0], "   ")
	}
	if len(choices[len(choices)-1]) > width {
		return nil
	}
	lines := cells.Wrap("tethermux: "+fault.Text(q.Text), width)
	room := size.Rows - len(lines) - len(choices)
	if room < 0 {
		return nil
	}
	var details []string
	for _, detail := range q.Details {
		details = append(details, cells.Wrap(fault.Text(detail), width)...)
	}
	room = min(room, maxDetailRows)
	if len(details) > room && room > 0 {
		details[room-1] = strings.TrimRight(cells.Pad(details[room-1]+"…", width), " ")
	}
	lines = append(lines, details[:min(len(details), room)]...)
	return append(lines, choices...)
}

// holdLocked moves the end of the queue, from an offset on, to the question if one is open. It returns how much that holds.
func (v *View) holdLocked(from int) int {
	q := v.question
	if q == nil {
		return 0
	}
	q.held = append(q.held, v.out.queue[from:]...)
	v.out.queue = v.out.queue[:from]
	return len(q.held)
}

// answerLocked ends the question, if there is one.
func (v *View) answerLocked(answer Answer) {
	q := v.question
	if q == nil {
		return
	}
	v.question = nil
	erase := "\x1b7\x1b[0m"
	for row := range q.rows {
		erase += fmt.Sprintf("\x1b[%dH\x1b[2K", row+1)
	}
	if !v.filter.BracketedPaste() {
		erase += unmarkPastes
	}
	v.writeOwnLocked(erase + "\x1b8")
	v.out.queue = append(v.out.queue, q.held...)
	v.writeQueueLocked(len(q.held))
	q.answer <- answer
}

// OnCancel has the key that declines a question call cancel while none is open. Nil undoes that.
func (v *View) OnCancel(cancel func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cancel = cancel
}
