// Package shim is the tmux that far programs talk to. It interprets tmux 3.3a's commands
// against a model of sessions, windows and panes, and turns each change into a relay request.
//
// Changes take turns, and one may hold its turn for a round trip to the gate. Reads
// need only the model's lock, which is never held while anything blocks.
package shim

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// version is the tmux that we answer as.
const version = "3.3a"

// Server is one workspace's tmux server. Its methods may be called at the same time.
type Server struct {
	host      shimapi.Host
	config    shimapi.Config
	commands  []command
	specs     []*lang.Spec
	variables map[string]variable
	started   time.Time
	hostname  string

	// life ends with Close, which then waits for background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	// turn is full while a change is under way. It is taken before mu.
	turn chan struct{}

	mu       sync.Mutex
	model    *workspace.Model
	surfaces map[relay.SurfaceID]*surface
	clients  []*client
	viewer   *client
	// focus is where a command has sent the user's attention since viewers were last told.
	focus      *workspace.Pane
	channels   map[string]*channel
	hooks      hookQueue
	hookTables map[*options.Store]hookTable
	messages   []message
	detached   int // background scripts that have not ended
	bindings   bindings
}

// NewServer returns a server with no sessions.
func NewServer(config shimapi.Config) *Server {
	s := &Server{
		host: config.Host, config: config, commands: commandTable(), variables: variableTable(), started: time.Now(),
		turn: make(chan struct{}, 1), model: workspace.New(),
		surfaces: map[relay.SurfaceID]*surface{}, channels: map[string]*channel{}, hookTables: map[*options.Store]hookTable{},
	}
	s.specs = specsOf(s.commands)
	s.life, s.end = context.WithCancel(context.Background())
	s.hostname, _ = os.Hostname() // empty if the kernel will not say
	s.model.Env.Copy(config.Env)
	s.model.ServerOptions.Put("focus-events", "on")
	if shell := getenv(config.Env, "SHELL"); executable(shell) {
		s.model.SessionOptions.Put("default-shell", shell)
	}
	return s
}

// Close ends hooks, jobs and waits that are under way, and returns when they have gone. It leaves panes alone.
func (s *Server) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.background.Wait()
}

// StartLead makes the first session, with the process in pane %0. It does not pass the gate.
func (s *Server) StartLead(process shimapi.Process, cols, rows int) error {
	return s.ungated(relay.NoSurface, func(sc *script) error {
		if process.Shell == "" {
			process.Shell = s.model.SessionOptions.String("default-shell")
		}
		cols, rows = clampSize(cols), clampSize(rows)
		pane, err := s.openPane(shimapi.Grant{Surface: relay.Lead, Run: 1}, process, s.model.SessionOptions, cols, rows)
		if err != nil {
			return err
		}
		session := s.model.NewSession(sessionName(s.config.Name), process.Dir, time.Now())
		session.LinkWindow(s.newWindow(pane, "", cols, rows), workspace.AnyIndex)
		if s.viewer != nil {
			s.admitClient(s.viewer, session)
		}
		return nil
	})
}

func clampSize(n int) int { return max(1, min(n, workspace.MaxSize)) }

// Run carries out one run of the `tmux` program and returns its exit status.
func (s *Server) Run(ctx context.Context, inv shimapi.Invocation) int {
	sc := s.newScript(ctx, inv)
	sc.runLocked(func() { sc.report(sc.commandLine(inv.Argv)) })
	if sc.attached != nil {
		sc.show()
	}
	return sc.status
}

// Exited says that a run has ended. It waits for the change that is under way, and for hooks.
func (s *Server) Exited(id relay.SurfaceID, run relay.Run, exit shimapi.Exit) {
	_ = s.ungated(id, func(sc *script) error { // fails only once the server is closed
		if surface := s.surfaces[id]; surface != nil && surface.run == run && !surface.dead() {
			s.paneExited(s.model.Pane(id), exit)
		}
		return nil
	})
}

// Kill closes a pane, or every pane for NoSurface, without asking the gate.
// It waits for the change that is under way, which may be waiting for a verdict.
func (s *Server) Kill(id relay.SurfaceID) error {
	return s.ungated(id, func(*script) error {
		panes := s.model.Panes()
		if id != relay.NoSurface {
			if panes = []*workspace.Pane{s.model.Pane(id)}; panes[0] == nil {
				return noPane(id)
			}
		}
		for _, pane := range panes {
			s.closePane(pane)
		}
		return nil
	})
}

// ungated makes a change for the daemon itself, in its turn.
func (s *Server) ungated(caller relay.SurfaceID, change func(*script) error) (err error) {
	sc := s.newScript(s.life, shimapi.Invocation{Caller: caller})
	sc.runLocked(func() {
		if err = sc.takeTurn(); err == nil {
			err = change(sc)
		}
	})
	return err
}

func getenv(env []string, name string) string {
	for i := len(env) - 1; i >= 0; i-- {
		if entry := env[i]; len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// executable reports whether path will do as default-shell.
func executable(path string) bool {
	if !strings.HasPrefix(path, "/") {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
