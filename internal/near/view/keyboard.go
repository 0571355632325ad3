package view

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/shared/keys"
	"tethermux/internal/shared/screen"
)

// listener gets what a keyboard finds.
type listener interface {
	forward(data []byte)
	command(key rune) (known bool)
	named()
	answered()
	schemeChanged()
}

// keyboard picks the view's commands, and the answers to its own queries, out of a terminal's input.
type keyboard struct {
	keys.Decoder
	prefix byte
	traits screen.Traits

	// held is the start of a sequence, and armed the prefix key as the terminal sent it.
	held, armed []byte
	// typed is set if the prefix and the key after it came with no other key, which tells them from pasted text.
	typed bool
}

func (k *keyboard) scan(data []byte, to listener) {
	if len(k.held) > 0 {
		data, k.held = append(k.held, data...), nil
	}
	whole := data
	var out []byte
	flush := func() {
		if len(out) > 0 {
			to.forward(out)
			out = nil
		}
	}
	defer flush()
	for len(data) > 0 {
		k.Runes = k.armed != nil
		n := k.TokenLength(data)
		if n == 0 {
			k.held = slices.Clone(data)
			return
		}
		token := data[:n]
		data = data[n:]
		if k.Probing && k.takeAnswer(string(token), to) {
			continue
		}
		if !k.Pasting && bytes.HasPrefix(token, []byte("\x1b[?997;")) {
			to.schemeChanged()
			continue
		}
		key, kind := k.Decode(token)
		switch {
		case kind == keys.NotKey:
			out = append(out, token...)
		case k.armed == nil && kind == keys.Pressed && key == rune(k.prefix):
			k.armed = slices.Clone(token)
			k.typed = keys.FindAct(whole[:len(whole)-len(data)-n]) != keys.Key
		case k.armed == nil:
			out = append(out, token...)
		case kind == keys.Idle:
		case key == rune(k.prefix):
			out = append(out, token...)
			k.armed = nil
		default:
			flush()
			k.typed = k.typed && keys.FindAct(data) != keys.Key
			if !to.command(key) {
				out = append(k.armed, token...)
			}
			k.armed = nil
		}
	}
}

// takeAnswer reports whether a token answers traitsQuery, and notes what it says.
func (k *keyboard) takeAnswer(token string, to listener) bool {
	if strings.HasPrefix(token, "\x1b[?") && strings.HasSuffix(token, "u") {
		k.traits.KittyKeys = true
		return true
	}
	if strings.HasPrefix(token, "\x1b[?") && strings.HasSuffix(token, "c") {
		k.Probing = false
		to.answered()
		return true
	}
	if name, ok := strings.CutPrefix(token, "\x1bP>|"); ok {
		k.traits.Name = strings.TrimRight(name, "\a\x1b\\")
		to.named()
		return true
	}
	if answer, ok := strings.CutPrefix(token, "\x1b]4;"); ok {
		number, value, _ := strings.Cut(answer, ";")
		if slot, err := strconv.Atoi(number); err == nil && slot >= 0 && slot < len(k.traits.Palette) {
			k.traits.Palette[slot] = strings.TrimRight(value, "\a\x1b\\")
		}
		return true
	}
	for i, colour := range []*string{&k.traits.Foreground, &k.traits.Background, &k.traits.Cursor} {
		if value, ok := strings.CutPrefix(token, "\x1b]1"+strconv.Itoa(i)+";"); ok {
			*colour = strings.TrimRight(value, "\a\x1b\\")
			return true
		}
	}
	return false
}
