package predict

import (
	"time"
	"unicode"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/vt"
)

// maxKeys bounds the keys that wait for an echo. More than that is a paste.
const maxKeys = 256

// What a key is, unless it is a character.
const (
	// barrier is a key whose effect is unknown, such as Enter. Nothing is guessed past it.
	barrier rune = -1 - iota
	backspace
	// noKey is a report that edits nothing.
	noKey
)

type key struct {
	r     rune
	typed time.Time
}

// IsCharacter reports whether input starts with a character that could be guessed.
func IsCharacter(input []byte) bool {
	keys := decode(input, time.Time{})
	return len(keys) > 0 && keys[0].r > 0
}

func decode(input []byte, now time.Time) (keys []key) {
	var parser vt.Parser
	add := func(r rune) {
		if r != noKey {
			keys = append(keys, key{r, now})
		}
	}
	for len(input) > 0 && len(keys) <= maxKeys {
		erases := parser.Ground() && (input[0] == 0x7f || input[0] == '\b')
		interrupts := !parser.Ground() && input[0] == 0x1b
		kind, n := parser.Next(input)
		switch {
		case erases:
			add(backspace)
		case kind == vt.Text:
			for _, b := range input[:n] {
				add(rune(b))
			}
		case kind == vt.Rune:
			add(character(parser.Rune))
		case kind == vt.CSI:
			add(decodeSequence(&parser.Sequence))
		case parser.Ground() || interrupts || kind != vt.None:
			add(barrier)
		}
		input = input[n:]
	}
	if !parser.Ground() { // such as the Escape key
		add(barrier)
	}
	return keys
}

// character leaves out emoji and marks, on whose width terminals disagree.
func character(r rune) rune {
	if r >= ' ' && r < 0x7f || unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.Sc) && screen.RuneWidth(r) > 0 {
		return r
	}
	return barrier
}

// decodeSequence knows the reports of the focus and the mouse, xterm's modifyOtherKeys, and kitty's keys.
func decodeSequence(q *vt.Sequence) rune {
	const mouseMotion, mouseWheel, otherKey = 32, 64, 27
	switch {
	case q.Private == '<' && q.Param(0, 0)&(mouseMotion|mouseWheel) != 0:
		return noKey
	case q.Private != 0:
		return barrier
	case q.Len() == 0 && (q.Final == 'I' || q.Final == 'O'):
		return noKey
	case q.Final == '~' && q.Param(0, 0) == otherKey:
		return modified(q.Param(2, 0), q.Param(2, 0), q.Count(1))
	case q.Final == 'u':
		return decodeKitty(q)
	}
	return barrier
}

// decodeKitty reads code:shifted;modifiers:event.
func decodeKitty(q *vt.Sequence) rune {
	const release, firstModifier, lastModifier = 3, 57441, 57454
	code := q.Param(0, 0)
	modifiers := q.Parts(0) + 1
	if q.Parts(modifiers) > 0 && q.Param(modifiers+1, 0) == release || code >= firstModifier && code <= lastModifier {
		return noKey
	}
	shifted := code
	if q.Parts(0) > 0 {
		shifted = q.Param(1, code)
	}
	return modified(code, shifted, q.Count(modifiers))
}

// modified takes modifiers as both encodings send them: their bits, plus one.
func modified(code, shifted, modifiers int) rune {
	const shift, numLock = 1, 128
	switch bits := (modifiers - 1) &^ numLock; {
	case bits == 0 && code == 0x7f:
		return backspace
	case bits == 0:
		return character(rune(code))
	case bits == shift:
		return character(unicode.ToUpper(rune(shifted)))
	}
	return barrier
}
