package daemon

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"tethermux/internal/far/login"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// hungUp is the status of a pane that was closed while its process ran.
const hungUp = 128 + int(syscall.SIGHUP)

var errEnding = errors.New("the workspace is ending")

// run is one process in a surface. It has a pty, unless it is a headless lead.
type run struct {
	number  relay.Run
	child   *child
	pty     *pseudo
	piped   *headless
	command string
	started time.Time
	// credited wakes the pump, and over is closed once the run is hung up on.
	credited chan struct{}
	over     chan struct{}
	hanging  sync.Once

	// The terminal's lock guards these. Leaving is set while the exit is being reported.
	exited, leaving bool
}

func (r *run) resize(cols, rows int) {
	if r.pty != nil {
		r.pty.resize(cols, rows)
	}
}

func (r *run) foreground() int {
	if r.pty != nil {
		if group := r.pty.foreground(); group > 0 {
			return group
		}
	}
	return r.child.pid
}

// hangUp must not be called under the terminal's lock, since it waits for a read that may want it.
func (r *run) hangUp() {
	r.hanging.Do(func() {
		if r.pty != nil {
			r.pty.close()
		} else {
			r.piped.drain()
		}
		close(r.over)
	})
}

// startRun starts a process for a terminal. Its caller must see that runEnded follows.
func (d *daemon) startRun(t *terminal, number relay.Run, process shimapi.Process, size wire.Size) (*run, error) {
	p, err := d.resolve(process, t.id)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	ending := d.ending
	d.runs++
	d.mu.Unlock()
	r := &run{
		number: number, command: strings.TrimPrefix(filepath.Base(p.argv[0]), "-"), started: time.Now(),
		credited: make(chan struct{}, 1), over: make(chan struct{}),
	}
	switch {
	case ending:
		err = errEnding
	case d.headless != nil && t.id == relay.Lead && number == 1:
		r.piped = d.headless
		r.child, err = d.headless.start(p)
	default:
		err = d.startOnPTY(r, t.id, p, size)
	}
	if err != nil {
		d.runEnded()
		return nil, startError(p, err)
	}
	if r.pty != nil && editsLines(process, r.command) {
		r.pty.input.editorBy = r.started.Add(editorStart)
	}
	return r, nil
}

func (d *daemon) startOnPTY(r *run, id relay.SurfaceID, p program, size wire.Size) (err error) {
	if r.pty, err = openPseudo(size); err != nil {
		return err
	}
	r.pty.input = &input{pty: r.pty}
	tty := r.pty.slave.Fd()
	if r.child, err = d.children.start(p, id, [3]uintptr{tty, tty, tty}, true); err != nil {
		r.pty.close()
	}
	return err
}

// editsLines reports whether a process is an interactive shell with a line editor.
func editsLines(process shimapi.Process, name string) bool {
	if words := strings.Fields(strings.Join(process.Command, " ")); len(words) > 0 {
		if name = filepath.Base(words[0]); slices.Contains(words, "-c") {
			return false
		}
	}
	return slices.Contains([]string{"bash", "zsh", "fish", "tcsh", "ksh"}, name)
}

func startError(p program, err error) error {
	if _, missing := os.Stat(p.dir); missing != nil {
		return fmt.Errorf("can't start in %s: %w", p.dir, errors.Unwrap(missing))
	}
	if errors.Is(err, syscall.ENOENT) && syscall.Access(p.path, 0) == nil {
		return fmt.Errorf("can't start %s: its interpreter is missing", p.path)
	}
	return fmt.Errorf("can't start %s: %w", p.path, err)
}

// resolve works out the argv and environment of a pane's process, or of a job for NoSurface.
func (d *daemon) resolve(process shimapi.Process, id relay.SurfaceID) (p program, err error) {
	if p.dir = process.Dir; p.dir == "" {
		p.dir = "/"
	}
	pane := "TMUX_PANE"
	if id != relay.NoSurface {
		pane += "=" + id.String()
	}
	p.env = d.shells.Env(environ.Merge(
		launch.Scrub(process.Inherited),
		[]string{"TERM=" + d.term, "TERM_PROGRAM=tmux", "TERM_PROGRAM_VERSION=3.3a", "OLDPWD", "LINES", "COLUMNS", "_"},
		process.Env,
		[]string{
			fmt.Sprintf("TMUX=%s,%d,%d", d.socket, os.Getpid(), process.Session), pane,
			"TETHERMUX_WORKSPACE_ID=" + string(d.workspace), "PWD=" + p.dir,
		},
	))
	if process.Exec && len(process.Command) > 0 {
		p.argv = process.Command
		p.path, err = environ.LookPath(p.argv[0], p.env)
	} else {
		p.path, p.argv, p.env, err = login.Command(process.Command, process.Shell, p.env)
	}
	return p, err
}
