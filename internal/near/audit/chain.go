package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A line is
//
//	{"v":1,"seq":N,"time":"...",FIELDS,"prev":"HASH","sum":"SUM"}
//
// HASH is the SHA-256 of the line before, without its newline. SUM is the start of the SHA-256 of
// all that precedes `,"sum"`: without it the last line, which no other follows, could be edited unseen.
const (
	prevKey = `,"prev":"`
	sumKey  = `,"sum":"`
	sumSize = 8

	sumLength  = len(sumKey) + 2*sumSize + len(`"}`)
	prevLength = len(prevKey) + 2*sha256.Size + len(`"`)
)

// head is the end of a chain. The zero value is the start of one.
type head struct {
	seq  uint64
	hash [sha256.Size]byte
}

// extend returns the line that follows h, with its newline, and the new head.
func (h head) extend(now time.Time, fields []byte) ([]byte, head) {
	line := make([]byte, 0, len(fields)+prevLength+sumLength+80)
	line = fmt.Appendf(line, `{"v":%d,"seq":%d,"time":"`, Version, h.seq+1)
	line = append(now.UTC().AppendFormat(line, timeFormat), `",`...)
	line = append(line, fields[1:len(fields)-1]...)
	line = append(hex.AppendEncode(append(line, prevKey...), h.hash[:]), '"')
	line = appendSum(line, line)
	return append(line, '\n'), head{seq: h.seq + 1, hash: sha256.Sum256(line)}
}

func appendSum(out, body []byte) []byte {
	sum := sha256.Sum256(body)
	return append(hex.AppendEncode(append(out, sumKey...), sum[:sumSize]), `"}`...)
}

// parseStart reads the version and number that a line starts with.
func parseStart(line []byte) (version, seq uint64, ok bool) {
	version, line, hasVersion := cutNumber(line, `{"v":`)
	seq, _, hasSeq := cutNumber(line, `"seq":`)
	return version, seq, hasVersion && hasSeq
}

func cutNumber(line []byte, key string) (n uint64, rest []byte, ok bool) {
	rest, hasKey := bytes.CutPrefix(line, []byte(key))
	digits, rest, _ := bytes.Cut(rest, []byte(","))
	n, err := strconv.ParseUint(string(digits[:min(len(digits), 21)]), 10, 63)
	return n, rest, hasKey && err == nil
}

// intact reports whether a line matches its own sum.
func intact(line []byte) bool {
	if len(line) < prevLength+sumLength {
		return false
	}
	var want [sumLength]byte
	body := line[:len(line)-sumLength]
	return bytes.Equal(line[len(body):], appendSum(want[:0], body))
}

// follows reports whether an intact line names h as the one before it.
func (h head) follows(line []byte) bool {
	var want [prevLength]byte
	prev := append(hex.AppendEncode(append(want[:0], prevKey...), h.hash[:]), '"')
	return bytes.HasSuffix(line[:len(line)-sumLength], prev)
}

// invisible reports whether a terminal might act on r, or hide or reorder text for it.
func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// escapeUnsafe writes as \uXXXX what JSON allows bare and a terminal would act on, so that the log is safe to cat.
func escapeUnsafe(line []byte) []byte {
	var out []byte
	done := 0
	for i := 0; i < len(line); {
		if line[i] < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRune(line[i:])
		if invisible(r) || size == 1 {
			out = append(out, line[done:i]...)
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
			done = i + size
		}
		i += size
	}
	if out == nil {
		return line
	}
	return append(out, line[done:]...)
}
