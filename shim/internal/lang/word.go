package lang

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"
)

// word reads one word, with its quotes removed and its escapes, variables and ~ replaced.
// A quote that is still open at the end of the text is no error.
func (s *scanner) word() string {
	var (
		out   []byte
		quote byte // the open quote, or 0
		// A ~ is special where it is the first character since the quoting changed.
		quoteOfLast byte = 0xff
	)
	for s.err == nil && s.rest() != "" {
		b := s.text[s.pos]
		if quote == 0 && strings.IndexByte(" \t\n;}", b) >= 0 {
			break
		}
		s.pos++
		switch {
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
			continue
		case quote != 0 && b == quote:
			quote = 0
			continue
		case b == '\n':
			out = append(out, b)
			s.skipIndent()
			continue
		case quote == '\'':
			out = append(out, b)
		case b == '\\':
			out = s.escape(out)
		case b == '~' && quote != quoteOfLast:
			out = append(out, s.home()...)
		case b == '$':
			out = append(out, s.variable()...)
		default:
			out = append(out, b)
		}
		quoteOfLast = quote
	}
	// tmux keeps words as C strings.
	text, _, _ := strings.Cut(string(out), "\x00")
	return text
}

// skipIndent drops the blanks that start a line inside quotes, and a comment that is no format.
func (s *scanner) skipIndent() {
	s.skip(" \t")
	if rest := s.rest(); strings.HasPrefix(rest, "#") && (len(rest) == 1 || strings.IndexByte(",#{}:", rest[1]) < 0) {
		s.until("\n")
	}
}

func (s *scanner) escape(out []byte) []byte {
	const letters, controls = "abefsvrnt", "\a\b\x1b\f \v\r\n\t"
	rest := s.rest()
	if rest == "" {
		s.fail(errSyntax)
		return out
	}
	switch b := rest[0]; {
	case '0' <= b && b <= '7':
		n, err := strconv.ParseUint(rest[:min(3, len(rest))], 8, 8)
		if err != nil || len(rest) < 3 {
			s.fail(errors.New("invalid octal escape"))
			return out
		}
		s.pos += 3
		return append(out, byte(n))
	case b == 'u':
		return utf8.AppendRune(out, s.codePoint(4))
	case b == 'U':
		return utf8.AppendRune(out, s.codePoint(8))
	}
	s.pos++
	if i := strings.IndexByte(letters, rest[0]); i >= 0 {
		return append(out, controls[i])
	}
	return append(out, rest[0])
}

// codePoint reads u or U and its digits.
func (s *scanner) codePoint(size int) rune {
	letter, rest := s.text[s.pos], s.text[s.pos+1:]
	digits := rest[:min(size, len(rest))]
	after := strings.TrimLeft(digits, "0123456789abcdefABCDEF")
	n, err := strconv.ParseInt(digits, 16, 32)
	switch {
	case after == "" && len(digits) < size, strings.HasPrefix(after, "\n"):
		s.fail(errSyntax)
	case after != "" || err != nil || !utf8.ValidRune(rune(n)):
		s.fail(fmt.Errorf(`invalid \%c argument`, letter))
	}
	s.pos += 1 + len(digits)
	return rune(n)
}

// variable reads what follows a $.
func (s *scanner) variable() string {
	rest := s.rest()
	name := rest[:nameLength(rest)]
	switch {
	case strings.HasPrefix(rest, "{"):
		name = strings.TrimPrefix(rest[:nameLength("_"+rest[1:min(len(rest), maxName)])], "{")
		if !strings.HasPrefix(rest[1+len(name):], "}") {
			s.fail(errors.New("invalid environment variable"))
			return ""
		}
		s.pos += len("{}")
	case rest == "":
		s.fail(errSyntax)
	case name == "":
		return "$"
	}
	s.pos += len(name)
	return s.getenv(name)
}

// maxName is the longest name that tmux reads between ${ and }.
const maxName = 1023

func (s *scanner) getenv(name string) string {
	if s.job.Getenv == nil {
		return ""
	}
	value := s.job.Getenv(name)
	s.fail(s.job.spend(len(value)))
	return value
}

// home reads what follows a ~.
func (s *scanner) home() string {
	user := s.until("/ \t\n\"'")
	if user == "" {
		if dir := s.getenv("HOME"); dir != "" {
			return dir
		}
	}
	dir, ok := passwdHome(user)
	if !ok {
		s.fail(errSyntax)
	}
	return dir
}

// passwdHome finds a user's directory; "" is this user. The os/user package would slow every start.
func passwdHome(user string) (string, bool) {
	const name, uid, dir = 0, 2, 5
	passwd, err := os.ReadFile("/etc/passwd")
	if err != nil {
		return "", false
	}
	for line := range strings.Lines(string(passwd)) {
		fields := strings.Split(line, ":")
		if len(fields) > dir && (fields[name] == user || user == "" && fields[uid] == strconv.Itoa(os.Getuid())) {
			return fields[dir], true
		}
	}
	return "", false
}
