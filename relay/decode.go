package relay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxLabel bounds the id, method and workspace, which go into replies and records.
const maxLabel = 256

// Decode reads one request strictly. It never fails: a bad request has its Fault set,
// and keeps the id, method and selectors that could be read. The result does not refer to line.
func Decode(line []byte) Request {
	r := Request{Surface: NoSurface}
	object, err := wellFormed(line)
	if err != nil {
		r.readLabels(line)
		return r.refuse(CodeInvalidRequest, fmt.Errorf("the request %w", err))
	}
	params, unknownKey, envelopeErr := r.readEnvelope(object)
	selectorErr := r.readSelectors(params)
	if err := object.checkStructure(); err != nil {
		return r.refuse(CodeInvalidRequest, fmt.Errorf("the request %w", err))
	}
	switch {
	case envelopeErr != nil:
		return r.refuse(CodeInvalidRequest, envelopeErr)
	case unknownKey != "":
		return r.refuse(CodeInvalidParams, fmt.Errorf("a request has id, method and params, but no %s", unknownKey))
	case selectorErr != nil:
		return r.refuse(CodeInvalidParams, selectorErr)
	case !r.Method.Known():
		return r
	}
	r.Params, err = bindParams(r.Method, params)
	if err != nil {
		return r.refuse(CodeInvalidParams, err)
	}
	return r
}

func (r *Request) refuse(code Code, cause error) Request {
	r.Fault = &Error{Code: code, Message: cause.Error()}
	return *r
}

func wellFormed(line []byte) (value, error) {
	if len(line) > MaxRequest {
		return nil, fmt.Errorf("is larger than %d MiB", MaxRequest>>20)
	}
	line = bytes.Trim(line, " \t\r\n")
	switch {
	case !utf8.Valid(line):
		return nil, errors.New("is not UTF-8")
	case len(line) == 0 || line[0] != '{' || !json.Valid(line):
		return nil, errors.New("is not one well-formed JSON object")
	}
	return line, nil
}

// readLabels reads the id and method from the start of a broken request, for its reply and its record.
func (r *Request) readLabels(line []byte) {
	tokens := json.NewDecoder(bytes.NewReader(line[:min(len(line), 2*maxLabel)]))
	if open, _ := tokens.Token(); open != json.Delim('{') {
		return
	}
	for {
		key, _ := tokens.Token()
		token, _ := tokens.Token()
		text, ok := token.(string)
		switch {
		case !ok:
			return
		case key == "id":
			r.ID = truncate(text)
		case key == "method":
			r.Method = Method(truncate(text))
		}
	}
}

func truncate(text string) string {
	if len(text) <= maxLabel {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:maxLabel], ""))
}

// readEnvelope sets the id and method. It returns params, and the quoted name of a key that does not belong.
func (r *Request) readEnvelope(object value) (params value, unknownKey string, err error) {
	params = value("{}")
	var hasID, hasMethod bool
	for key, v := range object.members() {
		switch {
		case key == "id" && v.isString():
			id := v.text()
			r.ID = truncate(id)
			hasID = len(id) <= maxLabel
		case key == "method" && v.isString():
			r.Method = Method(truncate(v.text()))
			hasMethod = true
		case key == "params" && v.isObject():
			params = v
		case key == "params":
			err = errors.New("params must be an object")
		case unknownKey == "":
			unknownKey = quoteKey(key)
		}
	}
	switch {
	case !hasID:
		err = fmt.Errorf("the request needs an id: a string of at most %d bytes", maxLabel)
	case !hasMethod:
		err = errors.New("the request needs a method: a string")
	}
	return params, unknownKey, err
}

func (r *Request) readSelectors(params value) (err error) {
	for key, v := range params.members() {
		switch {
		case key == keyWorkspace && v.isString():
			r.Workspace = WorkspaceID(truncate(v.text()))
		case key == keyWorkspace:
			err = errors.New(keyWorkspace + " must be a string")
		case key == keySurface:
			var bad error
			r.Surface, bad = surfaceOf(v)
			if bad != nil {
				err = fmt.Errorf("%s %w", keySurface, bad)
			}
		}
	}
	return err
}
