//go:build viewers

package conformance

import (
	"regexp"
	"strings"
	"time"
)

// plainUI is the plain viewer in a bare terminal.
type plainUI struct{ *tmuxUI }

func startPlain(r *rig) userInterface { return &plainUI{newTerminal(r, r.launch("plain")...)} }

// visit moves on by one pane if this is not the one, since it is called until it succeeds.
func (d *plainUI) visit(text string) bool {
	if soon(time.Second, func() bool { return strings.Contains(d.screen(), text) }) {
		return true
	}
	d.keys("C-]", "n")
	return false
}

var listed = regexp.MustCompile(`%[0-9]+`)

func (d *plainUI) titles() (list string) {
	d.keys("C-]", "l")
	d.until("the list shows", func() bool { list = d.screen(); return listed.MatchString(list) })
	d.keys("Escape")
	d.until("the list closes", func() bool { return !listed.MatchString(d.screen()) })
	return list
}

func (d *plainUI) count() int { return len(listed.FindAllString(d.titles(), -1)) }
