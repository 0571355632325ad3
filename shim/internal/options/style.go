package options

import (
	"slices"
	"strings"
)

// maxStyleTerm is the longest term that tmux reads.
const maxStyleTerm = 255

func validStyle(style string) bool {
	for term := range strings.FieldsFuncSeq(style, func(r rune) bool { return r == ' ' || r == ',' || r == '\n' }) {
		if len(term) > maxStyleTerm || !validStyleTerm(term) {
			return false
		}
	}
	return true
}

func validStyleTerm(term string) bool {
	lower := strings.ToLower(term)
	switch lower {
	case "default", "ignore", "noignore", "push-default", "pop-default", "nolist", "norange", "noalign", "none":
		return true
	}
	key, arg, ok := strings.Cut(lower, "=")
	if !ok {
		return validAttributes(strings.TrimPrefix(lower, "no"))
	}
	switch key {
	case "fg", "bg", "fill":
		_, arg, _ = strings.Cut(term, "=")
		_, ok := parseColour(arg)
		return ok
	case "list":
		return slices.Contains([]string{"on", "focus", "left-marker", "right-marker"}, arg)
	case "align":
		return slices.Contains([]string{"left", "centre", "right", "absolute-centre"}, arg)
	case "range":
		kind, index, ok := strings.Cut(arg, "|")
		if !ok {
			return kind != "" && kind != "window"
		}
		return index != "" && strings.Trim(index, "0123456789") == "" && kind != "left" && kind != "right"
	}
	return false
}

// validAttributes checks one attribute, or several joined by "|".
func validAttributes(list string) bool {
	if list == "default" || list == "none" {
		return true
	}
	if list == "" || list[0] == '|' || list[len(list)-1] == '|' {
		return false
	}
	for name := range strings.SplitSeq(list, "|") {
		switch name {
		case "", "acs", "bright", "bold", "dim", "underscore", "blink", "reverse", "hidden", "italics", "overline",
			"strikethrough", "double-underscore", "curly-underscore", "dotted-underscore", "dashed-underscore":
		default:
			return false
		}
	}
	return true
}
