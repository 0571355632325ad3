//go:build viewers

package conformance

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAPopupShowsTakesKeysAndGoes(t *testing.T) {
	for _, v := range viewers {
		t.Run(v.name, func(t *testing.T) {
			r := newRig(t)
			d := v.start(r)
			r.awaitLead()
			r.until("the viewer is a client", func() bool { return r.far("list-clients") != "" })
			status := filepath.Join(r.dir, "status")
			r.far("run-shell", "-b", "tmux display-popup -t %0 -E 'echo pick one; read x; exit $x'; echo $? >"+status)
			if plain, ok := d.(*plainUI); ok {
				plain.await("pick one") // with no key pressed
			}
			r.until("the popup shows", func() bool { return d.visit("pick one") })
			d.enter("7")
			r.until("its caller has the status", func() bool {
				text, _ := os.ReadFile(status)
				return string(text) == "7\n"
			})
			r.until("its pane closes", func() bool { return d.count() == 1 })
			r.until("the lead is back", func() bool { return d.visit("lead is up") })
			r.run(r.binary, "kill", "w")
			r.awaitEnd()
		})
	}
}
