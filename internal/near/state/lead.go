package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/redact"
)

// Lead is what `tethermux resume` needs to start a lead again. The environment is not part of it.
type Lead struct {
	Kind launch.Kind `json:"kind"`
	Dir  string      `json:"dir,omitempty"`
	// Words are those after "--".
	Words    []string `json:"words,omitempty"`
	NoAPIKey bool     `json:"no_api_key,omitempty"`
	// Fresh applies to one launch only.
	Fresh bool `json:"-"`
	// MaskedDir and MaskedWords are set if a secret was left out of Dir or Words.
	MaskedDir   bool `json:"masked_dir,omitempty"`
	MaskedWords bool `json:"masked_words,omitempty"`
}

// Storable returns the lead with no secret, and no word that must not be repeated.
func (l Lead) Storable(redactor *redact.Redactor) Lead {
	if l.Kind == launch.KindClaude {
		l.Words = agent.RepeatableArgs(l.Words)
	}
	stored := l
	stored.Dir = redactor.Text(l.Dir)
	stored.MaskedDir = stored.Dir != l.Dir
	if len(l.Words) > 0 {
		program := []string{} // A shell lead's words already start with their program.
		if l.Kind == launch.KindClaude {
			program = []string{"claude"}
		}
		stored.Words = redactor.Command(slices.Concat(program, l.Words))[len(program):]
		stored.MaskedWords = !slices.Equal(stored.Words, l.Words)
	}
	return stored
}

// DefaultNames returns the names that a lead may get, starting with the short one. Neither argument may hold a secret.
func DefaultNames(short string, target transport.Target, lead Lead) []string {
	dir := path.Clean(strings.TrimPrefix(lead.Dir, "~"))
	longer := DefaultName(target.Host(), dir)
	if parent := DefaultName(target.Host(), path.Dir(dir)); parent != DefaultName(target.Host(), "") {
		longer = DefaultName(parent, dir)
	}
	kind := "-" + string(lead.Kind)
	names := []string{short, longer, short + kind, longer + kind}
	sum := sha256.Sum256(fmt.Append(nil, target.Kind, target.Dest, target.User, target.Port, lead.Kind, dir))
	return slices.Compact(append(names, fmt.Sprintf("%s-%.3x", short, sum)))
}

// UsableNames drops the names that this machine knows to be another's, and guesses which of the rest the host
// will choose. Only the host can tell whether two ways to write a directory are the same.
func UsableNames(names []string, target transport.Target, lead Lead, redactor *redact.Redactor) (usable []string, guess string, err error) {
	var running, free string
	suffix := "" // It names the lead's kind once a name is seen to belong to the other kind.
	for _, name := range names {
		folder, err := For(name)
		if err != nil {
			return nil, "", err
		}
		w, err := folder.Load()
		if err != nil {
			return nil, "", err
		}
		sameHost := Mask(redactor, w.Target).Same(target)
		sameLead := w.Lead == nil || w.Lead.Kind == lead.Kind && path.Clean(w.Lead.Dir) == path.Clean(lead.Dir)
		if w.Lead != nil && w.Lead.Kind != lead.Kind && (w.Daemon != "" || w.Lead.Kind == launch.KindClaude) {
			suffix = "-" + string(lead.Kind)
		}
		// A Claude Code team that was lost keeps its name until it is resumed or killed.
		lost := w.Daemon == "" && w.Lead != nil && w.Lead.Kind == launch.KindClaude
		switch {
		case w.Daemon != "" && !sameHost, lost && !sameHost, lost && !sameLead:
			continue
		case (w.Daemon != "" || lost) && sameLead:
			running = cmp.Or(running, name)
		case w.Daemon == "" && (name == names[0] || strings.HasSuffix(name, suffix)):
			free = cmp.Or(free, name)
		}
		usable = append(usable, name)
	}
	return usable, cmp.Or(running, free, cmp.Or(usable...)), nil
}
