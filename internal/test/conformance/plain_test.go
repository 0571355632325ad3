//go:build viewers

package conformance

import (
	"regexp"
	"strings"
	"time"
)

// plainDesk is the plain viewer in a bare terminal.
type plainDesk struct{ *tmuxDesk }

func startPlain(r *rig) desk { return &plainDesk{newTerminal(r, r.launch("plain")...)} }

// visit moves on by one pane if this is not the one, since it is called until it succeeds.
func (d *plainDesk) visit(text string) bool {
	if soon(time.Second, func() bool { return strings.Contains(d.screen(), text) }) {
		return true
	}
	d.keys("C-]", "n")
	return false
}

var listed = regexp.MustCompile(`%[0-9]+`)

func (d *plainDesk) titles() (list string) {
	d.keys("C-]", "l")
	d.until("the list shows", func() bool { list = d.screen(); return listed.MatchString(list) })
	d.keys("Escape")
	d.until("the list closes", func() bool { return !listed.MatchString(d.screen()) })
	return list
}

func (d *plainDesk) count() int { return len(listed.FindAllString(d.titles(), -1)) }
