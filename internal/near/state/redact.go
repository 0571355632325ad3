package state

import (
	"slices"
	"strings"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/redact"
)

// SetTarget stores how to reach the host, with any secret masked.
func (w *Workspace) SetTarget(target transport.Target) {
	w.Target = target.Absolute()
	w.Masked = false
	w.redact(nil)
}

// redact removes the secrets from all that a host or a command line supplied.
func (w *Workspace) redact(redactor *redact.Redactor) {
	masked := Mask(redactor, w.Target)
	w.Masked = w.Masked || masked.Dest != w.Target.Dest || !slices.Equal(masked.Options, w.Target.Options)
	w.Target = masked
	w.Panes = slices.Clone(w.Panes)
	for i := range w.Panes {
		pane := &w.Panes[i]
		pane.Agent.Prompt = nil // A prompt can hold a file's text, and nobody can answer a stored one.
		for _, text := range []*string{&pane.Title, &pane.Command, &pane.Name, &pane.Dir, &pane.Branch, &pane.Agent.Message} {
			*text = redactor.Text(*text)
		}
	}
}

// Mask returns the target with its secrets redacted, so that it can be stored or shown.
// The user's patterns leave an SSH host's name alone, or it could not be dialled again.
func Mask(redactor *redact.Redactor, target transport.Target) transport.Target {
	target.Options = slices.Clone(target.Options)
	for i, option := range target.Options {
		// Only these hold free text.
		name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(strings.ReplaceAll(option, "=", " "))), " ")
		if strings.HasSuffix(name, "command") || name == "setenv" {
			target.Options[i] = redactor.Text(option)
		}
	}
	if target.Kind != transport.Via {
		redactor = nil
	}
	target.Dest = redactor.Text(target.Dest)
	return target
}
