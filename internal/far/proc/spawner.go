package proc

import (
	"cmp"
	"fmt"
	"os"

	"tethermux/internal/far/login"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Spawner starts processes in the environment of one workspace. Its fields do not change.
type Spawner struct {
	*Children
	Shells    *login.Shells
	Workspace relay.WorkspaceID
	// Socket and Term are the values for $TMUX and $TERM.
	Socket, Term string
	// Browser is $BROWSER for a process that has none, unless it is empty.
	Browser string
	// Restore, if set, puts back the shells' start-up files if they were removed.
	Restore func()
	// Env is what the lead started with.
	Env []string
}

// Resolve works out the argv and environment of a pane's process, or of a job for NoSurface.
// It searches PATH, and so may block.
func (s *Spawner) Resolve(process shimapi.Process, id relay.SurfaceID) (p Program, err error) {
	if s.Restore != nil && environ.Executable(s.Shells.Shim()) != nil {
		s.Restore()
	}
	p.Dir = cmp.Or(process.Dir, "/")
	p.IsLead = id == relay.Lead || process.IsLead
	pane := "TMUX_PANE"
	if id != relay.NoSurface {
		pane += "=" + cmp.Or(process.Pane, id.String())
	}
	var defaults []string
	if s.Browser != "" {
		defaults = []string{"BROWSER=" + s.Browser}
	}
	p.Env = s.Shells.Env(environ.Merge(
		defaults,
		agent.Scrub(process.Inherited, s.Env),
		[]string{"TERM=" + s.Term, "TERM_PROGRAM=tmux", "TERM_PROGRAM_VERSION=3.3a", "OLDPWD", "LINES", "COLUMNS", "_"},
		process.Env,
		[]string{
			fmt.Sprintf("TMUX=%s,%d,%d", cmp.Or(process.Socket, s.Socket), os.Getpid(), process.Session), pane,
			wire.SocketVariable + "=" + s.Socket,
			"TETHERMUX_WORKSPACE_ID=" + string(s.Workspace), "PWD=" + p.Dir,
		},
	))
	// ntm runs /usr/bin/tmux in preference to PATH, at whose head the shim is, unless it is told otherwise.
	p.Env = environ.Merge(p.Env, []string{"NTM_TMUX_BINARY=" + environ.Path(p.Env)[0] + "/tmux"})
	if process.Exec && len(process.Command) > 0 {
		p.Argv = process.Command
		p.Path, err = environ.LookPath(p.Argv[0], p.Env)
	} else {
		p.Path, p.Argv, p.Env, err = login.Command(process.Command, process.Shell, p.Env)
	}
	return p, err
}
