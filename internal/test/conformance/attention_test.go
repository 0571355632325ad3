//go:build viewers

package conformance

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func ghostty(chunk string) string {
	var reply string
	if strings.Contains(chunk, "\x1b[>q") || strings.Contains(chunk, "\x1b[>0q") {
		reply = "\x1bP>|ghostty 1.2.0\x1b\\"
	}
	if strings.Contains(chunk, "\x1b[c") {
		reply += "\x1b[?62;22c"
	}
	return reply
}

// printer is a far program that prints each line that it is told, with printf's escapes.
const printer = `stty -echo; echo printer is up; while read -r line; do printf "$line"; done`

func TestTheUserIsCalledAndCanGoThere(t *testing.T) {
	inTmux := func(r *rig, viewer string) []string {
		r.Cleanup(func() { _, _ = r.try("tmux", "-S", "own", "kill-server") })
		// The pause lets tmux learn the terminal's name, as one that the user sits in has.
		wait := `until [ -n "$(tmux display -p '#{client_termtype}')" ]; do sleep 0.05; done; exec "$@"`
		return append([]string{"tmux", "-S", r.dir + "/own", "-f", os.DevNull, "new-session", "sh", "-c", wait, "sh"}, r.launch(viewer)...)
	}
	for name, argv := range map[string]func(*rig) []string{
		"private tmux":  func(r *rig) []string { return r.launch("auto") },
		"user's tmux":   func(r *rig) []string { return inTmux(r, "auto") },
		"plain":         func(r *rig) []string { return r.launch("plain") },
		"plain in tmux": func(r *rig) []string { return inTmux(r, "plain") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			b := newBareTerminal(r, ghostty, argv(r)...)
			r.awaitLead()
			r.until("far knows the terminal", func() bool { return r.far("display-message", "-p", "#{client_termtype}") == "ghostty 1.2.0" })
			b.await("lead is up")
			b.send("\x1dw")
			b.await("No pane is waiting")

			mate := r.far("new-window", "-d", "-P", "-F", "#{pane_id}", printer)
			r.far("select-pane", "-t", mate, "-T", "mate1")
			report := `\033]7501;state=blocked:kind=permission:msg=` + base64.StdEncoding.EncodeToString([]byte("approve #(it)")) + `\a`
			r.far("send-keys", "-t", mate, "-l", report, ";", "send-keys", "-t", mate, "Enter")
			const alert = "\x1b]777;notify;tethermux w;mate1 needs permission: approve ♯(it)\x1b\\"
			b.await(alert)

			assert.NotContains(t, b.output(), "printer is up")
			r.until("the key goes to the pane", func() bool {
				b.send("\x1dw")
				return strings.Contains(b.output(), "printer is up") || strings.Contains(b.output(), "No other pane")
			})
			b.await("printer is up") // A notice may cover it for a moment.

			// Only the user may type at a permission prompt.
			b.send(`\033Ptmux;\033\033]9;wrapped\a\033\\` + "\r")
			b.await("\x1b]9;wrapped\a")
			if name != "plain in tmux" {
				b.send(`\033Ptmux;\033\033]52;c;Y29waWVk\a\033\\` + "\r") // only a pane that was typed in may copy
				b.await(";Y29waWVk")
			}
			assert.Equal(t, 1, strings.Count(b.output(), alert))
			assert.Equal(t, 1, strings.Count(b.output(), "]9;wrapped"))
		})
	}
}
