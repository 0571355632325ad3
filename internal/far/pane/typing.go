package pane

import "bytes"

// isTyping reports whether input holds more than what a terminal sends by itself when the focus moves:
// focus reports, mouse reports, and the release of the key that moved it.
func isTyping(input []byte) bool {
	for len(input) > 0 {
		rest, isSequence := bytes.CutPrefix(input, []byte("\x1b["))
		end := bytes.IndexFunc(rest, func(r rune) bool { return r >= '@' })
		if !isSequence || end < 0 {
			return true
		}
		focus := end == 0 && (rest[0] == 'I' || rest[0] == 'O')
		if !focus && rest[0] != '<' && !bytes.HasSuffix(rest[:end], []byte(":3")) {
			return true
		}
		input = rest[end+1:]
	}
	return false
}
