//go:build viewers

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tethermux/internal/testrig"
)

// zellijDesk is a real Zellij, with one client in a bare terminal.
type zellijDesk struct{ *tmuxDesk }

func startZellij(r *rig) desk {
	testrig.Tool(r, "zellij")
	r.write(".config/zellij/config.kdl", "show_startup_tips false\nshow_release_notes false\nsession_serialization false\n")
	launch := r.launch("auto")
	layout := r.write("desk.kdl", fmt.Sprintf("layout { pane command=%q { args %q; }; }\n", launch[0], launch[1]))
	d := &zellijDesk{newTerminal(r, "zellij", "--session", "desk", "--new-session-with-layout", layout)}
	r.Cleanup(func() { _, _ = r.try("zellij", "kill-session", "desk") })
	return d
}

func (d *zellijDesk) action(args ...string) string {
	d.Helper()
	return d.run(append([]string{"zellij", "--session", "desk", "action"}, args...)...)
}

// visit moves on by one pane or tab if this is not the one, since it is called until it succeeds.
func (d *zellijDesk) visit(text string) bool {
	dump := filepath.Join(d.dir, "dump")
	_ = os.Remove(dump)
	d.action("dump-screen", dump)
	if shown, _ := os.ReadFile(dump); strings.Contains(string(shown), text) {
		return true
	}
	if strings.Contains(d.screen(), text) {
		d.action("focus-next-pane")
	} else if strings.Contains(d.action("query-tab-names"), "\n") {
		d.action("go-to-next-tab")
	}
	return false
}

func (d *zellijDesk) leave() { d.action("close-pane") }

// count counts the corners of frames, so it sees only the tab in front.
func (d *zellijDesk) count() int     { return strings.Count(d.screen(), "┌") }
func (d *zellijDesk) titles() string { return d.screen() }
