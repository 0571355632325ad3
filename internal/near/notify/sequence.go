package notify

import (
	"crypto/rand"
	"strings"

	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
)

const (
	bell = "\a"
	st   = "\x1b\\"
)

// sequence returns what makes the terminal with this name show an alert: a bell, if it is not
// known to have notifications. The title starts with a word, so OSC 9 cannot take it for a command.
func sequence(terminal string, e alert.Event) string {
	title, body := fault.Label(fault.Short("tethermux "+e.Workspace)), fault.Label(fault.Short(e.Summary()))
	is := func(name string) bool { return strings.Contains(strings.ToLower(terminal), name) }
	switch {
	case is("kitty"):
		id := "tethermux-" + rand.Text() // kitty replaces a notification that has the same one
		return "\x1b]99;i=" + id + ":d=0:p=title;" + title + st + "\x1b]99;i=" + id + ":p=body;" + body + st
	case is("ghostty"), is("wezterm"), is("foot"):
		return "\x1b]777;notify;" + title + ";" + body + st
	case is("zellij"): // it passes notifications on from 0.45
		return "\x1b]777;notify;" + title + ";" + body + st + bell
	case is("iterm"): // a profile can have them turned off
		return "\x1b]9;" + title + ": " + body + st + bell
	}
	return bell
}

// HasNotifications reports whether the terminal with this name is known to show an alert's text.
func HasNotifications(terminal string) bool { return sequence(terminal, alert.Event{}) != bell }
