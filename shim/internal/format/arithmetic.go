package format

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"tethermux/shim/internal/options"
)

// calculate works out #{e|op|flags|places:a,b}. Anything that it cannot read gives nothing.
func (e expander) calculate(m modifier, body string) string {
	useFloat, places := strings.Contains(m.arg(1), "f"), int64(0)
	if useFloat {
		places = 2
	}
	if len(m.args) == 3 {
		var err error
		places, err = options.ParseNumber(m.args[2], math.MinInt32, math.MaxInt32)
		if err != nil {
			return ""
		}
	}
	left, right, two := cutComma(body)
	a, okA := parseFloat(e.expand(left))
	b, okB := parseFloat(e.expand(right))
	if !useFloat {
		a, b = whole(a), whole(b)
	}
	result, known := operate(m.args[0], a, b)
	if !two || !okA || !okB || !known || !e.spend(int(max(places, 0))) {
		return ""
	}
	if !useFloat {
		result = whole(result)
	}
	return printFloat(result, int(places))
}

func operate(operator string, a, b float64) (float64, bool) {
	const epsilon = 1e-9
	var truth bool
	switch operator {
	case "+":
		return a + b, true
	case "-":
		return a - b, true
	case "*":
		return a * b, true
	case "/":
		return a / b, true
	case "%", "m":
		return math.Mod(a, b), true
	case "==":
		truth = math.Abs(a-b) < epsilon
	case "!=":
		truth = math.Abs(a-b) > epsilon
	case "<":
		truth = a < b
	case "<=":
		truth = a <= b
	case ">":
		truth = a > b
	case ">=":
		truth = a >= b
	default:
		return 0, false
	}
	if truth {
		return 1, true
	}
	return 0, true
}

// whole truncates. What does not fit in 64 bits gives the lowest number that does, as in tmux on x86.
func whole(x float64) float64 {
	if math.IsNaN(x) || math.Abs(x) >= 1<<63 {
		return math.MinInt64
	}
	return float64(int64(x))
}

// parseFloat follows strtod(3): nothing is 0, and hexadecimal needs no exponent.
func parseFloat(text string) (float64, bool) {
	if text == "" {
		return 0, true
	}
	text = strings.ToLower(strings.TrimLeft(text, " \t\n\v\f\r"))
	if text == "-nan" {
		return math.NaN(), true
	}
	if strings.Contains(text, "x") && !strings.Contains(text, "p") {
		text += "p0"
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.Contains(text, "_")
}

// printFloat follows printf(3).
func printFloat(x float64, places int) string {
	switch {
	case math.IsNaN(x):
		return "-nan"
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case places < 0:
		places = 6
	}
	return strconv.FormatFloat(x, 'f', places, 64)
}
