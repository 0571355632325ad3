//go:build viewers

package conformance

import (
	"fmt"
	"strings"

	"tethermux/internal/test/herdrtest"
)

// herdrUI is the only fake among the viewers.
type herdrUI struct {
	*herdrtest.Server
	at string
}

func startHerdr(r *rig) userInterface {
	d := &herdrUI{Server: herdrtest.Start(r, r.env)}
	d.Run(r.launch("auto")...)
	r.describe = func() (all string) {
		for _, p := range d.Panes() {
			all += fmt.Sprintf("--- %s %s\n%s\n", p.ID, p.Label, strings.TrimSpace(p.Text))
		}
		return all
	}
	return d
}

func (d *herdrUI) visit(text string) bool {
	for _, p := range d.Panes() {
		if strings.Contains(p.Text, text) {
			d.at = p.ID
			return true
		}
	}
	return false
}

func (d *herdrUI) enter(line string) { d.Type(d.at, line+"\r") }
func (d *herdrUI) leave()            { d.Do("pane.close", herdrtest.Params{PaneID: d.at}) }
func (d *herdrUI) count() int        { return len(d.Panes()) }

func (d *herdrUI) titles() (all string) {
	for _, p := range d.Panes() {
		all += p.Label + "\n"
	}
	return all
}
