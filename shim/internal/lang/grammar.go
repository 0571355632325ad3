package lang

import (
	"errors"
	"fmt"
	"strings"
)

var errSyntax = errors.New("syntax error")

// reader groups tokens into statements, and evaluates %if and assignments on the way.
type reader struct {
	scanner
	next     token
	depth    int
	words    int
	skipping bool // inside a branch that is not taken
}

func (j *job) read(text string) ([]statement, error) {
	r := reader{scanner: newScanner(j, text)}
	r.advance()
	statements := r.statements()
	if r.next.kind != endOfText {
		r.fail(errSyntax)
	}
	if r.err != nil {
		return nil, j.locate(r.line, r.err)
	}
	return statements, nil
}

func (r *reader) advance() { r.next = r.scan() }

// accept takes the next token if it is of this kind. After an error it takes none, which ends every loop.
func (r *reader) accept(k kind) bool {
	if r.err != nil || r.next.kind != k {
		return false
	}
	r.advance()
	return true
}

func (r *reader) expect(k kind) {
	if !r.accept(k) {
		r.fail(errSyntax)
	}
}

// statements reads lines, up to a token that cannot start or end one.
func (r *reader) statements() []statement {
	var all []statement
	for {
		if r.accept(hidden) {
			r.assign(true)
		} else {
			all = r.sequence(all)
		}
		if !r.accept(newline) {
			return all
		}
	}
}

func (r *reader) sequence(all []statement) []statement {
	for first := true; ; first = false {
		switch r.next.kind {
		case plain, assignment:
			all = r.command(all)
		case ifWord:
			all = r.conditional(all, first)
		default:
			if first {
				return all
			}
		}
		if !r.accept(semicolon) {
			return all
		}
	}
}

func (r *reader) command(all []statement) []statement {
	if r.next.kind == assignment {
		r.assign(false)
		if r.next.kind != plain {
			return all
		}
	}
	var s statement
	for r.err == nil {
		r.words++
		if r.words > MaxWords {
			r.fail(fmt.Errorf("too many words (the limit is %d)", MaxWords))
		}
		switch r.next.kind {
		case plain, assignment:
			s.words = append(s.words, word{Value: Value{Text: r.next.text}})
			r.advance()
		case openBrace:
			r.advance()
			s.words = append(s.words, word{braces: true, body: r.nested(r.statements)})
			r.expect(closeBrace)
		default:
			s.line = r.line
			return append(all, s)
		}
	}
	return all
}

func (r *reader) assign(isHidden bool) {
	if r.next.kind == assignment && !r.skipping && r.err == nil && r.job.Setenv != nil {
		name, value, _ := strings.Cut(r.next.text, "=")
		r.job.Setenv(name, value, isHidden)
	}
	r.expect(assignment)
}

func (r *reader) nested(read func() []statement) []statement {
	if r.depth == MaxDepth {
		r.fail(fmt.Errorf("commands nested too deeply (the limit is %d)", MaxDepth))
		return nil
	}
	r.depth++
	defer func() { r.depth-- }()
	return read()
}

// conditional reads from %if to %endif, which may span lines only if it starts one.
func (r *reader) conditional(all []statement, startsLine bool) []statement {
	decided := r.skipping
	for k := ifWord; r.accept(k); k = elifWord {
		format := r.next.text
		if !r.accept(condition) {
			r.expect(plain)
		}
		if !startsLine && r.next.kind == newline {
			r.fail(errSyntax)
		}
		taken := !decided && r.err == nil && r.job.Condition != nil && r.job.Condition(format)
		all = r.branch(all, taken)
		decided = decided || taken
	}
	if r.accept(elseWord) {
		all = r.branch(all, !decided)
	}
	r.expect(endifWord)
	return all
}

func (r *reader) branch(all []statement, taken bool) []statement {
	outer := r.skipping
	r.skipping = !taken
	body := r.nested(func() []statement {
		if r.accept(newline) {
			return r.statements()
		}
		return r.sequence(nil)
	})
	r.skipping = outer
	if !taken {
		return all
	}
	return append(all, body...)
}
