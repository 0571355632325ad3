package filter

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/vt"
)

const closeHyperlink = "\x1b]8;;\x1b\\"

// maxLabel, in bytes, lets a notification's title and body fit in vt.MaxText together.
const maxLabel = 2000

// osc appends what is allowed of an operating system command.
func (f *Filter) osc(dst, data, raw []byte) []byte {
	number, rest := vt.Command(data)
	switch number {
	case 0, 1, 2:
		if vt.IsText(rest) && !f.options.NoTitles {
			return f.appendOSC(dst, number, label(rest))
		}
	case 8:
		target := escapeHyperlink(rest)
		f.changed.hyperlink = vt.IsWebLink(rest) && len(target) <= vt.MaxText
		if !f.changed.hyperlink && target != ";" {
			return append(dst, closeHyperlink...) // Otherwise the text would join the hyperlink before it.
		}
		return f.appendOSC(dst, number, target)
	case 9, 99, 777:
		if vt.IsText(rest) {
			return f.notification(dst, number, rest)
		}
	case 133:
		return f.promptMark(dst, rest)
	case 7501:
		if f.options.Reported != nil && string(rest) != "?" {
			f.options.Reported()
		}
	case 52:
		if f.options.Clipboard && clipboardWrite(rest) {
			return f.copy(dst, rest, raw)
		}
	default:
		return f.colours(dst, number, rest, raw)
	}
	return dst
}

// promptMark appends a shell's mark of a prompt, a command or its end, with only the status or the kind of prompt.
// Other options hand the terminal a command line, or have it send clicks as keys.
func (f *Filter) promptMark(dst, data []byte) []byte {
	fields := strings.Split(string(data), ";")
	switch mark := fields[0]; {
	case mark == "D" && len(fields) > 1 && len(fields[1]) <= len("255") && only([]byte(fields[1]), "0123456789"):
		return f.appendOSC(dst, 133, fields[:2]...)
	case !slices.Contains([]string{"A", "B", "C", "D", "P"}, mark):
		return dst
	}
	for _, kind := range []string{"k=i", "k=s", "k=c", "k=r"} {
		if slices.Contains(fields, kind) {
			return f.appendOSC(dst, 133, fields[0], kind)
		}
	}
	return f.appendOSC(dst, 133, fields[0])
}

func (f *Filter) appendOSC(dst []byte, number int, fields ...string) []byte {
	return fmt.Appendf(dst, "\x1b]%d;%s%s", number, strings.Join(fields, ";"), f.parser.Terminator())
}

func label(text []byte) string {
	safe := fault.Label(string(text))
	if len(safe) > maxLabel {
		return fault.Label(fault.Cut(safe, maxLabel/utf8.UTFMax))
	}
	return safe
}

// escapeHyperlink percent-encodes what tmux, which keeps hyperlinks, could read as a format or as
// the end of a quotation. The "#" before a fragment has to stay, so no bracket may follow it.
func escapeHyperlink(data []byte) string {
	var out []byte
	special := "\"'`\\"
	data = bytes.TrimRight(data, "#")
	for i, b := range data {
		if strings.IndexByte(special, b) >= 0 || b == '(' && i > 0 && data[i-1] == '$' {
			out = fmt.Appendf(out, "%%%02X", b)
			continue
		}
		if b == '#' {
			special += "#()[]{}"
		}
		out = append(out, b)
	}
	return string(out)
}

// notification appends an OSC 9, 99 or 777 that only shows text or progress.
func (f *Filter) notification(dst []byte, number int, data []byte) []byte {
	first, rest := vt.Field(data)
	start := len(dst)
	switch {
	case number == 9 && string(first) == "4" && only(rest, "0123456789;"):
		state, _ := vt.Field(rest)
		f.changed.progress = vt.Number(state) > 0
		return f.appendOSC(dst, number, string(data))
	case f.options.MayNotify != nil && !f.options.MayNotify():
	// ConEmu and its imitators read any other leading number as a command, and one of those runs a program.
	case number == 9 && !only([]byte(label(first)), "0123456789+- "):
		dst = f.appendOSC(dst, number, label(data))
	case number == 99 && quietKittyNotification(first):
		dst = f.appendOSC(dst, number, label(first), label(rest))
	case number == 777 && string(first) == "notify":
		title, body := vt.Field(rest)
		dst = f.appendOSC(dst, number, "notify", label(title), label(body))
	}
	if len(dst) > start && f.options.Notified != nil {
		f.options.Notified(string(dst[start:]))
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

// quietKittyNotification reports whether an OSC 99 only shows text. Other keys ask for reports,
// which arrive as typed input, or name files and applications on this machine.
func quietKittyNotification(metadata []byte) bool {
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

// copy appends a clipboard write, if its text may be copied.
func (f *Filter) copy(dst, data, raw []byte) []byte {
	_, encoded := vt.Field(data)
	text, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(encoded, "="))
	if err != nil || f.options.MayCopy != nil && !f.options.MayCopy(text) {
		return dst
	}
	if f.options.Copied != nil && len(text) > 0 {
		f.options.Copied(text)
	}
	return append(dst, raw...)
}

func clipboardWrite(data []byte) bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	selection, text, found := bytes.Cut(data, []byte{';'})
	// What only a lenient terminal can decode would reach the clipboard without Copied knowing.
	text = bytes.TrimRight(text, "=")
	return found && only(selection, "cpqs01234567") && only(text, alphabet) && len(text)%4 != 1
}

func only(data []byte, set string) bool { return len(bytes.TrimLeft(data, set)) == 0 }
