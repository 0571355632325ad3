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

// tmuxDesk is a real tmux, which also plays a bare terminal for other desks.
type tmuxDesk struct {
	*rig
	socket, at string
}

func newTmux(r *rig, argv ...string) *tmuxDesk {
	testrig.Tool(r, "tmux")
	d := &tmuxDesk{rig: r, socket: filepath.Join(r.dir, "desk"), at: "%0"}
	d.tmux(append([]string{"-f", os.DevNull, "new-session", "-d", "-x", "240", "-y", "60"}, argv...)...)
	r.Cleanup(func() { _, _ = r.try("tmux", "-S", d.socket, "kill-server") })
	r.describe = d.screen
	return d
}

func newTerminal(r *rig, argv ...string) *tmuxDesk {
	return newTmux(r, append([]string{"env", "-u", "TMUX", "-u", "TMUX_PANE", "-u", "TERM_PROGRAM", "TERM=xterm-256color"}, argv...)...)
}

func startTmux(r *rig) desk { return newTmux(r, r.launch("auto")...) }

func startCommand(r *rig) desk {
	r.write(".config/tethermux/config.toml", fmt.Sprintf(`[viewer]
command = ["tmux", "-S", "%s/desk", "new-window", "-d", "--", "{bridge}"]
`, r.dir))
	return newTerminal(r, r.launch("command")...)
}

func (d *tmuxDesk) tmux(args ...string) string {
	d.Helper()
	return d.run(append([]string{"tmux", "-S", d.socket}, args...)...)
}

func (d *tmuxDesk) text(pane string) string {
	out, _ := d.try("tmux", "-S", d.socket, "capture-pane", "-p", "-J", "-t", pane)
	return out
}

func (d *tmuxDesk) screen() string { return d.text("%0") }
func (d *tmuxDesk) keys(keys ...string) {
	d.tmux(append([]string{"send-keys", "-t", d.at}, keys...)...)
}
func (d *tmuxDesk) panes() []string {
	return strings.Fields(d.tmux("list-panes", "-a", "-F", "#{pane_id}"))
}

func (d *tmuxDesk) visit(text string) bool {
	for _, pane := range d.panes() {
		if strings.Contains(d.text(pane), text) {
			d.at = pane
			return true
		}
	}
	return false
}

func (d *tmuxDesk) enter(line string) { d.keys(line, "Enter") }
func (d *tmuxDesk) leave()            { d.tmux("kill-pane", "-t", d.at) }
func (d *tmuxDesk) count() int        { return len(d.panes()) }
func (d *tmuxDesk) titles() string    { return d.tmux("list-panes", "-a", "-F", "#{pane_title}") }

// privateDesk is the tmux that tethermux starts in a bare terminal. Keys go through that terminal.
type privateDesk struct {
	*tmuxDesk
	terminal *tmuxDesk
}

func startPrivate(r *rig) desk {
	return &privateDesk{&tmuxDesk{rig: r}, newTerminal(r, r.launch("auto")...)}
}

func (d *privateDesk) visit(text string) bool {
	_ = filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "view-") {
			d.socket = path
		}
		return nil
	})
	if d.socket == "" {
		return false
	}
	if _, err := d.try("tmux", "-S", d.socket, "has-session"); err != nil || !d.tmuxDesk.visit(text) {
		return false
	}
	d.tmux("select-window", "-t", d.at, ";", "select-pane", "-t", d.at)
	return strings.Contains(d.terminal.screen(), text)
}

func (d *privateDesk) enter(line string) { d.terminal.enter(line) }
