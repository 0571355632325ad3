package agents

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/screen"
)

// maxEchoes is how many of the last texts that were sent to a pane a search leaves out.
const maxEchoes = 16

// echo is a text that Send has typed.
type echo struct {
	text string
	// isSeen is set if the terminal showed the text as it was typed. line then is the line that it ended, with any prompt.
	isSeen bool
	line   string
}

func (in *input) addEcho(e echo) {
	if strings.TrimSpace(e.text) != "" {
		in.echoes = append(slices.Clone(in.echoes[max(len(in.echoes)+1-maxEchoes, 0):]), e)
	}
}

// cursorLine returns the line that has the cursor, however many rows it takes.
func cursorLine(s *screen.Screen) string {
	_, y := s.Cursor()
	text := bytes.TrimSuffix(s.Capture(screen.CaptureOptions{End: y, Join: true}), []byte{'\n'})
	return strings.TrimRight(string(text[bytes.LastIndexByte(text, '\n')+1:]), " ")
}

// matches tries a pane's text with the blanks at the ends of its lines, and without them.
func matches(pattern *regexp.Regexp, text []byte) bool {
	if pattern.Match(text) {
		return true
	}
	var trimmed []byte
	for line := range bytes.Lines(text) {
		trimmed = append(append(trimmed, bytes.TrimRight(line, " \n")...), '\n')
	}
	return len(trimmed) < len(text) && pattern.Match(trimmed)
}

// withoutEchoes removes from a pane's text what only repeats the texts that were sent: each one that follows
// a prompt, and the first line that the terminal was seen to make of each. The same words as output stay.
func withoutEchoes(text []byte, echoes []echo, isPart bool) []byte {
	for _, e := range echoes {
		if e.isSeen && !isPart {
			text = withoutLine(text, e)
		}
		text = withoutPrompted(text, e.text)
	}
	return text
}

func withoutLine(text []byte, e echo) []byte {
	if endsWithPrompt([]byte(strings.TrimSuffix(e.line, strings.TrimRight(e.text, " ")))) {
		return text
	}
	at := 0
	for line := range bytes.Lines(text) {
		if string(bytes.TrimRight(line, " \n")) != e.line {
			at += len(line)
			continue
		}
		// A text of several lines starts above the one that was seen.
		end := at + len(e.line)
		start := max(end-len(strings.TrimRight(e.text, " ")), 0)
		if agent.Squeeze(string(text[start:end])) != agent.Squeeze(e.text) {
			return text
		}
		return slices.Concat(text[:start], text[end:])
	}
	return text
}

func withoutPrompted(text []byte, sent string) []byte {
	squeezed := agent.Squeeze(sent)
	_, size := utf8.DecodeRuneInString(squeezed)
	var kept []byte
	for {
		at := bytes.Index(text, []byte(squeezed[:size]))
		if at < 0 {
			return append(kept, text...)
		}
		kept = append(kept, text[:at]...)
		text = text[at:]
		if endsWithPrompt(kept) {
			if length, isEcho := spelledOut(text, squeezed); isEcho {
				text = text[length:]
				continue
			}
		}
		kept = append(kept, text[:size]...)
		text = text[size:]
	}
}

// endsWithPrompt reports whether text ends as a shell's or an agent's prompt does: with a mark, and a blank.
func endsWithPrompt(text []byte) bool {
	trimmed := bytes.TrimRight(text, " \u00a0")
	mark, _ := utf8.DecodeLastRune(trimmed)
	return len(trimmed) < len(text) && strings.ContainsRune("$#%>❯›┃➜", mark)
}

// spelledOut reports whether text starts with these characters, however they are wrapped, and how many bytes they take there.
func spelledOut(text []byte, squeezed string) (length int, found bool) {
	rest := text
	for _, want := range squeezed {
		got, size := utf8.DecodeRune(rest)
		if got != want {
			rest = bytes.TrimLeft(rest, " \t\n\u00a0┃")
			got, size = utf8.DecodeRune(rest)
		}
		if got != want || size == 0 {
			return 0, false
		}
		rest = rest[size:]
	}
	return len(text) - len(rest), true
}
