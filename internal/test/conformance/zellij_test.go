//go:build viewers

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tethermux/internal/test/testrig"
)

// zellijUI is a real Zellij, with one client in a bare terminal.
type zellijUI struct{ *tmuxUI }

func startZellij(r *rig) userInterface { return zellijIn(r, newTerminal, r.launch("auto")) }

func zellijIn(r *rig, terminal func(*rig, ...string) *tmuxUI, launch []string) *zellijUI {
	testrig.Tool(r, "zellij")
	r.write(".config/zellij/config.kdl", "show_startup_tips false\nshow_release_notes false\nsession_serialization false\n")
	layout := r.write("terminal.kdl", fmt.Sprintf(`layout {
	pane command=%q { args %q; }
	pane size=1 borderless=true { plugin location="status-bar"; }
}
`, launch[0], launch[1]))
	d := &zellijUI{terminal(r, "zellij", "--session", "terminal", "--new-session-with-layout", layout)}
	r.Cleanup(func() { _, _ = r.try("zellij", "kill-session", "terminal") })
	r.describe = func() string {
		log, _ := os.ReadFile(filepath.Join(r.dir, fmt.Sprint("zellij-", os.Getuid()), "zellij-log", "zellij.log"))
		audit, _ := r.try(r.binary, "audit", "w")
		return fmt.Sprintf("%s\n%s\n%s", d.screen(), audit, log[max(len(log)-3000, 0):])
	}
	return d
}

// action tries again, because Zellij can fail a command that overlaps one of the viewer's.
func (d *zellijUI) action(args ...string) (out string) {
	d.Helper()
	d.until("zellij takes "+args[0], func() bool {
		var err error
		out, err = d.try(append([]string{"zellij", "--session", "terminal", "action"}, args...)...)
		return err == nil
	})
	return out
}

// visit moves on by one pane or tab if this is not the one, since it is called until it succeeds.
func (d *zellijUI) visit(text string) bool {
	if !soon(2*time.Second, func() bool { return strings.Contains(d.screen(), text) }) {
		d.keys("C-t")
		d.await("(?i)rename")
		d.keys("l", "Enter")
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

func (d *zellijUI) leave() { d.action("close-pane") }

// count counts the corners of frames, so it sees only the tab in front.
func (d *zellijUI) count() int     { return strings.Count(d.screen(), "┌") }
func (d *zellijUI) titles() string { return d.screen() }
