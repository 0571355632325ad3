package filter

import (
	"bytes"

	"tethermux/internal/shared/vt"
)

const closeLink = "\x1b]8;;\x1b\\"

// osc appends what is allowed of an operating system command.
func (f *Filter) osc(dst, data, raw []byte) []byte {
	number, rest := vt.Command(data)
	var allowed bool
	switch number {
	case 0, 1, 2:
		allowed = vt.IsText(rest)
	case 8:
		f.changed.link = vt.IsWebLink(rest)
		if allowed = f.changed.link || string(rest) == ";"; !allowed {
			return append(dst, closeLink...) // or the text would join the link before it
		}
	case 9:
		allowed = vt.IsText(rest) && f.notificationOrProgress(rest)
	case 99:
		allowed = vt.IsText(rest) && quietKittyNotification(rest)
	case 777:
		allowed = vt.IsText(rest) && bytes.HasPrefix(rest, []byte("notify;"))
	case 52:
		allowed = f.options.Clipboard && clipboardWrite(rest)
	default:
		return f.colours(dst, number, rest, raw)
	}
	if allowed {
		dst = append(dst, raw...)
	}
	return dst
}

// colours rewrites a command that changes colours, one to a sequence, without its queries.
func (f *Filter) colours(dst []byte, number int, data, raw []byte) []byte {
	if number == 104 && len(data) == 0 {
		clear(f.changed.colours[:vt.Foreground])
		return append(dst, raw...)
	}
	vt.Colours(number, data, func(slot int, spec []byte) {
		if string(spec) != "?" {
			f.changed.colours[slot] = len(spec) > 0
			dst = vt.AppendColour(dst, slot, string(spec), f.parser.Terminator())
		}
	})
	return dst
}

// notificationOrProgress decides on OSC 9. ConEmu and its imitators read a leading number as a
// command, and one of those runs a program; only 4, the progress bar, is harmless.
func (f *Filter) notificationOrProgress(data []byte) bool {
	first, rest := vt.Field(data)
	if string(first) == "4" && only(rest, "0123456789;") {
		state, _ := vt.Field(rest)
		f.changed.progress = vt.Number(state) > 0
		return true
	}
	return !only(first, "0123456789+- ")
}

// quietKittyNotification reports whether an OSC 99 only shows text. Other keys ask for reports,
// which arrive as typed input, or name files and applications on this machine.
func quietKittyNotification(data []byte) bool {
	metadata, _ := vt.Field(data)
	for pair := range bytes.SplitSeq(metadata, []byte{':'}) {
		key, value, _ := bytes.Cut(pair, []byte{'='})
		switch string(key) {
		case "", "i", "d", "e", "o", "u", "w":
		case "a":
			if string(value) != "focus" && string(value) != "-focus" {
				return false
			}
		case "p":
			if string(value) != "title" && string(value) != "body" {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func clipboardWrite(data []byte) bool {
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	selection, text, found := bytes.Cut(data, []byte{';'})
	return found && only(selection, "cpqs01234567") && only(text, base64)
}

func only(data []byte, set string) bool { return len(bytes.TrimLeft(data, set)) == 0 }
