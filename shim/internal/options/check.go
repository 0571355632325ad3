package options

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"tethermux/shim/internal/keyname"
)

// check validates a new value and returns the form in which it is kept.
func (d *Def) check(current string, c Change) (string, error) {
	switch d.Type {
	case Number:
		n, err := ParseNumber(c.Value, d.min, d.max)
		if err != nil {
			return "", fmt.Errorf("value is %w: %s", err, c.Value)
		}
		return strconv.FormatInt(n, 10), nil
	case Flag:
		return checkFlag(current, c.Value)
	case Choice:
		return checkChoice(strings.Fields(d.choices), current, c)
	case Key:
		key, ok := keyname.Parse(c.Value)
		if !ok {
			return "", fmt.Errorf("bad key: %s", c.Value)
		}
		return key.String(), nil
	case Colour:
		colour, ok := parseColour(c.Value)
		if !ok {
			return "", fmt.Errorf("bad colour: %s", c.Value)
		}
		return colour.name, nil
	case Style:
		// A style with a format in it can only be judged when it is used.
		if !strings.Contains(c.Value, "#{") && !validStyle(c.Value) {
			return "", fmt.Errorf("invalid style: %s", c.Value)
		}
	case String:
		return c.Value, d.checkString(c)
	}
	return c.Value, nil
}

// ParseNumber reads a decimal number between low and high as tmux does. The error is "invalid",
// "too small" or "too large", to go into a sentence of the caller's.
func ParseNumber(text string, low, high int64) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimLeft(text, " \t\n\v\f\r"), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, errors.New("invalid")
	case n < low, err != nil && n < 0:
		return 0, errors.New("too small")
	case n > high, err != nil:
		return 0, errors.New("too large")
	}
	return n, nil
}

func checkFlag(current, text string) (string, error) {
	switch strings.ToLower(text) {
	case "":
		if current == "on" {
			return "off", nil
		}
		return "on", nil
	case "1", "on", "yes":
		return "on", nil
	case "0", "off", "no":
		return "off", nil
	}
	return "", fmt.Errorf("bad value: %s", text)
}

func checkChoice(choices []string, current string, c Change) (string, error) {
	switch {
	case c.NoValue && current == choices[0]:
		return choices[1], nil
	case c.NoValue && current == choices[1]:
		return choices[0], nil
	case c.NoValue:
		return current, nil
	case slices.Contains(choices, c.Value):
		return c.Value, nil
	}
	return "", fmt.Errorf("unknown value: %s", c.Value)
}

func (d *Def) checkString(c Change) error {
	switch d.Name {
	case "default-shell":
		if !path.IsAbs(c.Value) || path.Base(c.Value) == "tmux" || c.Executable != nil && !c.Executable(c.Value) {
			return fmt.Errorf("not a suitable shell: %s", c.Value)
		}
	case "default-size":
		if ok, _ := path.Match("[0-9]*x[0-9]*", c.Value); !ok {
			return fmt.Errorf("value is invalid: %s", c.Value)
		}
	}
	return nil
}
