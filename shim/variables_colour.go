package shim

import (
	"cmp"
	"strings"

	"tethermux/internal/shared/screen"
	"tethermux/shim/internal/options"
)

// paneColour is pane_fg or pane_bg: that of the pane's style, else the one that its program set.
func paneColour(key string, slot int) getter {
	return func(f *scope) string {
		var active string
		if f.pane == f.window.Active {
			active = styleColour(f.pane.Options.String("window-active-style"), key)
		}
		own := inspect(f.server.terminals.of(f.pane), func(s *screen.Screen) string { return s.OwnColour(slot) })
		return cmp.Or(active, styleColour(f.pane.Options.String("window-style"), key), own, "default")
	}
}

// styleColour returns the fg or bg of a style, or "" if it leaves that alone.
func styleColour(style, key string) (colour string) {
	for _, term := range strings.FieldsFunc(style, func(r rune) bool { return r == ',' || r == ' ' }) {
		if value, ok := strings.CutPrefix(term, key+"="); ok {
			colour = options.ColourName(value)
		}
	}
	if colour == "default" {
		return ""
	}
	return colour
}
