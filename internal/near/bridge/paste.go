package bridge

import (
	"bytes"
	"errors"
	"unicode"
	"unicode/utf8"

	"tethermux/relay"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// MaxPaste is the longest paste that is offered to Options.Pasted. Longer ones pass as they come.
	MaxPaste = 64 << 10
	// minUnmarked is more bytes than one key sends.
	minUnmarked = utf8.UTFMax + 1
)

// Paste is text that the terminal sent all at once.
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

// deskKeys stands between the keyboard and its view. It takes out pastes, and the keys that answer
// a question or cancel an upload. It belongs to the terminal's reader.
type deskKeys struct {
	*View
	// paste is the paste so far, with its start mark, or nil.
	paste []byte
}

func (k *deskKeys) command(key rune) bool {
	k.mu.Lock()
	cancel := k.cancel
	answered := key == 'y' && k.answerLocked(Yes) || key == 'q' && k.answerLocked(No)
	k.mu.Unlock()
	switch {
	case answered:
	case key == 'q' && cancel != nil:
		cancel()
	default:
		return k.View.command(key)
	}
	return true
}

// forward gets whole tokens, so a paste's marks are never split.
func (k *deskKeys) forward(data []byte) {
	for len(data) > 0 {
		if k.paste != nil {
			data = k.collect(data)
			continue
		}
		k.declineOnKey(data)
		if k.isUnmarkedPaste(data) && k.options.Pasted(Paste{Text: string(data)}) {
			return
		}
		at := bytes.Index(data, []byte(pasteStart))
		if at < 0 || k.options.Pasted == nil {
			k.View.forward(data)
			return
		}
		if at > 0 {
			k.View.forward(data[:at])
		}
		k.paste = []byte{}
		data = data[at:]
	}
}

// isUnmarkedPaste reports whether input is text that came faster than anyone types, for a program
// that has not asked for pastes to be marked.
func (k *deskKeys) isUnmarkedPaste(data []byte) bool {
	if k.options.Pasted == nil || k.keys.pasting || len(data) < minUnmarked || bytes.ContainsFunc(data, unicode.IsControl) {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return !k.filter.BracketedPaste()
}

// collect adds to the paste, and returns what follows its end.
func (k *deskKeys) collect(data []byte) []byte {
	text, rest, ended := bytes.Cut(data, []byte(pasteEnd))
	k.paste = append(k.paste, text...)
	paste := k.paste
	if !ended && len(paste) <= MaxPaste {
		return nil
	}
	k.paste = nil
	switch {
	case !ended:
		k.View.forward(paste)
	case len(paste) > MaxPaste || !k.options.Pasted(Paste{Text: string(paste[len(pasteStart):]), Bracketed: true}):
		k.View.forward(append(paste, pasteEnd...))
	}
	return rest
}

// declineOnKey ends a question about a paste, so that the paste reaches the pane before the key.
func (k *deskKeys) declineOnKey(data []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.question == nil || k.question.Paste.Text == "" {
		return
	}
	for decoder := (keyboard{}); len(data) > 0; {
		n := max(decoder.tokenLength(data), 1)
		_, kind := decoder.decode(data[:n])
		if kind == pressed || decoder.pasting {
			k.answerLocked(No)
			return
		}
		data = data[n:]
	}
}

// Paste gives a pane text as the terminal would, if the view still shows that pane.
// It is bracketed if the caller or the program says so.
func (v *View) Paste(pane relay.SurfaceID, text string, bracketed bool) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.link == nil || v.pane != pane {
		return errors.New("its pane is no longer shown here")
	}
	v.sendLocked(Paste{Text: text, Bracketed: bracketed || v.filter.BracketedPaste()}.input())
	return nil
}

// OnCancel has the key that declines a question call cancel while none is open. Nil undoes that.
func (v *View) OnCancel(cancel func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cancel = cancel
}
