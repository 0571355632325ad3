package agentstate

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The protocol's limits, in bytes.
const (
	maxSequence = 4096
	maxKey      = 16
	maxMessage  = 2048
	maxTitle    = 192
	maxApp      = 32
	maxID       = 128
	maxIDPart   = 32
	maxIDDepth  = 8

	// framing is the part of a sequence around its pairs, with the shorter terminator.
	framing = len("\x1b]7501;\a")
	// cleared is the state of a report that removes records.
	cleared State = "clear"
)

// record is one report. The root record, with no id, is the program's own; the others are its tasks'.
type record struct {
	id      string
	state   State
	kind    Kind
	message string
	app     string
	// pairs is the report as it came.
	pairs string
}

// parseReport reads the pairs of a report. It returns false for one that the protocol says to drop.
func parseReport(pairs string) (record, bool) {
	if len(pairs) > maxSequence-framing {
		return record{}, false
	}
	r := record{pairs: pairs}
	var message, title string
	var hasID bool
	for pair := range strings.SplitSeq(pairs, ":") {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			continue
		}
		if len(key) > maxKey {
			return record{}, false
		}
		switch key {
		case "state":
			r.state = State(value)
		case "kind":
			r.kind = Kind(value).Known()
		case "id":
			r.id = value
			hasID = true
		case "msg":
			message = value
		case "title":
			title = value
		case "app":
			r.app = value
		}
	}
	if r.state != cleared && r.state.Known() == Unknown || hasID && !validID(r.id) || len(r.app) > maxApp {
		return record{}, false
	}
	if r.state != Blocked {
		r.kind = ""
	}
	message, messageOK := decodeText(message, maxMessage)
	title, titleOK := decodeText(title, maxTitle)
	r.message = message
	if message == "" && hasID {
		r.message = title
	}
	return r, messageOK && titleOK
}

func validID(id string) bool {
	parts := strings.Split(id, "/")
	if len(id) > maxID || len(parts) > maxIDDepth {
		return false
	}
	for _, part := range parts {
		if part == "" || len(part) > maxIDPart || strings.ContainsFunc(part, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return false
		}
	}
	return true
}

// decodeText also drops bidi and invisible characters, with which a prompt could read as another.
func decodeText(encoded string, limit int) (string, bool) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	text := string(decoded)
	if err != nil || len(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", false
	}
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp) {
			return -1
		}
		return r
	}, text), true
}
