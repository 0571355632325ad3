package tmux

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/syncutil"
)

// Private is a tmux server of our own, for a terminal that is in no multiplexer.
type Private struct {
	inner    *Viewer
	name     string
	terminal *os.File

	// entered is closed when Enter has tried to start the server; running says whether it did.
	entered     chan struct{}
	running     bool
	hasTerminal atomic.Bool
	// kept is set if the server was left running, for the user's own panes.
	kept atomic.Bool
}

// NewPrivate returns a viewer that starts nothing until Enter.
func NewPrivate(program, socket, name string, terminal *os.File) *Private {
	inner := newViewer(program, socket)
	inner.private = true
	return &Private{inner: inner, name: name, terminal: terminal, entered: make(chan struct{})}
}

// NamePrefix is as for a Viewer. It must come before Enter.
func (p *Private) NamePrefix(name string) { p.inner.NamePrefix(name) }

// Enter implements viewer.Enclosure.
func (p *Private) Enter(ctx context.Context, leadBridge []string) error {
	const hint = "`--viewer plain` needs no tmux"
	p.hasTerminal.Store(true)
	defer p.hasTerminal.Store(false)
	err := p.start(ctx, leadBridge)
	if err != nil {
		p.kill()
	}
	p.running = err == nil
	close(p.entered)
	if err != nil {
		return fault.New(hint, "cannot start a private tmux: %w", err)
	}

	client := exec.CommandContext(ctx, p.inner.program, "-S", p.inner.socket, "-u", "attach-session")
	client.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TMUX=") })
	// tmux draws through its standard input. What it prints is "[exited]" and the like.
	var output strings.Builder
	client.Stdin = p.terminal
	client.Stdout = &output
	client.Stderr = &output
	if p.inner.control {
		client.Args = slices.Insert(client.Args, 1, "-CC")
		client.Stdout = p.terminal
		defer drainInput(p.terminal)
	}
	client.Cancel = func() error { return client.Process.Signal(syscall.SIGTERM) }
	client.WaitDelay = time.Second
	restorer := syncutil.Repeat(sock.RestoreInterval, p.inner.restoreSocket)
	err = client.Run()
	restorer.Stop()
	// The client of a server that was killed, or has just ended, exits 1 too.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) || ctx.Err() != nil || p.ended(ctx) {
		return nil
	}
	p.stop()
	return fault.New(hint, "cannot show a private tmux: %s (%w)", fault.Short(strings.TrimSpace(output.String())), err)
}

func (p *Private) start(ctx context.Context, leadBridge []string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cols, rows, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil || cols < 1 || rows < 2 {
		cols, rows = 80, 24
	}
	session := append(command{"new-session", "-d", "-P", "-F", "#{pane_id}", "-s", "tethermux",
		"-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows - 1), "--"}, leadBridge...)
	argv := append([]string{"-f", os.DevNull}, p.inner.argv(append(p.settings(), session)...)...)
	out, err := viewer.Tool{Path: p.inner.program}.Run(ctx, argv...)
	if err != nil {
		return err
	}
	return p.inner.readServer(ctx, strings.TrimSpace(out))
}

// settings come before the first pane, which takes its history limit from them. With -q, a
// version that lacks one of them goes without.
func (p *Private) settings() []command {
	features := ",xterm*:extkeys:hyperlinks"
	if colours := os.Getenv("COLORTERM"); colours == "truecolor" || colours == "24bit" {
		features += ",*:RGB"
	}
	batch := []command{
		{"start-server"},
		{"set-option", "-gqa", "terminal-features", features},
	}
	for _, setting := range [][2]string{
		{"history-limit", "50000"},
		{"escape-time", "10"},
		{"mouse", "on"},
		{"focus-events", "on"},
		{"extended-keys", "on"},
		{"extended-keys-format", "csi-u"},
		// The bridge has already applied the clipboard policy.
		{"set-clipboard", "on"},
		{"set-titles", "on"},
		{"set-titles-string", "#{pane_title}"},
		{"renumber-windows", "on"},
		{"status-style", "bg=colour236,fg=colour250"},
		{"window-status-current-style", "bold,fg=colour255"},
		{"status-left-length", "40"},
		{"status-left", " " + fault.Label(p.name) + "  "},
		{"status-right", fault.Label(p.inner.prefix) + " then: n next pane  d detach  ? keys "},
		{"status-right-length", "60"},
		{"status-interval", "0"},
	} {
		batch = append(batch, command{"set-option", "-gq", setting[0], setting[1]})
	}
	return batch
}

func (p *Private) kill() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// It fails if the server has already gone. tmux leaves its socket either way.
	_, _ = p.inner.run(ctx, command{"kill-server"})
	_ = os.Remove(p.inner.socket)
}

func (p *Private) started() bool {
	return syncutil.IsClosed(p.entered) && p.running
}

// whileRunning calls do if the server runs. It ends with its last pane, which is no failure.
func (p *Private) whileRunning(ctx context.Context, do func() error) error {
	if !p.started() {
		return viewer.ErrNotEntered
	}
	p.inner.restoreSocket()
	err := do()
	if err != nil && ctx.Err() == nil && p.ended(ctx) {
		return viewer.ErrNotEntered
	}
	return err
}

func (p *Private) ended(ctx context.Context) bool {
	_, err := p.inner.run(ctx, command{"has-session"})
	return err != nil
}

// Open implements viewer.Backend.
func (p *Private) Open(ctx context.Context, s *viewer.Scene, pane *viewer.Pane) (local string, err error) {
	select {
	case <-p.entered:
	case <-ctx.Done():
	}
	// The scene may be older than the server.
	if lead := s.Pane(s.Lead); lead != nil && lead.Local == "" {
		lead.Local = p.Home()
	}
	err = p.whileRunning(ctx, func() (err error) {
		local, err = p.inner.Open(ctx, s, pane)
		return err
	})
	return local, err
}

// Home implements viewer.Mirror.
func (p *Private) Home() string {
	if !p.started() {
		return ""
	}
	return p.inner.home
}

// Sync implements viewer.Mirror.
func (p *Private) Sync(ctx context.Context, s *viewer.Scene) error {
	return p.whileRunning(ctx, func() error { return p.inner.Sync(ctx, s) })
}

// Dismiss implements viewer.Mirror.
func (p *Private) Dismiss(ctx context.Context, locals []string) error {
	return p.whileRunning(ctx, func() error { return p.inner.Dismiss(ctx, locals) })
}

// Close implements viewer.Mirror.
func (p *Private) Close(context.Context) error {
	if p.started() {
		p.stop()
	}
	return nil
}

// CanCopy implements viewer.Copier.
func (p *Private) CanCopy() bool { return p.started() && p.inner.CanCopy() }

// Copy implements viewer.Copier.
func (p *Private) Copy(ctx context.Context, text string) error {
	return p.whileRunning(ctx, func() error { return p.inner.Copy(ctx, text) })
}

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
