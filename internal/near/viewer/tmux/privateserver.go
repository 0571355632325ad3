package tmux

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/shared/sock"
)

// socketTimeout is how long a private server gets to make its socket again.
const socketTimeout = 2 * time.Second

// restoreSocket has the server listen again if a cleaner has removed its socket. SIGUSR1 is tmux's signal for that.
func (p *Private) restoreSocket() {
	missing := func() bool {
		_, err := os.Lstat(p.inner.socket)
		return errors.Is(err, fs.ErrNotExist)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server == nil || !missing() {
		return
	}
	// After a failure here, the next command to the server reports the missing socket.
	if err := sock.RestoreDir(filepath.Dir(p.inner.socket)); err != nil {
		return
	}
	if err := p.server.Signal(syscall.SIGUSR1); err != nil {
		return
	}
	for deadline := time.Now().Add(socketTimeout); missing() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

func (p *Private) setServer(server *os.Process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server = server
}

// stop ends the server, unless the user has opened a pane of their own there. The bridges end by themselves.
func (p *Private) stop() {
	p.restoreSocket()
	p.setServer(nil)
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
