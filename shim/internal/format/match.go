package format

import (
	"regexp"
	"strings"
)

// matcher returns a test for a glob, or with the flag r a regular expression. The flag i ignores case.
func (e expander) matcher(pattern, flags string) func(string) bool {
	if strings.Contains(flags, "r") {
		re := e.compile(pattern, flags)
		return func(text string) bool { return re != nil && e.spendOn(pattern, text) && re.MatchString(text) }
	}
	fold := func(text string) string { return text }
	if strings.Contains(flags, "i") {
		fold = strings.ToLower
	}
	return func(text string) bool { return e.spendOn(pattern, text) && Glob(fold(pattern), fold(text)) }
}

// spendOn pays for a match, which at worst compares every byte of the pattern with every byte of the text.
func (e expander) spendOn(pattern, text string) bool { return e.spend(len(pattern) * len(text)) }

// search returns the number of the pane's first row that holds a match, or 0.
func (e expander) search(pattern, flags string) int {
	if !strings.Contains(flags, "r") {
		pattern = "*" + pattern + "*"
	}
	match := e.matcher(pattern, flags)
	lines := e.scope.Lines()
	e.spend(stepCost * len(lines))
	for i, line := range lines {
		if match(strings.TrimRight(line, " \t")) {
			return i + 1
		}
	}
	return 0
}

// substitute replaces every match. In with, \1 to \9 are groups and \0 is the match.
func (e expander) substitute(text, pattern, with, flags string) string {
	re := e.compile(pattern, flags)
	if re == nil || text == "" || !e.spendOn(pattern, text) || !e.spend(stepCost*min(len(text), maxMatches)) {
		return text
	}
	matches := re.FindAllStringSubmatchIndex(text, maxMatches)
	if len(matches) == maxMatches {
		e.spend(maxWork)
	}
	var out strings.Builder
	done := 0
	for _, match := range matches {
		// tmux passes over an empty match at the start.
		if match[1] == 0 && !strings.HasPrefix(pattern, "^") {
			continue
		}
		out.WriteString(text[done:match[0]])
		e.writeReplacement(&out, with, text, match)
		done = match[1]
	}
	return out.String() + text[done:]
}

// maxMatches bounds the memory of one substitution.
const maxMatches = 1 << 16

func (e expander) writeReplacement(out *strings.Builder, with, text string, match []int) {
	for i := 0; i < len(with); i++ {
		part := with[i : i+1]
		if part == `\` && i+1 < len(with) {
			i++
			part = with[i : i+1]
			// As in tmux, a group that is empty or missing gives its digit.
			if n := int(with[i] - '0'); n <= 9 && 2*n < len(match) && match[2*n] != match[2*n+1] {
				part = text[match[2*n]:match[2*n+1]]
			}
		}
		if !e.spend(len(part)) {
			return
		}
		out.WriteString(part)
	}
}

// compile reads a POSIX extended regular expression, or returns nil. Back-references are not supported.
func (e expander) compile(pattern, flags string) *regexp.Regexp {
	if !e.spend(regexpCost + stepCost*len(pattern)) {
		return nil
	}
	prefix := "(?s)"
	if strings.Contains(flags, "i") {
		prefix = "(?si)"
	}
	re, err := regexp.Compile(prefix + fromPOSIX(pattern))
	if err != nil {
		return nil
	}
	re.Longest()
	return re
}

// fromPOSIX rewrites the backslashes and repeats that mean something else to Go.
func fromPOSIX(pattern string) string {
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch b := pattern[i]; {
		case b == '[':
			size := max(bracketSize(pattern[i:], "^", false), 1)
			out.WriteString(strings.ReplaceAll(pattern[i:i+size], `\`, `\\`))
			i += size - 1
		case b == '\\' && i+1 < len(pattern):
			i++
			out.WriteString(posixEscape(pattern[i : i+1]))
		case b == '*' || b == '+' || b == '?':
			// Repeats stack: a+? is (a+)?, and never a lazy a+.
			run := pattern[i : len(pattern)-len(strings.TrimLeft(pattern[i:], "*+?"))]
			if strings.Trim(run, run[:1]) != "" {
				b = '*'
			}
			out.WriteByte(b)
			i += len(run) - 1
		default:
			out.WriteByte(b)
		}
	}
	return out.String()
}

func posixEscape(char string) string {
	switch {
	case char == "<" || char == ">":
		return `\b`
	case strings.ContainsAny(char, "wWsSbB123456789"):
		return `\` + char
	}
	return regexp.QuoteMeta(char)
}
