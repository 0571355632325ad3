package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// wholeLine is the longest line that is decoded as it is. A longer one is shortened first.
	wholeLine = 256 << 10
	// A shortened line keeps longString bytes of a string, which is more than a record of the audit log does.
	// Once a member of the line has taken half of maxMember, its other strings keep shortString bytes.
	longString  = 96 << 10
	shortString = 256
	// A member beyond maxMember becomes null, and a line beyond maxShortened is given up.
	maxMember    = 1 << 20
	maxShortened = 4 << 20
)

// lineReader reads whole lines of JSON from a file that is being written, in memory that no line's length affects.
type lineReader struct {
	reader *bufio.Reader
}

func newLineReader() *lineReader { return &lineReader{reader: bufio.NewReaderSize(nil, wholeLine)} }

func (r *lineReader) seek(file io.ReaderAt, offset, end int64) {
	r.reader.Reset(io.NewSectionReader(file, offset, end-offset))
}

// next returns a line that is valid until the next call, and how many bytes of the file it took.
// The error is io.EOF for a line that has no end yet.
func (r *lineReader) next() (line []byte, size int64, err error) {
	line, err = r.reader.ReadSlice('\n')
	size = int64(len(line))
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, size, err
	}
	var short shortener
	short.write(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.reader.ReadSlice('\n')
		size += int64(len(line))
		short.write(line)
	}
	return short.out, size, err
}

// shortener copies a JSON object with its long strings cut and its large members left out.
// A transcript has whole files and outputs in those, and what is wanted may come after them.
type shortener struct {
	out   []byte
	depth int
	// member is where the value of the object's current member starts in out. dropping is set once that is too large.
	member   int
	dropping bool

	inString bool
	// room is how many more bytes of the string are kept, and escaped is set after a backslash.
	room    int
	escaped bool
}

func (s *shortener) write(data []byte) {
	for len(data) > 0 && len(s.out) <= maxShortened {
		if s.inString {
			data = data[s.readString(data):]
		} else {
			s.readSyntax(data[0])
			data = data[1:]
		}
		if s.member > 0 && len(s.out)-s.member > maxMember {
			s.out = append(s.out[:s.member], "null"...)
			s.dropping = true
		}
	}
}

func (s *shortener) keep(data ...byte) {
	if !s.dropping {
		s.out = append(s.out, data...)
	}
}

func (s *shortener) readSyntax(c byte) {
	if s.depth == 1 && (c == ',' || c == '}') {
		s.member = 0
		s.dropping = false
	}
	s.keep(c)
	switch c {
	case '{', '[':
		s.depth++
	case '}', ']':
		s.depth--
	case ':':
		if s.depth == 1 && s.member == 0 {
			s.member = len(s.out)
		}
	case '"':
		s.inString = true
		s.room = longString
		if s.member > 0 && len(s.out)-s.member > maxMember/2 {
			s.room = shortString
		}
	}
}

// readString takes the start of data, which is inside a string, and returns how many bytes that was.
func (s *shortener) readString(data []byte) int {
	c, n := data[0], 1
	switch {
	case s.escaped:
		s.escaped = false
		if s.room <= 0 {
			break
		}
		s.keep('\\', c)
		s.room -= len(`\n`)
		if c == 'u' { // the string is not cut within the four digits
			s.room = max(s.room, 4)
		}
	case c == '"':
		s.inString = false
		s.keep(c)
	case c == '\\':
		s.escaped = true
	default:
		n = bytes.IndexAny(data, `"\`)
		if n < 0 {
			n = len(data)
		}
		kept := min(n, max(s.room, 0))
		s.keep(data[:kept]...)
		s.room -= kept
	}
	return n
}
