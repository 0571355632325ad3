// Package cells cuts, pads and wraps text by its width on a terminal. The text must hold no control characters.
package cells

import (
	"strings"

	"github.com/rivo/uniseg"
)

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

// Fit ends text with an ellipsis if it is wider than room.
func Fit(text string, room int) (fitted string, width int) {
	if length, width := measure(text, room); length == len(text) {
		return text, width
	}
	length, width := measure(text, room-1)
	return text[:length] + "…", width + 1
}

// Pad is Fit with spaces up to the width. It returns nothing for a width below 1.
func Pad(text string, width int) string {
	if width < 1 {
		return ""
	}
	fitted, used := Fit(text, width)
	return fitted + strings.Repeat(" ", width-used)
}

// Cut returns what fits in room cells, or the first character if none does, and the rest.
func Cut(text string, room int) (row, rest string) {
	length, _ := measure(text, room)
	if length == 0 {
		row, rest, _, _ = uniseg.FirstGraphemeClusterInString(text, -1)
		return row, rest
	}
	return text[:length], text[length:]
}

// FirstRow is Cut, but breaks at a space, which it drops, if there is one in the second half of the row.
func FirstRow(text string, room int) (row, rest string) {
	row, rest = Cut(text, room)
	if rest == "" {
		return row, ""
	}
	if space := strings.LastIndexByte(text[:len(row)+1], ' '); space > len(row)/2 {
		return text[:space], text[space+1:]
	}
	return row, rest
}

// Wrap returns all the rows of a text.
func Wrap(text string, room int) (rows []string) {
	for text != "" {
		var row string
		row, text = FirstRow(text, max(room, 1))
		rows = append(rows, row)
	}
	return rows
}
