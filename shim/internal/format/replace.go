package format

import (
	"math"
	"path"
	"strconv"
	"strings"

	"tethermux/shim/internal/options"
)

// replace expands what stands between #{ and }. It reports false if that is malformed.
func (e expander) replace(key string) (string, bool) {
	ms, body := e.cutModifiers(key)
	value, ok := e.evaluate(ms, body)
	if !ok || len(ms) == 0 {
		return value, ok
	}
	return e.finish(ms, value), true
}

// evaluate gives a body its value. Where modifiers compete, the first in this order wins.
func (e expander) evaluate(ms modifiers, body string) (string, bool) {
	switch {
	case ms.has("l"):
		return body, true
	case ms.has("a"):
		if n, err := options.ParseNumber(e.expand(body), ' ', '~'); err == nil {
			return string(rune(n)), true
		}
		return "", true
	case ms.has("c"):
		return options.ColourRGB(e.expand(body)), true
	case ms.has("S"):
		return e.loop(Sessions, body)
	case ms.has("W"):
		return e.loop(Windows, body)
	case ms.has("P"):
		return e.loop(Panes, body)
	}
	if m, ok := ms.last("N"); ok {
		if len(m.args) == 0 || strings.Contains(m.arg(0), "w") {
			return e.exists(Windows, "window_name", e.expand(body))
		}
		if strings.Contains(m.arg(0), "s") {
			return e.exists(Sessions, "session_name", e.expand(body))
		}
	}
	if m, ok := ms.last("C"); ok {
		return strconv.Itoa(e.search(e.expand(body), m.arg(0))), true
	}
	if m, ok := ms.last("m", "<", ">", "||", "&&", "==", "!=", "<=", ">="); ok {
		left, right, ok := cutComma(body)
		return digit(ok && e.compare(m, e.expand(left), e.expand(right))), ok
	}
	if rest, ok := strings.CutPrefix(body, "?"); ok {
		return e.choose(ms, rest)
	}
	if m, ok := ms.last("e"); ok && len(m.args) >= 1 && len(m.args) <= 3 {
		return e.calculate(m, body), true
	}
	if strings.Contains(body, "#{") {
		return e.expand(body), true
	}
	value, _ := e.lookup(ms, body)
	return value, true
}

func digit(truth bool) string {
	if truth {
		return "1"
	}
	return "0"
}

func (e expander) loop(over Over, body string) (string, bool) {
	items, ok := e.scope.Loop(over)
	other, current, two := cutComma(body)
	if !two || over == Sessions {
		other = body
		current = body
	}
	var out strings.Builder
	for _, item := range items {
		e.scope = item.Scope
		if item.Current {
			out.WriteString(e.expand(current))
		} else {
			out.WriteString(e.expand(other))
		}
	}
	return out.String(), ok
}

func (e expander) exists(over Over, variable, name string) (string, bool) {
	items, ok := e.scope.Loop(over)
	e.spend(stepCost * len(items))
	for _, item := range items {
		if value, _ := item.Scope.Lookup(variable); value == name {
			return "1", true
		}
	}
	return "0", ok
}

func (e expander) compare(m modifier, left, right string) bool {
	switch m.name {
	case "||":
		return True(left) || True(right)
	case "&&":
		return True(left) && True(right)
	case "==":
		return left == right
	case "!=":
		return left != right
	case "<":
		return left < right
	case ">":
		return left > right
	case "<=":
		return left <= right
	case ">=":
		return left >= right
	}
	return e.matcher(left, m.arg(0))(right)
}

// choose expands "condition,then,else". The condition is a name or a format; plain text is false.
func (e expander) choose(ms modifiers, text string) (string, bool) {
	condition, branches, _ := cutComma(text)
	then, otherwise, ok := cutComma(branches)
	if !ok {
		return "", false
	}
	value, found := e.lookup(ms, condition)
	if !found {
		value = e.expand(condition)
		if value == condition {
			value = ""
		}
	}
	if True(value) {
		return e.expand(then), true
	}
	return e.expand(otherwise), true
}

// lookup reads a variable, with the modifiers that apply to variables alone.
func (e expander) lookup(ms modifiers, name string) (string, bool) {
	value, ok := e.scope.Lookup(name)
	if !ok || !e.spend(stepCost+len(value)) {
		return "", false
	}
	if m, ok := ms.last("t"); ok {
		seconds, err := options.ParseNumber(value, 1, math.MaxInt64)
		if err != nil {
			return "", false
		}
		return e.timestamp(m, seconds), true
	}
	if ms.has("b") {
		value = path.Base(value)
	}
	if ms.has("d") {
		value = dirname(value)
	}
	var shell, hashes bool
	for _, m := range ms {
		shell = shell || m.name == "q" && len(m.args) == 0
		hashes = hashes || m.name == "q" && strings.ContainsAny(m.arg(0), "eh")
	}
	if shell {
		value = quoteShell(value)
	}
	if hashes {
		value = strings.ReplaceAll(value, "#", "##")
	}
	return value, true
}

// finish applies the modifiers that work on any value.
func (e expander) finish(ms modifiers, value string) string {
	if ms.has("E") || ms.has("T") {
		e.withTime = e.withTime || !ms.has("E")
		value = e.expand(value)
	}
	for _, m := range ms {
		if m.name == "s" && len(m.args) >= 2 {
			value = e.substitute(value, e.expand(m.args[0]), e.expand(m.args[1]), m.arg(2))
		}
	}
	if m, ok := ms.last("="); ok {
		value = trim(value, m.number(0), m.arg(1))
	}
	if m, ok := ms.last("p"); ok && e.spend(max(m.number(0), -m.number(0))) {
		value = Pad(value, m.number(0))
	}
	if ms.has("n") {
		value = strconv.Itoa(len(value))
	}
	if ms.has("w") {
		value = strconv.Itoa(drawnWidth(value))
	}
	return value
}
