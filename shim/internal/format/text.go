package format

import (
	"iter"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"tethermux/internal/shared/screen"
)

// dirname follows dirname(3), which unlike path.Dir ignores a trailing slash and cleans nothing.
func dirname(name string) string {
	dir, _ := path.Split(strings.TrimRight(name, "/"))
	switch trimmed := strings.TrimRight(dir, "/"); {
	case trimmed != "":
		return trimmed
	case strings.HasPrefix(name, "/"):
		return "/"
	}
	return "."
}

func quoteShell(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if strings.IndexByte("|&;<>()$`\\\"'*?[# =%", text[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// cellsOf counts as a pane's screen does, and gives a control character none.
func cellsOf(r rune) int {
	if unicode.IsControl(r) {
		return 0
	}
	return screen.RuneWidth(r)
}

// isStyle is the width that pieces gives to a #[style].
const isStyle = -1

// pieces splits text as a status line would draw it, and gives each piece's width.
// Control characters and bad UTF-8 are left out.
func pieces(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for rest := text; rest != ""; {
			r, size := utf8.DecodeRuneInString(rest)
			cells := cellsOf(r)
			switch {
			case strings.HasPrefix(rest, "##"):
				size = 2
			case strings.HasPrefix(rest, "#["):
				size = skip(rest, "]") + 1
				cells = isStyle
				if size == 0 {
					return
				}
			case size == 1 && (r == utf8.RuneError || cells == 0):
				rest = rest[1:]
				continue
			}
			piece := rest[:size]
			// The odd one at the end of a run of hashes is doubled too.
			if piece == "#" && strings.HasSuffix(text[:len(text)-len(rest)], "#") {
				piece = "##"
			}
			if !yield(piece, cells) {
				return
			}
			rest = rest[size:]
		}
	}
}

func drawnWidth(text string) int {
	total := 0
	for _, cells := range pieces(text) {
		total += max(cells, 0)
	}
	return total
}

// trim keeps the first limit cells, or the last if it is negative, and puts marker where it has cut.
func trim(text string, limit int, marker string) string {
	switch {
	case limit > 0:
		if kept := keepLeft(text, limit); kept != text {
			return kept + marker
		}
	case limit < 0:
		if extra := drawnWidth(text) + limit; extra > 0 {
			return marker + dropLeft(text, extra)
		}
	}
	return text
}

func keepLeft(text string, limit int) string {
	var out strings.Builder
	for piece, cells := range pieces(text) {
		if limit <= 0 {
			break
		}
		limit -= max(cells, 0)
		if limit >= 0 {
			out.WriteString(piece)
		}
	}
	return out.String()
}

// dropLeft keeps every style, since it colours what is left.
func dropLeft(text string, extra int) string {
	var out strings.Builder
	for piece, cells := range pieces(text) {
		if extra <= 0 || cells == isStyle {
			out.WriteString(piece)
		}
		extra -= max(cells, 0)
	}
	return out.String()
}

// Width returns how many cells text takes.
func Width(text string) int {
	cells := 0
	for _, r := range text {
		cells += cellsOf(r)
	}
	return cells
}

// Pad adds spaces after text up to a width, or before it if the width is negative.
func Pad(text string, to int) string {
	spaces := strings.Repeat(" ", max(0, max(to, -to)-Width(text)))
	if to < 0 {
		return spaces + text
	}
	return text + spaces
}
