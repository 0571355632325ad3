package relay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth is how deeply arrays and objects may nest, the request itself included.
const maxDepth = 32

// value is the text of one JSON value that json.Valid has accepted, without space round it.
//
// encoding/json folds case, keeps the last duplicate and takes null for any type,
// so it checks the syntax only, and the structure is read here.
type value []byte

func (v value) isObject() bool { return v[0] == '{' }
func (v value) isArray() bool  { return v[0] == '[' }
func (v value) isString() bool { return v[0] == '"' }

// text returns a string's content, in memory of its own.
func (v value) text() string {
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	var text string
	_ = json.Unmarshal(v, &text) // v is a valid string
	return text
}

// stringEnd returns the offset after the string that starts at i.
func (v value) stringEnd(i int) int {
	for {
		i += 1 + bytes.IndexByte(v[i+1:], '"')
		slashes := 0
		for v[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i + 1
		}
	}
}

// end returns the offset after the value that starts at i, inside an array or object.
func (v value) end(i int) int {
	switch v[i] {
	case '"':
		return v.stringEnd(i)
	case '{', '[':
	default:
		return i + bytes.IndexAny(v[i:], ",]} \t\r\n")
	}
	for depth := 0; ; i++ {
		switch v[i] {
		case '"':
			i = v.stringEnd(i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
}

// skip returns the offset of the first byte from i that is neither space nor a separator.
func (v value) skip(i int) int {
	for v[i] <= ' ' || v[i] == ',' || v[i] == ':' {
		i++
	}
	return i
}

// elements yields an array's values, or an object's keys and values in turn.
func (v value) elements() iter.Seq[value] {
	return func(yield func(value) bool) {
		for i := v.skip(1); i < len(v)-1; {
			end := v.end(i)
			if !yield(v[i:end]) {
				return
			}
			i = v.skip(end)
		}
	}
}

func (v value) members() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		var key value
		for element := range v.elements() {
			if key == nil {
				key = element
				continue
			}
			if !yield(key.text(), element) {
				return
			}
			key = nil
		}
	}
}

// checkStructure refuses what json.Valid lets by: depth, duplicate keys and half a surrogate pair.
func (v value) checkStructure() error {
	var (
		firstKey [maxDepth]int // for each open level, where its keys start in keys
		keys     = make([]string, 0, 16)
		depth    int
	)
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case '{', '[':
			if depth == maxDepth {
				return fmt.Errorf("is nested more than %d deep", maxDepth)
			}
			firstKey[depth] = len(keys)
			depth++
		case '}', ']':
			depth--
			if key, found := duplicate(keys[firstKey[depth]:]); found {
				return fmt.Errorf("has the key %s twice", quoteKey(key))
			}
			keys = keys[:firstKey[depth]]
		case '"':
			end := v.stringEnd(i)
			if hasLoneSurrogate(v[i:end]) {
				return errors.New("has half a surrogate pair")
			}
			if bytes.TrimLeft(v[end:], " \t\r\n")[0] == ':' {
				keys = append(keys, v[i:end].text())
			}
			i = end - 1
		}
	}
	return nil
}

func duplicate(keys []string) (string, bool) {
	slices.Sort(keys)
	for i := 1; i < len(keys); i++ {
		if keys[i] == keys[i-1] {
			return keys[i], true
		}
	}
	return "", false
}

func hasLoneSurrogate(s []byte) bool {
	const width = len(`\u0000`)
	for {
		i := bytes.IndexByte(s, '\\')
		if i < 0 {
			return false
		}
		s = s[i:]
		switch first := escapedRune(s); {
		case !utf16.IsSurrogate(first):
			s = s[2:]
		case utf16.DecodeRune(first, escapedRune(s[width:])) == utf8.RuneError:
			return true
		default:
			s = s[2*width:]
		}
	}
}

// escapedRune returns the code unit of a leading \uXXXX, or 0.
func escapedRune(s []byte) rune {
	if s[0] != '\\' || s[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(s[2:6]), 16, 16)
	return rune(unit)
}

// appendString writes a JSON string that is no longer than it must be.
// A byte that is not UTF-8 becomes U+FFFD.
func appendString(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	out = append(slices.Grow(out, len(text)+2), '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[r>>4], hex[r&0xf])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
