package view

import (
	"bytes"
	"errors"

	"tethermux/internal/shared/keys"
	"tethermux/relay"
)

// maxWaiting bounds the input behind one place. Past it the terminal is not read.
const maxWaiting = 256 << 10

var errNotShown = errors.New("its pane is no longer shown here")

// Place stands in a pane's input for a paste that is not ready, such as the path of an upload.
// Later keys wait behind it. It must end with Fill or Abandon. The view's lock guards its fields.
type Place struct {
	view *View
	pane relay.SurfaceID
	// input is the keys that wait and, once ready is set, the paste before them.
	input []byte
	ready bool
}

// Reserve keeps a place after the input so far.
func (v *View) Reserve() *Place {
	v.mu.Lock()
	defer v.mu.Unlock()
	place := &Place{view: v, pane: v.pane}
	v.places = append(v.places, place)
	return place
}

// Fill gives the pane a paste, and then the keys that waited. The paste is bracketed if it or the
// program says so. After an error the pane gets neither.
func (p *Place) Fill(paste Paste) error {
	v := p.view
	v.mu.Lock()
	defer v.mu.Unlock()
	if paste.Text != "" {
		paste.Bracketed = paste.Bracketed || v.filter.BracketedPaste()
		p.input = append(paste.input(), p.input...)
	}
	p.releaseLocked()
	if !p.isShownLocked() {
		return errNotShown
	}
	return nil
}

// Abandon gives the pane the keys that waited, up to the first Enter: that would submit a line from
// which the paste is missing. It reports whether any were dropped. After Fill it does nothing.
func (p *Place) Abandon() (dropped bool) {
	p.view.mu.Lock()
	defer p.view.mu.Unlock()
	if p.ready {
		return false
	}
	waited := len(p.input)
	p.input = p.input[:beforeEnter(p.input)]
	dropped = len(p.input) < waited || waited > 0 && !p.isShownLocked()
	p.releaseLocked()
	return dropped
}

func (p *Place) isShownLocked() bool { return p.view.stream.isOpen() && p.view.pane == p.pane }

// releaseLocked sends the input of all places that are ready and have no other before them.
func (p *Place) releaseLocked() {
	p.ready = true
	v := p.view
	for len(v.places) > 0 && v.places[0].ready {
		first := v.places[0]
		v.places = v.places[1:]
		if len(first.input) > 0 && first.isShownLocked() {
			v.sendLocked(first.input)
		}
	}
	v.changed.Broadcast()
}

// beforeEnter returns the length of the input before its first Enter key.
func beforeEnter(input []byte) int {
	at := 0
	for decoder := (keys.Decoder{}); at < len(input); {
		token := input[at : at+max(decoder.TokenLength(input[at:]), 1)]
		key, kind := decoder.Decode(token)
		if kind == keys.Pressed && (key == '\r' || key == '\n' || bytes.HasPrefix(token, []byte("\x1b[13u")) || bytes.HasPrefix(token, []byte("\x1b[13;"))) {
			break
		}
		at += len(token)
	}
	return at
}

// putBehindPlace reports whether input has to wait, and keeps it if so.
func (r *reader) putBehindPlace(data []byte) bool {
	r.view.mu.Lock()
	defer r.view.mu.Unlock()
	for len(r.view.places) > 0 && !r.view.released {
		last := r.view.places[len(r.view.places)-1]
		// The mouse and the focus are no part of the line that is being typed.
		if last.pane != r.view.pane || !r.keys.Pasting && keys.FindAct(data) != keys.Key {
			break
		}
		if len(last.input) < maxWaiting {
			last.input = append(last.input, data...)
			return true
		}
		r.view.changed.Wait()
	}
	return false
}
