package audit

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"tethermux/internal/near/cells"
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

func newTimeline(out *bufio.Writer, q Query) *timeline {
	return &timeline{out: out, width: q.Width, coloured: q.Colour && os.Getenv("NO_COLOR") == ""}
}

// fitNames adds a column for the workspaces' names, if there are several.
func (t *timeline) fitNames(dirs []string) {
	if len(dirs) < 2 {
		return
	}
	for _, dir := range dirs {
		t.nameWidth = max(t.nameWidth, len("NAME"), uniseg.StringWidth(visible(filepath.Base(dir))))
	}
}

// write gives a record a line of the full timeline.
func (t *timeline) write(d datedRecord) error {
	r := &d.Record
	method := methodWidth
	if 0 < t.width && t.width < narrow {
		method = narrowMethodWidth
	}
	// A cut id would be another pane's.
	idWidth := func(id string) int { return max(paneWidth, min(len(visible(id)), len("%2147483647"))) }
	cells := func(texts [6]string, word, rest colour) []cell {
		return []cell{
			{texts[0], t.timeWidth, dim}, {texts[1], t.nameWidth, rest}, {texts[2], wordWidth, word},
			{texts[3], idWidth(texts[3]), rest}, {texts[4], method, rest}, {texts[5], idWidth(texts[5]), rest},
		}
	}
	when, first := t.begin(d.happened)
	if first {
		t.row(cells([...]string{"TIME", "NAME", "WHAT", "FROM", "METHOD", "PANE"}, dim, dim), dim, "DETAIL")
	}
	t.row(cells([...]string{when, d.name(), r.word(), r.Caller, string(r.Method), r.SurfaceID}, colourOf(r), plain), plain, summary(r))
	return t.err()
}

// begin returns the time of a new line as it is shown, and whether the heading is due before it.
func (t *timeline) begin(happened time.Time) (when string, first bool) {
	when = shown(happened)
	t.timeWidth = max(t.timeWidth, len(when))
	first = !t.hasHeading && t.width > 0
	t.hasHeading = true
	return when, first
}

// err returns the first error of any write.
func (t *timeline) err() error {
	_, err := t.out.Write(nil)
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

// cell is a column of fixed width. One of no width is left out.
type cell struct {
	text   string
	width  int
	colour colour
}

// row writes the cells, and then text in the room that is left.
func (t *timeline) row(columns []cell, rest colour, text string) {
	// Padding is written when something follows it.
	column, padding := 0, 0
	for _, c := range columns {
		if c.width == 0 {
			continue
		}
		fitted, used := cells.Fit(visible(c.text), c.width)
		if fitted != "" {
			t.put(padding, c.colour, fitted)
			padding = 0
		}
		padding += c.width + 1 - used
		column += c.width + 1
	}

	text = visible(text)
	for row := 1; text != ""; row++ {
		part := text
		room := max(t.width-column, 2)
		switch {
		case t.width == 0:
			text = ""
		case row == maxRows:
			part, _ = cells.Fit(text, room)
			text = ""
		default:
			part, text = cells.FirstRow(text, room)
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
	_, _ = t.out.WriteString(strings.Repeat(" ", padding) + text) // The writer keeps an error for t.err.
}

func colourOf(r *Record) colour {
	// Closing a pane hangs up on its process, so that status is no sign of trouble.
	failed := r.Status != nil && *r.Status != 0 && r.What != Closed
	switch {
	case r.Decision == Deny, r.Flag != "", r.What == Failed, r.What == Refused, r.What == APIError, r.What == Quarantine, failed:
		return red
	case r.Decision == Allow, r.What == Ran:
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
