package tmux

import (
	"context"
	"slices"
	"strings"
	"time"
)

// stop ends the server, unless the user has opened a pane of their own there. The bridges end by themselves.
func (p *Private) stop() {
	p.inner.restoreSocket()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	out, err := p.inner.run(ctx, command{"list-panes", "-a", "-F", "#{m:*ssh-pty-attach*,#{pane_start_command}}"})
	switch {
	case slices.Contains(strings.Fields(out), "0"):
		p.kept.Store(true)
		_, _ = p.inner.run(ctx, command{"detach-client", "-s", "tethermux"}) // it fails if the user has done that
	case err != nil && ctx.Err() != nil: // what it holds is not known, and an empty server ends by itself
	default:
		p.kill()
	}
}

// Leftover implements viewer.Leaver.
func (p *Private) Leftover() string {
	if !p.kept.Load() {
		return ""
	}
	return "the panes that you opened in the private tmux are still running; `tmux -S " + p.inner.socket + " attach` returns to them"
}
