package bridge

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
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

// deskKeys stands between the keyboard and its view. It takes out pastes, and the keys that answer
// a question or cancel an upload. It belongs to the terminal's reader.
type deskKeys struct {
	*View
	// paste is the paste so far, with its start mark, or nil.
	paste []byte
	// strip is set during a paste that is marked only because a question is open.
	strip bool
	// places wait to be filled, the oldest first. The view's lock guards them.
	places []*Place
}

func (k *deskKeys) command(key rune) bool {
	k.mu.Lock()
	cancel := k.cancel
	answered := k.question != nil && (key == 'q' || key == 'y' && k.keys.typed)
	switch {
	case !answered:
	case key == 'q':
		k.answerLocked(No)
	case k.couldBeReadLocked():
		k.answerLocked(Yes)
	}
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
		marksAreOurs := k.marksAreOurs()
		if found := findAct(data); found != noAct {
			k.noteAct(found)
		}
		if k.isPasteKey(data) {
			k.options.Pasted(Paste{})
		}
		if k.isUnmarkedPaste(data) && k.options.Pasted(Paste{Text: string(data)}) {
			return
		}
		at := bytes.Index(data, []byte(pasteStart))
		if at < 0 || k.options.Pasted == nil {
			k.pass(data)
			return
		}
		if at > 0 {
			k.pass(data[:at])
		}
		k.strip = marksAreOurs
		k.paste = []byte{}
		data = data[at:]
	}
}

// marksAreOurs reports whether the terminal marks pastes for a question, and not for the pane's program.
func (k *deskKeys) marksAreOurs() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.question != nil && !k.filter.BracketedPaste()
}

// pass gives the pane its input, without the marks that its program did not ask for.
func (k *deskKeys) pass(data []byte) {
	if k.strip {
		text, rest, ended := bytes.Cut(bytes.TrimPrefix(data, []byte(pasteStart)), []byte(pasteEnd))
		data = slices.Concat(text, rest)
		k.strip = !ended
	}
	waits := k.putBehindPlace(data)
	if !waits {
		k.View.forward(data)
	}
}

// isPasteKey reports whether input is Ctrl-V, with which a program would read the clipboard of its own machine.
func (k *deskKeys) isPasteKey(data []byte) bool {
	var decoder keyboard
	if k.options.Pasted == nil || k.keys.pasting || decoder.tokenLength(data) != len(data) {
		return false
	}
	key, kind := decoder.decode(data)
	return kind == pressed && key == 'V'&0x1f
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
	if !ended {
		k.pass(paste)
		return nil
	}
	taken := len(paste) <= MaxPaste && k.options.Pasted(Paste{Text: string(paste[len(pasteStart):]), Bracketed: !k.strip})
	if !taken {
		k.pass(append(paste, pasteEnd...))
	}
	k.strip = false
	return rest
}

// noteAct follows a key, a paste or a click. A key may end a question.
func (k *deskKeys) noteAct(found act) {
	k.mu.Lock()
	pane := k.pane
	if found == keyAct && k.question != nil && k.question.KeyDeclines {
		k.answerLocked(No)
	}
	k.mu.Unlock()
	if k.options.Used != nil {
		k.options.Used(pane)
	}
}

// OnCancel has the key that declines a question call cancel while none is open. Nil undoes that.
func (v *View) OnCancel(cancel func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cancel = cancel
}
