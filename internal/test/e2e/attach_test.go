package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAttachNeedsNoNameAndTakesDevTTYAndTheConnectionsFlags(t *testing.T) {
	r := newRig(t)
	r.ok(r.cli("ssh", "-F", r.far.Config, "--detach", "box", "--", "sh", "-c", `tmux split-window -d 'echo team""mate; exec cat'; exec cat`))
	assert.Contains(t, r.cli("attach", "-l", "other").stderr, "another account")
	assert.Equal(t, 255, r.cli("attach", "-o", "ProxyCommand=false").status)

	pane := r.start("--version")
	r.viewer(append(append([]string{"respawn-pane", "-k", "-t", pane, "env", "-i", "TERM=xterm"}, r.env...),
		"sh", "-c", r.tethermux+" attach </dev/tty >/dev/tty; exec cat")...)
	r.until("a private tmux shows the team", func() bool {
		screen := r.screen(pane)
		return strings.Contains(screen, "teammate") && strings.Contains(screen, "Ctrl-] then:")
	})
}
