package lang

import "strings"

type kind uint8

const (
	endOfText kind = iota
	newline
	semicolon
	openBrace
	closeBrace
	plain
	assignment // NAME=value, which is a plain word after a command's name
	condition  // an unquoted #{...} after %if or %elif
	hidden
	ifWord
	elifWord
	elseWord
	endifWord
)

type token struct {
	kind kind
	text string
}

// scanner splits text into tokens. After its first error it gives only endOfText.
type scanner struct {
	job  *job
	text string // with continued lines joined
	pos  int
	err  error

	line    int
	joins   []int // the places in text where a line was continued, and that are not yet in line
	lineEnd bool  // the last token was a newline, which still belongs to the line that it ends
	last    kind
}

func newScanner(j *job, text string) scanner {
	s := scanner{job: j, text: text, line: 1}
	if !strings.Contains(text, "\\\n") {
		return s
	}
	var joined strings.Builder
	for line := range strings.Lines(text) {
		body, ended := strings.CutSuffix(line, "\n")
		if backslashes := len(body) - len(strings.TrimRight(body, `\`)); ended && backslashes%2 == 1 {
			line = body[:len(body)-1]
			s.joins = append(s.joins, joined.Len()+len(line))
		}
		joined.WriteString(line)
	}
	s.text = joined.String()
	return s
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *scanner) rest() string { return s.text[s.pos:] }

// skip passes over the bytes in set.
func (s *scanner) skip(set string) { s.pos = len(s.text) - len(strings.TrimLeft(s.rest(), set)) }

// until takes the bytes before the first one that is in set.
func (s *scanner) until(set string) string {
	text := s.rest()
	if i := strings.IndexAny(text, set); i >= 0 {
		text = text[:i]
	}
	s.pos += len(text)
	return text
}

func (s *scanner) scan() token {
	if s.err != nil {
		return token{}
	}
	if s.lineEnd {
		s.line++
		s.lineEnd = false
	}
	t := s.token()
	seen := s.pos
	if t.kind >= plain || t.kind == endOfText {
		seen++ // a word's end is known only from what follows it
	}
	for ; len(s.joins) > 0 && s.joins[0] < seen; s.joins = s.joins[1:] {
		s.line++
	}
	s.last = t.kind
	s.fail(s.job.spend(len(t.text) + 1))
	return t
}

func (s *scanner) token() token {
	s.skip(" \t")
	if s.rest() == "" {
		return token{}
	}
	if i := strings.IndexByte("\n;{}", s.text[s.pos]); i >= 0 {
		s.pos++
		s.lineEnd = i == 0
		return token{kind: newline + kind(i)}
	}
	switch {
	case (s.last == ifWord || s.last == elifWord) && strings.HasPrefix(s.rest(), "#{"):
		return s.condition()
	case s.text[s.pos] == '#':
		return s.comment()
	case s.text[s.pos] == '%':
		return s.directive()
	}
	text := s.word()
	if name, _, ok := strings.Cut(text, "="); ok && name != "" && nameLength(name) == len(name) {
		return token{assignment, text}
	}
	return token{plain, text}
}

// comment counts its newline at once. So, as in tmux, a command before it is reported on the next line.
func (s *scanner) comment() token {
	s.until("\n")
	if s.rest() == "" {
		return token{}
	}
	s.pos++
	s.line++
	return token{kind: newline}
}

func (s *scanner) condition() token {
	text, open := s.rest(), 0
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		switch {
		case strings.HasPrefix(text[i:], "#{"):
			open++
			i++
		case text[i] == '#':
			i++
		case text[i] == '}':
			open--
			if open == 0 {
				s.pos += i + 1
				return token{condition, text[:i+1]}
			}
		}
	}
	s.fail(errSyntax)
	return token{}
}

// directive reads a word that starts with %. Only a pane id, or more of %, is an ordinary word.
func (s *scanner) directive() token {
	text := s.until(" \t\n")
	switch text {
	case "%hidden":
		return token{kind: hidden}
	case "%if":
		return token{kind: ifWord}
	case "%elif":
		return token{kind: elifWord}
	case "%else":
		return token{kind: elseWord}
	case "%endif":
		return token{kind: endifWord}
	}
	if strings.Trim(text, "%0123456789") != "" {
		s.fail(errSyntax)
	}
	return token{plain, text}
}

// nameLength says how much of text is a variable's name.
func nameLength(text string) int {
	for i := range len(text) {
		if b := text[i]; b != '_' && !isLetter(b) && (i == 0 || !isDigit(b)) {
			return i
		}
	}
	return len(text)
}
