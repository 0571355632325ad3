package redact

import (
	"path"
	"strings"
)

// appendValue appends the place of a value that stands where a secret would, unless it plainly is none.
func appendValue(spans []span, text string, start, end int) []span {
	if start >= end || harmless(text[start:end]) {
		return spans
	}
	return append(spans, span{start: start, end: end})
}

// harmless reports whether a value is a switch, or only says where a secret is kept.
func harmless(value string) bool {
	switch strings.ToLower(value) {
	case "yes", "no", "true", "false", "on", "off", "none", "null", "nil", "lambda", "bearer", "str", "string":
		return true
	}
	for _, scheme := range [...]string{"Bearer ", "Basic ", "token "} {
		value = strings.TrimPrefix(value, scheme)
	}
	return isReference(value) || isSubstitution(value) || isPath(value)
}

// isReference takes only upper case or a secret's name, since '$ecret' may be a password.
func isReference(value string) bool {
	name, ok := strings.CutPrefix(value, "$")
	if strings.HasPrefix(name, "{{") && strings.HasSuffix(name, "}}") {
		return ok
	}
	name = strings.Trim(name, "{}")
	if ok && run(name, 0, func(c byte) bool { return isLower(c) || c == '_' }) == len(name) && secretName(name) {
		return true
	}
	return ok && name != "" && !isDigit(name[0]) && run(name, 0, func(c byte) bool { return isUpper(c) || isDigit(c) || c == '_' }) == len(name)
}

// isSubstitution reports whether a value is a command's output. The command ran, so it belongs on record, unless it spells out the secret.
func isSubstitution(value string) bool {
	return strings.HasPrefix(value, "$(") && strings.HasSuffix(value, ")") &&
		!strings.Contains(value, "echo") && !strings.Contains(value, "printf") && !strings.Contains(value, "<<")
}

func isPath(value string) bool {
	if run(value, 0, func(c byte) bool { return isNameByte(c) || c == '/' || c == '~' }) < len(value) {
		return false
	}
	for _, start := range [...]string{"./", "../", "~/", "/etc/", "/home/", "/run/", "/var/", "/tmp/"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	switch path.Ext(value) {
	case ".pem", ".key", ".crt", ".pub", ".json", ".txt", ".csv", ".yaml", ".gz":
		return true
	}
	return false
}
