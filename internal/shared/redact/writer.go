package redact

import (
	"io"
	"strings"
)

type writer struct {
	to       io.Writer
	redactor func() *Redactor
}

// NewWriter redacts each write by itself, so each must be a whole line of a log.
func NewWriter(to io.Writer, redactor func() *Redactor) io.Writer { return writer{to, redactor} }

func (w writer) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.to, w.redactor().Text(strings.TrimSuffix(string(line), "\n"))+"\n")
	return len(line), err
}
