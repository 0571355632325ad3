package shim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tethermux/internal/far/shimapi"
)

// maxSubscriptions bounds those of one control client.
const maxSubscriptions = 1000

// subscription is a format whose changes a control client is told of.
type subscription struct {
	// what is a pane or window id, "%*", "@*", or anything else for the session.
	what, format string
	// last has the value that was told for each subject.
	last map[string]string
}

// subscribe takes a value of refresh-client -B: name:what:format, or a name alone to end one.
func (c *control) subscribe(value string) error {
	name, rest, adds := strings.Cut(value, ":")
	what, text, complete := strings.Cut(rest, ":")
	switch {
	case !adds:
		delete(c.subscriptions, name)
	case !complete:
		return fmt.Errorf("bad subscription: %s", value)
	case len(c.subscriptions) >= maxSubscriptions && c.subscriptions[name] == nil:
		return fmt.Errorf("too many subscriptions (the limit is %d)", maxSubscriptions)
	default:
		c.subscriptions[name] = &subscription{what: what, format: text}
	}
	return nil
}

// subjects returns what a subscription is about now, each with the words that name it in a notification.
func (sub *subscription) subjects(c *client) (names []string, targets []target) {
	if !strings.HasPrefix(sub.what, "%") && !strings.HasPrefix(sub.what, "@") {
		return []string{fmt.Sprintf("$%d - - -", c.session.ID)}, []target{atSession(c.session)}
	}
	for _, l := range c.session.Winlinks {
		window := fmt.Sprint("@", l.Window.ID)
		place := fmt.Sprintf("$%d %s %d ", c.session.ID, window, l.Index)
		if sub.what == "@*" || sub.what == window {
			names = append(names, place+"-")
			targets = append(targets, atWinlink(l))
		}
		for _, pane := range l.Window.Panes {
			if sub.what == "%*" || sub.what == pane.Number.String() {
				names = append(names, place+pane.Number.String())
				targets = append(targets, atWinlink(l).with(pane))
			}
		}
	}
	return names, targets
}

func (s *Server) checkSubscriptions(c *client) {
	reader := s.newScript(s.ctx, shimapi.Invocation{Caller: c.caller})
	reader.attached = c
	for _, name := range slices.Sorted(maps.Keys(c.control.subscriptions)) {
		sub := c.control.subscriptions[name]
		subjects, targets := sub.subjects(c)
		values := make(map[string]string, len(subjects))
		for i, subject := range subjects {
			value := reader.formatFor(targets[i]).expand(sub.format)
			if last, told := sub.last[subject]; !told || last != value {
				c.control.queue.notify(fmt.Sprintf("%%subscription-changed %s %s : %s", name, subject, value))
			}
			values[subject] = value
		}
		sub.last = values
	}
}
