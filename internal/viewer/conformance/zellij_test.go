//go:build viewers

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tethermux/internal/testrig"
)

// zellijDesk is a real Zellij, with one client in a bare terminal.
type zellijDesk struct{ *tmuxDesk }

func startZellij(r *rig) desk { return zellijIn(r, newTerminal, r.launch("auto")) }

func zellijIn(r *rig, terminal func(*rig, ...string) *tmuxDesk, launch []string) *zellijDesk {
	testrig.Tool(r, "zellij")
	r.write(".config/zellij/config.kdl", "show_startup_tips false\nshow_release_notes false\nsession_serialization false\n")
	layout := r.write("desk.kdl", fmt.Sprintf("layout { pane command=%q { args %q; }; }\n", launch[0], launch[1]))
	d := &zellijDesk{terminal(r, "zellij", "--session", "desk", "--new-session-with-layout", layout)}
	r.Cleanup(func() { _, _ = r.try("zellij", "kill-session", "desk") })
	return d
}

// action tries again, because Zellij can fail a command that overlaps one of the viewer's.
func (d *zellijDesk) action(args ...string) (out string) {
	d.Helper()
	d.until("zellij takes "+args[0], func() bool {
		var err error
		out, err = d.try(append([]string{"zellij", "--session", "desk", "action"}, args...)...)
		return err == nil
	})
	return out
}

// visit moves on by one pane or tab if this is not the one, since it is called until it succeeds.
func (d *zellijDesk) visit(text string) bool {
	if !soon(2*time.Second, func() bool { return strings.Contains(d.screen(), text) }) {
		d.action("go-to-next-tab")
		return false
	}
	dump := filepath.Join(d.dir, "dump")
	_ = os.Remove(dump)
	d.action("dump-screen", dump)
	if shown, _ := os.ReadFile(dump); strings.Contains(string(shown), text) {
		return true
	}
	d.action("focus-next-pane")
	return false
}

func (d *zellijDesk) leave() { d.action("close-pane") }

// count counts the corners of frames, so it sees only the tab in front.
func (d *zellijDesk) count() int     { return strings.Count(d.screen(), "┌") }
func (d *zellijDesk) titles() string { return d.screen() }
