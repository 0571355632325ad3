package view

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"tethermux/internal/shared/keys"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// MaxPaste is the longest paste that is offered to Options.Pasted. Longer ones pass as they come.
	MaxPaste = 64 << 10
	// minUnmarked is more bytes than one key sends.
	minUnmarked = utf8.UTFMax + 1
)

// Paste is text that the terminal sent all at once. It is empty if the user tried to paste something else.
type Paste struct {
	Text string
	// Bracketed is set if the terminal marked it. Otherwise it may be only a part of what was pasted.
	Bracketed bool
}

// input returns the paste as the terminal sent it.
func (p Paste) input() []byte {
	if p.Bracketed {
		return []byte(pasteStart + p.Text + pasteEnd)
	}
	return []byte(p.Text)
}

// forward gets whole tokens, so a paste's marks are never split.
func (r *reader) forward(data []byte) {
	for len(data) > 0 {
		if r.paste != nil {
			data = r.collect(data)
			continue
		}
		if keys.IsEscape(data) {
			if closed := r.view.closeList(); closed {
				return
			}
		}
		marksAreOurs := r.marksAreOurs()
		if found := keys.FindAct(data); found != keys.NoAct {
			r.noteAct(found)
		}
		if r.isPasteKey(data) {
			r.view.options.Pasted(Paste{})
		}
		if r.isUnmarkedPaste(data) && r.view.options.Pasted(Paste{Text: string(data)}) {
			return
		}
		at := bytes.Index(data, []byte(pasteStart))
		if at < 0 {
			r.pass(data)
			return
		}
		if at > 0 {
			r.pass(data[:at])
		}
		r.strip = marksAreOurs
		r.paste = []byte{}
		data = data[at:]
	}
}

// marksAreOurs reports whether the terminal marks pastes for a question, and not for the pane's program.
func (r *reader) marksAreOurs() bool {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	return r.view.question != nil && !r.view.filter.BracketedPaste()
}

// pass gives the pane its input, without the marks that its program did not ask for.
func (r *reader) pass(data []byte) {
	if r.strip {
		text, rest, ended := bytes.Cut(bytes.TrimPrefix(data, []byte(pasteStart)), []byte(pasteEnd))
		data = slices.Concat(text, rest)
		r.strip = !ended
	}
	waits := r.putBehindPlace(data)
	if !waits {
		r.send(data)
	}
}

// isPasteKey reports whether input is Ctrl-V, with which a program would read the clipboard of its own machine.
func (r *reader) isPasteKey(data []byte) bool {
	var decoder keys.Decoder
	if r.keys.Pasting || decoder.TokenLength(data) != len(data) {
		return false
	}
	key, kind := decoder.Decode(data)
	return kind == keys.Pressed && key == 'V'&0x1f
}

// isUnmarkedPaste reports whether input is text that came faster than anyone types, for a program
// that has not asked for pastes to be marked.
func (r *reader) isUnmarkedPaste(data []byte) bool {
	if r.keys.Pasting || len(data) < minUnmarked || bytes.ContainsFunc(data, unicode.IsControl) {
		return false
	}
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	return !r.view.filter.BracketedPaste()
}

// collect adds to the paste, and returns what follows its end.
func (r *reader) collect(data []byte) []byte {
	text, rest, ended := bytes.Cut(data, []byte(pasteEnd))
	r.paste = append(r.paste, text...)
	paste := r.paste
	if !ended && len(paste) <= MaxPaste {
		return nil
	}
	r.paste = nil
	if !ended {
		r.pass(paste)
		return nil
	}
	taken := len(paste) <= MaxPaste && r.view.options.Pasted(Paste{Text: string(paste[len(pasteStart):]), Bracketed: !r.strip})
	if !taken {
		r.pass(append(paste, pasteEnd...))
	}
	r.strip = false
	return rest
}
