package shim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/relay"
	"tethermux/shim/internal/keys"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// launch reads the command, -c and -e of a call that starts a process. See completeLaunch.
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
	return c.formatFor(c.script.currentTarget())
}

// settings returns the options of a session, or for nil those that a new one would have.
func (s *Server) settings(session *workspace.Session) *options.Store {
	if session == nil {
		return s.model.SessionOptions
	}
	return session.Options
}

// process says how to start a complete launch in a session, which is nil if it is yet to be made.
func (sc *script) process(launch relay.Launch, session *workspace.Session) shimapi.Process {
	process := shimapi.Process{
		Command: launch.Command, Shell: cmp.Or(launch.Shell, sc.server.settings(session).String("default-shell")),
		Dir: launch.Dir, Inherited: sc.inv.Env, Session: sc.server.model.NextSession,
	}
	if sc.server.private != nil {
		process.Socket = sc.server.config.Socket
	}
	if len(process.Inherited) == 0 {
		process.Inherited = sc.server.model.Env.Entries()
	}
	var own workspace.Environment
	if session != nil {
		own = session.Env
		process.Session = session.ID
	}
	process.Env = append(sc.server.model.Env.Overlay(own), "SHELL="+process.Shell)
	// Until a command sets it, panes get a type that the host is known to have.
	if _, set := sc.server.model.ServerOptions.OwnItems("default-terminal"); set {
		process.Env = append(process.Env, "TERM="+sc.server.model.ServerOptions.String("default-terminal"))
	}
	if erase := (keys.Keyboard{}).Encode(sc.server.model.ServerOptions.String("backspace")); len(erase) == 1 {
		process.Erase = erase[0]
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		process.Env = append(process.Env, name+"="+launch.Env[name])
	}
	return process
}

// completeLaunch fills in the default command and directory of a new pane, so that the gate
// sees what will run. It may wait; see onDisk.
func (sc *script) completeLaunch(launch *relay.Launch, at target) error {
	if !filepath.IsAbs(launch.Dir) {
		launch.Dir = filepath.Join(sc.workingDir(at.session), launch.Dir)
	}
	if fallback := sc.server.settings(at.session).String("default-command"); len(launch.Command) == 0 && fallback != "" {
		launch.Command = []string{fallback}
	}
	sc.completeShell(launch, at.session)
	return at.check()
}

// completeShell names default-shell, if it will run and is not the account's.
func (sc *script) completeShell(launch *relay.Launch, session *workspace.Session) {
	shell := sc.server.settings(session).String("default-shell")
	own := cmp.Or(environ.Get(sc.server.config.Env, "SHELL"), "/bin/sh")
	if launch.Shell == "" && len(launch.Command) <= 1 && shell != own {
		launch.Shell = shell
	}
}

// completeRespawn is completeLaunch for a respawn: what it leaves out is as it was last time.
func (sc *script) completeRespawn(launch *relay.Launch, at target) (exec bool, err error) {
	if len(launch.Command) == 0 {
		launch.Command = at.pane.Command
		exec = sc.server.terminals.of(at.pane).exec
	}
	switch {
	case launch.Dir == "":
		launch.Dir = sc.workingDir(at.session, at.pane.Dir)
	case !filepath.IsAbs(launch.Dir):
		launch.Dir = filepath.Join(sc.workingDir(at.session), launch.Dir)
	}
	sc.completeShell(launch, at.session)
	return exec, at.check()
}

// splitPane opens a pane beside the target's.
func (sc *script) splitPane(grant shimapi.Grant, launch relay.Launch, at target, split workspace.Split) (*workspace.Pane, error) {
	cols, rows := split.Measure(at.pane)
	pane, err := sc.openPane(grant, sc.process(launch, at.session), at.session.Options, cols, rows, at.check)
	if err != nil {
		return nil, fmt.Errorf("create pane failed: %w", err)
	}
	split.Insert(pane, at.pane)
	return pane, nil
}

// openWindow returns a new window, which the caller must add to the session at once.
func (sc *script) openWindow(grant shimapi.Grant, create relay.Create, session *workspace.Session, cols, rows int, stillValid func() error) (*workspace.Window, error) {
	pane, err := sc.openPane(grant, sc.process(create.Launch, session), sc.server.settings(session), cols, rows, stillValid)
	if err != nil {
		return nil, fmt.Errorf("create window failed: %w", err)
	}
	return sc.server.newWindow(pane, create.WindowName, cols, rows), nil
}

// openSession makes a session with one window.
func (sc *script) openSession(grant shimapi.Grant, create relay.Create, cols, rows int) (*workspace.Session, error) {
	window, err := sc.openWindow(grant, create, nil, cols, rows, func() error { return sc.server.canAddSession(create.SessionName) })
	if err != nil {
		return nil, err
	}
	session := sc.newSession(create.SessionName, window.Active.Dir, create.Env)
	session.LinkWindow(window, workspace.AnyIndex)
	return session, nil
}

func (s *Server) canAddSession(name string) error {
	switch {
	case s.servers.ending, s.ctx.Err() != nil:
		return errGone
	case s.model.SessionNamed(name) != nil:
		return errors.New("duplicate session: " + name)
	}
	return nil
}

// respawnPane starts the target's pane again. It may wait; see onDisk.
func (sc *script) respawnPane(grant shimapi.Grant, launch relay.Launch, exec bool, at target) error {
	process := sc.process(launch, at.session)
	process.Exec = exec
	if sc.server.private != nil {
		process.Pane = at.pane.Number.String()
	}
	if err := sc.server.terminals.of(at.pane).start(grant.Run, process, sc.onDisk); err != nil {
		return err
	}
	if !at.pane.Alive() {
		return noPane(at.pane.Number)
	}
	at.pane.Command = process.Command
	at.pane.Dir = process.Dir
	at.pane.MarkChanged()
	return nil
}

func stillActive(at target) error {
	return fmt.Errorf("respawn pane failed: pane %s:%d.%d still active", at.session.Name, at.winlink.Index, at.pane.Index())
}

// windowSize returns the size of a new window: that of a client on the session, else default-size.
func (s *Server) windowSize(session *workspace.Session) (cols, rows int) {
	for _, attached := range slices.Backward(s.clients.list) {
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
