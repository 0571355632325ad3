package shim

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// launch reads the command, -c and -e of a call that starts a process.
func (c *call) launch() relay.Launch {
	launch := relay.Launch{Command: c.args, Dir: c.sessionFormat().expand(c.value('c'))}
	if len(c.args) == 0 {
		launch.Command = nil
	}
	for _, entry := range c.parsed.All('e') {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			if launch.Env == nil {
				launch.Env = map[string]string{}
			}
			launch.Env[name] = value
		}
	}
	return launch
}

// sessionFormat is the scope for names and directories: as in tmux, a -t counts only as far as its session.
func (c *call) sessionFormat() *scope {
	if c.has('t') && c.session != nil {
		return c.formatFor(atSession(c.session))
	}
	return c.formatFor(c.currentTarget())
}

// workingDir returns the client's directory, or failing that the session's, which may be nil.
func (sc *script) workingDir(session *workspace.Session) string {
	dirs := []string{sc.inv.Dir, "", getenv(sc.config.Env, "HOME")}
	if session != nil {
		dirs[1] = session.Dir
	}
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return dir
		}
	}
	return "/"
}

// settings returns the options of a session, or for nil those that a new one would have.
func (s *Server) settings(session *workspace.Session) *options.Store {
	if session == nil {
		return s.model.SessionOptions
	}
	return session.Options
}

// process says how to start a launch in a session, which is nil if it is yet to be made.
func (sc *script) process(launch relay.Launch, session *workspace.Session) shimapi.Process {
	process := shimapi.Process{
		Command: launch.Command, Shell: sc.settings(session).String("default-shell"),
		Dir: launch.Dir, Inherited: sc.inv.Env, Session: sc.model.NextSession,
	}
	if !filepath.IsAbs(process.Dir) {
		process.Dir = filepath.Join(sc.workingDir(session), process.Dir)
	}
	if len(process.Inherited) == 0 {
		process.Inherited = sc.model.Env.Entries()
	}
	var own workspace.Environment
	if session != nil {
		own, process.Session = session.Env, session.ID
	}
	process.Env = append(sc.model.Env.Overlay(own), "SHELL="+process.Shell)
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		process.Env = append(process.Env, name+"="+launch.Env[name])
	}
	return process
}

// open starts a granted surface for a session, which may be nil.
func (sc *script) open(grant shimapi.Grant, launch relay.Launch, session *workspace.Session, cols, rows int) (*workspace.Pane, error) {
	settings := sc.settings(session)
	if fallback := settings.String("default-command"); len(launch.Command) == 0 && fallback != "" {
		launch.Command = []string{fallback}
	}
	return sc.openPane(grant, sc.process(launch, session), settings, cols, rows)
}

// splitPane opens a pane beside the target's.
func (sc *script) splitPane(grant shimapi.Grant, launch relay.Launch, at target, split workspace.Split) (*workspace.Pane, error) {
	cols, rows := split.Measure(at.pane)
	pane, err := sc.open(grant, launch, at.session, cols, rows)
	if err != nil {
		return nil, fmt.Errorf("create pane failed: %w", err)
	}
	split.Insert(pane, at.pane)
	return pane, nil
}

// openWindow returns a new window, which the caller must link at once.
func (sc *script) openWindow(grant shimapi.Grant, create relay.Create, session *workspace.Session, cols, rows int) (*workspace.Window, error) {
	pane, err := sc.open(grant, create.Launch, session, cols, rows)
	if err != nil {
		return nil, fmt.Errorf("create window failed: %w", err)
	}
	return sc.newWindow(pane, create.WindowName, cols, rows), nil
}

// openSession makes a session with one window.
func (sc *script) openSession(grant shimapi.Grant, create relay.Create, cols, rows int) (*workspace.Session, error) {
	window, err := sc.openWindow(grant, create, nil, cols, rows)
	if err != nil {
		return nil, err
	}
	session := sc.newSession(create.SessionName, window.Active.Dir, create.Env)
	session.LinkWindow(window, workspace.AnyIndex)
	return session, nil
}

// respawnPane starts the target's pane again. What the launch leaves out is as it was last time.
func (sc *script) respawnPane(grant shimapi.Grant, launch relay.Launch, at target) error {
	replay := len(launch.Command) == 0
	if replay {
		launch.Command = at.pane.Command
	}
	launch.Dir = cmp.Or(launch.Dir, at.pane.Dir)
	process := sc.process(launch, at.session)
	process.Exec = replay && sc.surfaces[at.pane.ID].exec
	return sc.restart(at.pane, grant, process)
}

func stillActive(at target) error {
	return fmt.Errorf("respawn pane failed: pane %s:%d.%d still active", at.session.Name, at.winlink.Index, at.pane.Index())
}

// windowSize returns the size of a new window: that of a client on the session, else default-size.
func (s *Server) windowSize(session *workspace.Session) (cols, rows int) {
	for _, attached := range slices.Backward(s.clients) {
		if attached.session == session && session != nil && attached.Cols > 0 {
			return clampSize(attached.Cols), clampSize(attached.Rows)
		}
	}
	width, height, _ := strings.Cut(s.settings(session).String("default-size"), "x")
	cols, badWidth := strconv.Atoi(width)
	rows, badHeight := strconv.Atoi(height)
	if badWidth != nil || badHeight != nil {
		return 80, 24
	}
	return clampSize(cols), clampSize(rows)
}

// sessionName replaces what would make a name useless in a target.
func sessionName(name string) string {
	return options.Escape(strings.NewReplacer(":", "_", ".", "_").Replace(name))
}
