package audit

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"tethermux/relay"
)

const (
	shownTime = "Jan 02 15:04:05"

	wordWidth   = len(Unsupported)
	paneWidth   = len("%999")
	methodWidth = len(relay.MethodEqualize)
	// A terminal of less than narrow columns gets the one longest method cut, to leave room for the detail.
	narrow            = 100
	narrowMethodWidth = len(relay.MethodRunShell)
	// maxRows is how many rows of a terminal one record may fill.
	maxRows = 3
	// leastRoom is the narrowest last column that text is wrapped within.
	leastRoom = 50
)

// colour is an SGR parameter.
type colour string

const (
	plain  colour = ""
	dim    colour = "2"
	red    colour = "1;31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// timeline writes records for people, in columns of fixed width so that it can stream.
type timeline struct {
	out        *bufio.Writer
	coloured   bool
	width      int
	timeWidth  int
	nameWidth  int
	hasHeading bool
}

func newTimeline(out *bufio.Writer, dirs []string, q Query) *timeline {
	t := &timeline{out: out, width: q.Width, coloured: q.Colour && os.Getenv("NO_COLOR") == ""}
	if len(dirs) > 1 {
		t.nameWidth = len("NAME")
		for _, dir := range dirs {
			t.nameWidth = max(t.nameWidth, uniseg.StringWidth(visible(filepath.Base(dir))))
		}
	}
	return t
}

func (t *timeline) write(name string, happened time.Time, r *Record) error {
	when := shown(happened)
	t.timeWidth = max(t.timeWidth, len(when))
	if !t.hasHeading && t.width > 0 {
		t.hasHeading = true
		t.row([...]string{"TIME", "NAME", "WHAT", "FROM", "METHOD", "PANE"}, dim, dim, "DETAIL")
	}
	t.row([...]string{when, name, r.word(), r.Caller, string(r.Method), r.SurfaceID},
		colourOf(r), plain, summary(r))
	_, err := t.out.Write(nil) // out keeps its first error
	return err
}

// shown gives the year only if it is not this one.
func shown(at time.Time) string {
	at = at.Local()
	if at.Year() != time.Now().Year() {
		return at.Format("2006 " + shownTime)
	}
	return at.Format(shownTime)
}

func (t *timeline) row(cells [6]string, word, rest colour, text string) {
	const callerColumn, methodColumn, paneColumn = 3, 4, 5
	widths := [...]int{t.timeWidth, t.nameWidth, wordWidth, paneWidth, methodWidth, paneWidth}
	if 0 < t.width && t.width < narrow {
		widths[methodColumn] = narrowMethodWidth
	}
	colours := [...]colour{dim, rest, word, rest, rest, rest}
	// Padding is written when something follows it.
	column, padding := 0, 0
	for i, width := range widths {
		if width == 0 {
			continue
		}
		cell := visible(cells[i])
		if i == callerColumn || i == paneColumn {
			width = max(width, min(len(cell), len("%2147483647"))) // a cut id would be another pane's
		}
		cell, used := fit(cell, width)
		if cell != "" {
			t.put(padding, colours[i], cell)
			padding = 0
		}
		padding += width + 1 - used
		column += width + 1
	}

	text = visible(text)
	for row := 1; text != ""; row++ {
		part := text
		room := max(t.width-column, 2)
		switch {
		case t.width == 0:
			text = ""
		case row == maxRows:
			part, _ = fit(text, room)
			text = ""
		default:
			part, text = wrap(text, room)
		}
		t.put(padding, rest, part)
		if text != "" {
			t.put(0, plain, "\n")
			if room < leastRoom {
				column = min(t.timeWidth+1, t.width/4)
			}
			padding = column
		}
	}
	t.put(0, plain, "\n")
}

func (t *timeline) put(padding int, c colour, text string) {
	if t.coloured && c != plain {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[m"
	}
	_, _ = t.out.WriteString(strings.Repeat(" ", padding) + text) // write collects the error
}

func colourOf(r *Record) colour {
	// Closing a pane hangs up on its process, so that status is no sign of trouble.
	failed := r.Status != nil && *r.Status != 0 && r.What != Closed
	switch {
	case r.Decision == Deny, r.Flag != "", r.What == Failed, r.What == Quarantine, failed:
		return red
	case r.Decision == Allow:
		return green
	case r.What == Unsupported, r.What == Superseded, r.What == Drop, r.What == torn, r.What == Prompt, r.What == Gone:
		return yellow
	case r.Event == Lifecycle:
		return cyan
	}
	return plain
}

// visible spells out what a terminal would act on or hide.
func visible(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, invisible) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if invisible(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// measure returns the length and width of the longest start of text that fits in room cells.
func measure(text string, room int) (length, width int) {
	if head := text[:min(len(text), room+1)]; !strings.ContainsFunc(head, func(r rune) bool { return r > '~' }) {
		return min(len(text), room), min(len(text), room)
	}
	for rest, state := text, -1; rest != ""; {
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if width+cells > room {
			break
		}
		length = len(text) - len(rest)
		width += cells
	}
	return length, width
}

// fit ends text with an ellipsis if it is wider than room.
func fit(text string, room int) (fitted string, width int) {
	if length, width := measure(text, room); length == len(text) {
		return text, width
	}
	length, width := measure(text, room-1)
	return text[:length] + "…", width + 1
}

// wrap breaks at a space if there is one in the second half of the row.
func wrap(text string, room int) (row, rest string) {
	length, _ := measure(text, room)
	if length == len(text) {
		return text, ""
	}
	if space := strings.LastIndexByte(text[:length+1], ' '); space > length/2 {
		return text[:space], text[space+1:]
	}
	return text[:length], text[length:]
}
