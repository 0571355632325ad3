package options

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

type colour struct {
	name string // as show-options prints it
	rgb  string // six hex digits; empty for a colour that only the terminal knows
}

var basicColours = [...]string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}

// ColourRGB returns a tmux colour as six hex digits, or "" if it is not one or has no fixed value.
func ColourRGB(text string) string {
	c, _ := parseColour(text)
	return c.rgb
}

// ColourName returns a tmux colour as tmux prints it, or "" if it is not one.
func ColourName(text string) string {
	c, _ := parseColour(text)
	return c.name
}

func parseColour(text string) (colour, bool) {
	name := strings.ToLower(text)
	if hex, ok := strings.CutPrefix(name, "#"); ok {
		if _, err := strconv.ParseUint(hex, 16, 24); err != nil || len(hex) != 6 {
			return colour{}, false
		}
		return directColour(hex), true
	}
	for _, prefix := range [...]string{"colour", "color"} {
		if digits, ok := strings.CutPrefix(name, prefix); ok {
			n, err := ParseNumber(digits, 0, 255)
			return colour{fmt.Sprintf("colour%d", n), paletteRGB(int(n))}.only(err == nil)
		}
	}
	if name == "default" || name == "terminal" {
		return colour{name: name}, true
	}
	for i, basic := range basicColours {
		switch name {
		case basic, strconv.Itoa(i):
			return colour{basic, paletteRGB(i)}, true
		case "bright" + basic, strconv.Itoa(90 + i):
			return colour{"bright" + basic, paletteRGB(8 + i)}, true
		}
	}
	if strings.HasPrefix(text, "grey") || strings.HasPrefix(text, "gray") {
		return grey(text[4:])
	}
	if _, rest, ok := strings.Cut(x11Colours, ","+name+"="); ok && !strings.Contains(name, ",") {
		return directColour(rest[:6]), true
	}
	return colour{}, false
}

func (c colour) only(ok bool) (colour, bool) {
	if !ok {
		return colour{}, false
	}
	return c, true
}

func directColour(hex string) colour { return colour{"#" + hex, hex} }

// grey reads what follows "grey": a percentage, or anything else for X11's plain grey.
func grey(suffix string) (colour, bool) {
	digits := suffix[:len(suffix)-len(strings.TrimLeft(suffix, "0123456789"))]
	if digits == "" {
		return directColour("bebebe"), true
	}
	percent, err := ParseNumber(digits, 0, 100)
	level := int(math.Round(2.55 * float64(percent)))
	return directColour(fmt.Sprintf("%06x", level*0x010101)).only(err == nil)
}

// paletteRGB gives xterm's 256 colours: 16 named ones, a 6x6x6 cube, then 24 greys.
func paletteRGB(n int) string {
	const named = "000000800000008000808000000080800080008080c0c0c0" + "808080ff000000ff00ffff000000ffff00ff00ffffffffff"
	levels := [...]string{"00", "5f", "87", "af", "d7", "ff"}
	switch {
	case n < 16:
		return named[6*n : 6*n+6]
	case n < 232:
		n -= 16
		return levels[n/36] + levels[n/6%6] + levels[n%6]
	}
	return fmt.Sprintf("%06x", (8+10*(n-232))*0x010101)
}
