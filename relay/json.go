package relay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth is how deeply arrays and objects may nest, the request itself included.
const maxDepth = 32

// value is the text of one syntactically valid JSON value, without surrounding space.
//
// encoding/json folds case, keeps the last duplicate and takes null for any type,
// so requests are read token by token.
type value []byte

func (v value) isObject() bool { return v[0] == '{' }
func (v value) isArray() bool  { return v[0] == '[' }
func (v value) isString() bool { return v[0] == '"' }

// text returns a copy of a string's content.
func (v value) text() string {
	text, _ := jsontext.AppendUnquote(nil, v) // checkStructure refuses half a surrogate pair
	return string(text)
}

// elements yields an array's values, or an object's keys and values in turn. It reads past
// what checkStructure refuses, so that a refused request keeps its id and selectors.
func (v value) elements() iter.Seq[value] {
	return func(yield func(value) bool) {
		tokens := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		_, _ = tokens.ReadToken() // the opening bracket
		for tokens.PeekKind() != ']' && tokens.PeekKind() != '}' {
			element, err := tokens.ReadValue()
			end := int(tokens.InputOffset())
			if err != nil || !yield(v[end-len(element):end]) {
				return
			}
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

// checkStructure refuses deep nesting, duplicate keys and half a surrogate pair.
func (v value) checkStructure() error {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(v))
	for tokens.StackDepth() <= maxDepth {
		_, err := tokens.ReadToken()
		syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fmt.Errorf("has the key %s twice", quoteKey(syntax.JSONPointer.LastToken()))
		case err != nil:
			return errors.New("has half a surrogate pair")
		}
	}
	return fmt.Errorf("is nested more than %d deep", maxDepth)
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // a byte that is not UTF-8 becomes U+FFFD
	return out
}
