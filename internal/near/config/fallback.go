package config

import (
	"math"

	"tethermux/authz"
)

// Fallback returns the settings for a command that must work though the file cannot be used. They have the
// last of the policies that a daemon was given, and delete no record, since the user's own limits are unknown.
func Fallback(given []authz.Policy) Settings {
	s := Default()
	s.Audit.Keep = math.MaxInt
	if len(given) > 0 {
		s.Policy = given[len(given)-1]
	}
	s.derive()
	return s
}

// HidingAllText returns settings that redact every free text, for when the user's patterns are unknown.
func (s Settings) HidingAllText() Settings {
	s.Audit.Patterns = []string{`(?s).+`}
	s.derive()
	return s
}
