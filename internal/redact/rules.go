// Package redact removes secrets from commands and typed text before they are stored.
package redact

// Rules are the user's additions to what is always removed.
type Rules struct {
	// Patterns are regular expressions. A match is removed, or only its first group if it has one.
	Patterns []string `json:"patterns,omitempty"`
	// TypedLength reduces typed text to its length.
	TypedLength bool `json:"typed_length,omitempty"`
}
