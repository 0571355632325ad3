package agent

import (
	"slices"
	"strings"
	"unicode"
)

// Screen is what an agent's terminal shows.
type Screen struct {
	// Rows have no blanks at their ends. Styled has the same rows with the sequences that colour them.
	Rows, Styled     []string
	Cols             int
	CursorX, CursorY int
	Title            string
}

// lastRow returns the last row above the one at end that matches, or -1.
func (s Screen) lastRow(end int, matches func(row string) bool) int {
	for y := min(end, len(s.Rows)) - 1; y >= 0; y-- {
		if matches(s.Rows[y]) {
			return y
		}
	}
	return -1
}

// bottom returns the number of rows down to the last one that has text.
func (s Screen) bottom() int {
	return s.lastRow(len(s.Rows), func(row string) bool { return row != "" }) + 1
}

// isFaint reports whether part of a row is faint, as the placeholder in an empty input box is.
func (s Screen) isFaint(y int) bool {
	return y < len(s.Styled) && (strings.Contains(s.Styled[y], "\x1b[2m") || strings.Contains(s.Styled[y], "\x1b[0;2m"))
}

func startsWith(prefix string) func(string) bool {
	return func(row string) bool { return strings.HasPrefix(strings.TrimSpace(row), prefix) }
}

// isRule reports whether a row is a line of this character.
func isRule(row, character string) bool {
	row = strings.TrimSpace(row)
	return strings.HasPrefix(row, strings.Repeat(character, 4)) && strings.Trim(row, character) == ""
}

func indent(row string) int { return len(row) - len(strings.TrimLeft(row, " ")) }

// paragraph joins rows into one line, with single blanks between its words.
func paragraph(rows []string) string {
	return strings.Join(strings.Fields(strings.Join(rows, " ")), " ")
}

// withoutMargin removes up to n blanks from the start of each row, and the empty rows at both ends.
func withoutMargin(rows []string, n int) []string {
	rows = slices.Clone(rows)
	for i, row := range rows {
		rows[i] = row[min(indent(row), n):]
	}
	for len(rows) > 0 && rows[0] == "" {
		rows = rows[1:]
	}
	for len(rows) > 0 && rows[len(rows)-1] == "" {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// mayBeWrapped reports whether a row ends only because the next one's first word would not have fitted
// in this width. Such a break cannot be told from the end of a line. Bytes stand in for cells, which errs towards yes.
func mayBeWrapped(rows []string, width int) bool {
	for i := 1; i < len(rows); i++ {
		word, _, _ := strings.Cut(strings.TrimSpace(rows[i]), " ")
		if word != "" && len(rows[i-1])+1+len(word) >= width {
			return true
		}
	}
	return false
}

// Squeeze removes all white space, so that a text compares equal however it was wrapped.
func Squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}
