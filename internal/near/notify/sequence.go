package notify

import (
	"cmp"
	"crypto/rand"
	"strings"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
)

const (
	bell = "\a"
	st   = "\x1b\\"
)

// Text words an alert. Both parts have passed fault.Label.
func Text(e alert.Event) (title, body string) {
	news := "is " + string(e.State.Known())
	switch {
	case e.State == agentstate.Error:
		news = "failed"
	case e.State == agentstate.Blocked && e.Kind == agentstate.Permission:
		news = "needs permission"
	case e.State == agentstate.Blocked:
		news = "needs you"
	}
	body = cmp.Or(fault.Cut(e.Name, 50), e.Pane.String()) + " " + news
	if e.Message != "" {
		body += ": " + e.Message
	}
	return fault.Label(fault.Short("tethermux " + e.Workspace)), fault.Label(fault.Short(body))
}

// sequence returns what makes the terminal with this name show an alert: a bell, if it is not
// known to have notifications. The title starts with a word, so OSC 9 cannot take it for a command.
func sequence(terminal string, e alert.Event) string {
	title, body := Text(e)
	is := func(name string) bool { return strings.Contains(strings.ToLower(terminal), name) }
	switch {
	case is("kitty"):
		id := "tethermux-" + rand.Text() // kitty replaces a notification that has the same one
		return "\x1b]99;i=" + id + ":d=0:p=title;" + title + st + "\x1b]99;i=" + id + ":p=body;" + body + st
	case is("ghostty"), is("wezterm"), is("foot"):
		return "\x1b]777;notify;" + title + ";" + body + st
	case is("iterm"):
		return "\x1b]9;" + title + ": " + body + st
	}
	return bell
}
