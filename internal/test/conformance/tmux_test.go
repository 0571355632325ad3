//go:build viewers

package conformance

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tethermux/internal/test/testrig"
)

// tmuxUI is a real tmux, which also plays a bare terminal for the other viewers.
type tmuxUI struct {
	*rig
	socket, at string
}

func newTmux(r *rig, argv ...string) *tmuxUI {
	testrig.Tool(r, "tmux")
	d := &tmuxUI{rig: r, socket: filepath.Join(r.dir, "terminal"), at: "%0"}
	d.tmux(append([]string{"-f", os.DevNull, "new-session", "-d", "-x", "240", "-y", "60"}, argv...)...)
	r.Cleanup(func() { _, _ = r.try("tmux", "-S", d.socket, "kill-server") })
	r.describe = d.screen
	return d
}

func newTerminal(r *rig, argv ...string) *tmuxUI {
	return newTmux(r, append([]string{"env", "-u", "TMUX", "-u", "TMUX_PANE", "-u", "TERM_PROGRAM", "TERM=xterm-256color"}, argv...)...)
}

func startTmux(r *rig) userInterface { return newTmux(r, r.launch("auto")...) }

func startCommand(r *rig) userInterface {
	r.write(".config/tethermux/config.toml", fmt.Sprintf(`[viewer]
command = ["tmux", "-S", "%s/terminal", "new-window", "-d", "--", "{bridge}"]
`, r.dir))
	return newTerminal(r, r.launch("command")...)
}

func (d *tmuxUI) tmux(args ...string) string {
	d.Helper()
	return d.run(append([]string{"tmux", "-S", d.socket}, args...)...)
}

func (d *tmuxUI) text(pane string) string {
	out, _ := d.try("tmux", "-S", d.socket, "capture-pane", "-p", "-J", "-t", pane)
	return out
}

func (d *tmuxUI) screen() string { return d.text("%0") }
func (d *tmuxUI) keys(keys ...string) {
	d.tmux(append([]string{"send-keys", "-t", d.at}, keys...)...)
}
func (d *tmuxUI) panes() []string {
	return strings.Fields(d.tmux("list-panes", "-a", "-F", "#{pane_id}"))
}

func (d *tmuxUI) visit(text string) bool {
	for _, pane := range d.panes() {
		if strings.Contains(d.text(pane), text) {
			d.at = pane
			return true
		}
	}
	return false
}

func (d *tmuxUI) enter(line string) { d.keys(line, "Enter") }
func (d *tmuxUI) leave()            { d.tmux("kill-pane", "-t", d.at) }
func (d *tmuxUI) count() int        { return len(d.panes()) }
func (d *tmuxUI) titles() string    { return d.tmux("list-panes", "-a", "-F", "#{pane_title}") }

// privateUI is the tmux that tethermux starts in a bare terminal. Keys go through that terminal.
type privateUI struct {
	*tmuxUI
	terminal *tmuxUI
}

func startPrivate(r *rig) userInterface {
	return &privateUI{&tmuxUI{rig: r}, newTerminal(r, r.launch("auto")...)}
}

func (d *privateUI) visit(text string) bool {
	_ = filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "view-") {
			d.socket = path
		}
		return nil
	})
	if d.socket == "" {
		return false
	}
	if _, err := d.try("tmux", "-S", d.socket, "has-session"); err != nil || !d.tmuxUI.visit(text) {
		return false
	}
	d.tmux("select-window", "-t", d.at, ";", "select-pane", "-t", d.at)
	return strings.Contains(d.terminal.screen(), text)
}

func (d *privateUI) enter(line string) { d.terminal.enter(line) }
