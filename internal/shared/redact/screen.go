package redact

import "strings"

// Screen redacts the text of a terminal. It reads the text whole, for a key that spans lines, and then
// line by line, since a stray quote on one line changes how the rest reads as shell text.
func (r *Redactor) Screen(text string) string {
	lines := strings.Split(r.Text(text), "\n")
	for i, line := range lines {
		lines[i] = r.Text(line)
	}
	return strings.Join(lines, "\n")
}
