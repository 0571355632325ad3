package format

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// timestamp prints a time for the t modifier.
func (e expander) timestamp(m modifier, seconds int64) string {
	t := time.Unix(seconds, 0).In(e.now.Location())
	switch {
	case strings.Contains(m.arg(0), "p"):
		return pretty(t, e.now)
	case strings.Contains(m.arg(0), "f") && len(m.args) >= 2:
		return e.strftime(unescape(m.args[1]), t)
	}
	return t.Format(time.ANSIC)
}

// pretty is shorter, and coarser the older the time is.
func pretty(t, now time.Time) string {
	const day = 24 * time.Hour
	months := 12*(now.Year()-t.Year()) + int(now.Month()-t.Month())
	switch age := now.Sub(t); {
	case age < day:
		return t.Format("15:04")
	case age < 28*day || months == 0:
		return t.Format("Mon02")
	case months < 12:
		return t.Format("02Jan")
	}
	return t.Format("Jan06")
}

// unescape removes the # from #: and its like.
func unescape(text string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '#' && i+1 < len(text) && strings.IndexByte(escapable, text[i+1]) >= 0 {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// strftime follows the GNU C library in the C locale, with its flags and widths.
func (e expander) strftime(layout string, t time.Time) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(layout, "%")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		s := readSpecifier(after)
		if !e.spend(stepCost + s.width) {
			return ""
		}
		out.WriteString(s.print(s.field(t)))
		layout = after[len(s.source):]
	}
}

// specifier is what follows a %.
type specifier struct {
	source string
	flags  string
	width  int
	letter byte // 0 if there is none, or if it does not go with the E or O before it
}

func readSpecifier(text string) specifier {
	afterFlags := strings.TrimLeft(text, "_-0^#")
	rest := strings.TrimLeft(afterFlags, "0123456789")
	width, _ := strconv.ParseInt(afterFlags[:len(afterFlags)-len(rest)], 10, 32) // none is 0, too large is the largest
	s := specifier{flags: text[:len(text)-len(afterFlags)], width: int(width)}
	refused := ""
	if strings.HasPrefix(rest, "E") {
		rest = rest[1:]
		refused = "aAbBdDeFgGhHIjklmMSUVwW"
	} else if strings.HasPrefix(rest, "O") {
		rest = rest[1:]
		refused = "aAcDFxXY"
	}
	if rest != "" {
		if strings.IndexByte(refused, rest[0]) < 0 {
			s.letter = rest[0]
		}
		rest = rest[1:]
	}
	s.source = text[:len(text)-len(rest)]
	return s
}

// field is a specifier's text, and how it is padded if no flag says otherwise.
type field struct {
	text  string
	width int
	fill  string
}

func (s specifier) print(f field) string {
	if i := strings.LastIndexAny(s.flags, "_-0"); i >= 0 {
		f.fill = " "
		if s.flags[i] == '0' {
			f.fill = "0"
		}
		if s.flags[i] == '-' {
			f.width = 0
		}
	}
	swap := strings.Contains(s.flags, "#")
	switch {
	case s.letter == 'P', swap && (s.letter == 'p' || s.letter == 'Z'):
		f.text = strings.ToLower(f.text)
	case strings.Contains(s.flags, "^"), swap && strings.IndexByte("aAbBh", s.letter) >= 0:
		f.text = strings.ToUpper(f.text)
	}
	return strings.Repeat(cmp.Or(f.fill, " "), max(0, max(s.width, f.width)-len(f.text))) + f.text
}

func (s specifier) field(t time.Time) field {
	if f, ok := numericField(s.letter, t); ok {
		return f
	}
	layouts := [...]string{
		"Mon", "Monday", "Jan", "Jan", "January", time.ANSIC, "01/02/06", "01/02/06", time.DateOnly, "PM", "PM",
		"03:04:05 PM", "15:04", time.TimeOnly, time.TimeOnly, "-0700", "MST", "\n", "\t", "%",
	}
	if i := strings.IndexByte("aAbhBcDxFpPrRTXzZnt%", s.letter); i >= 0 {
		return field{text: t.Format(layouts[i])}
	}
	// What is no specifier stays, which is how a pane id such as %3 survives.
	return field{text: "%" + s.source}
}

func numericField(letter byte, t time.Time) (field, bool) {
	isoYear, isoWeek := t.ISOWeek()
	sinceSunday := int(t.Weekday())
	sinceMonday, hour12 := (sinceSunday+6)%7, (t.Hour()+11)%12+1
	for _, n := range [...]struct {
		letter       byte
		value, width int
		fill         string
	}{
		{'C', t.Year() / 100, 2, "0"}, {'y', t.Year() % 100, 2, "0"}, {'Y', t.Year(), 1, "0"},
		{'g', isoYear % 100, 2, "0"}, {'G', isoYear, 1, "0"}, {'V', isoWeek, 2, "0"},
		{'U', (t.YearDay() + 6 - sinceSunday) / 7, 2, "0"}, {'W', (t.YearDay() + 6 - sinceMonday) / 7, 2, "0"},
		{'m', int(t.Month()), 2, "0"}, {'d', t.Day(), 2, "0"}, {'e', t.Day(), 2, " "}, {'j', t.YearDay(), 3, "0"},
		{'u', sinceMonday + 1, 1, "0"}, {'w', sinceSunday, 1, "0"},
		{'H', t.Hour(), 2, "0"}, {'k', t.Hour(), 2, " "}, {'I', hour12, 2, "0"}, {'l', hour12, 2, " "},
		{'M', t.Minute(), 2, "0"}, {'S', t.Second(), 2, "0"}, {'s', int(t.Unix()), 1, " "},
	} {
		if n.letter == letter {
			return field{strconv.Itoa(n.value), n.width, n.fill}, true
		}
	}
	return field{}, false
}
