// Package shim is the tmux that far programs talk to. It interprets tmux 3.3a's commands
// against a model of sessions, windows and panes, and turns each change into a relay request.
//
// Changes take turns, and most give theirs up for a round trip to the gate. Reads need only
// the model's lock. Whatever waits for a disk, a process or a client releases both; see modelLock.
// Every unexported method of Server, script, call and scope runs with the lock held.
package shim

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/workspace"
)

// version is the tmux that we answer as.
const version = "3.3a"

// Server is one workspace's tmux server, through which its private servers are reached too. Its methods may be called at the same time.
type Server struct {
	host      shimapi.Host
	config    shimapi.Config
	commands  []command
	specs     []*lang.Spec
	variables map[string]variable
	started   time.Time
	hostname  string

	// ctx ends with Close, which then waits for background.
	ctx        context.Context
	cancel     context.CancelFunc
	background *sync.WaitGroup

	interests interestSet

	// lock guards all that follows.
	lock    *modelLock
	servers *serverSet
	// private is nil for the workspace's main server.
	private   *privateState
	model     *workspace.Model
	terminals terminalSet
	clients   clientSet
	channels  waitChannels
	hooks     hookQueue
	messages  messageLog
	bindings  bindings
	popups    popupList
	// moved has the calls that are on their way to the next daemon, or from the one before.
	moved []*movedCall
	// holding has the observers that keep a new pane's output back from control clients.
	holding []*observer
	// focused has the panes that clients had the focus on when hooks were last due.
	focused []*workspace.Pane
	// unattachedBy is the pane that last set destroy-unattached or exit-unattached.
	unattachedBy relay.SurfaceID
	polling      bool
	// focus is where a command has sent the user's attention since viewers were last told.
	focus *workspace.Pane
	// backgroundScripts counts those that have not ended.
	backgroundScripts int
}

// NewServer returns a server with no sessions.
func NewServer(config shimapi.Config) *Server {
	s := newServer(context.Background(), config, newModelLock())
	s.background = &sync.WaitGroup{}
	s.servers = &serverSet{main: s, private: map[string]*Server{}, ended: socketSet{}, handedOver: socketSet{}}
	s.servers.moving, s.servers.startMoving = context.WithCancel(context.Background())
	s.model.ServerOptions.Put("focus-events", "on")
	if shell := environ.Get(config.Env, "SHELL"); executable(shell) {
		s.model.SessionOptions.Put("default-shell", shell)
	}
	return s
}

func newServer(parent context.Context, config shimapi.Config, lock *modelLock) *Server {
	s := &Server{
		host: config.Host, config: config, commands: commandTable(), variables: variableTable(), started: time.Now(),
		lock: lock, model: workspace.New(), terminals: terminalSet{}, channels: waitChannels{},
	}
	s.specs = specsOf(s.commands)
	s.ctx, s.cancel = context.WithCancel(parent)
	s.hostname, _ = os.Hostname() // empty if the kernel will not say
	s.model.Env.Copy(config.Env)
	return s
}

// Close ends hooks, jobs and waits that are under way, and returns when they have gone. It leaves panes alone.
func (s *Server) Close() {
	s.lock.Lock()
	s.cancel()
	s.lock.Unlock()
	s.background.Wait()
}

// StartLead makes the first session, with the process in pane %0. It does not pass the gate.
func (s *Server) StartLead(process shimapi.Process, cols, rows int) error {
	return s.ungated(relay.NoSurface, func(sc *script) error {
		if process.Shell == "" {
			process.Shell = s.model.SessionOptions.String("default-shell")
		}
		cols, rows = clampSize(cols), clampSize(rows)
		pane, err := sc.openPane(shimapi.Grant{Surface: relay.Lead, Run: 1}, process, s.model.SessionOptions, cols, rows, nil)
		if err != nil {
			return err
		}
		session := s.model.NewSession(sessionName(s.config.Name), process.Dir, time.Now())
		session.LinkWindow(s.newWindow(pane, "", cols, rows), workspace.AnyIndex)
		if s.clients.viewer != nil {
			s.clients.add(s.clients.viewer, session)
		}
		return nil
	})
}

func clampSize(n int) int { return max(1, min(n, workspace.MaxSize)) }

// Run carries out one run of the `tmux` program and returns its exit status, shimapi.HandOver or shimapi.Again.
func (s *Server) Run(ctx context.Context, inv shimapi.Invocation) int {
	sc := s.newScript(ctx, inv)
	_ = sc.run(func() error { // the client has been told
		if inv.Resumes {
			return sc.resume()
		}
		if inv.Route != nil {
			return sc.runRouted(*inv.Route)
		}
		if inv.User != nil {
			return sc.runForUser()
		}
		return sc.commandLine(inv.Argv)
	})
	if sc.control != nil {
		sc.serveControl()
	} else if sc.attached != nil {
		_ = sc.run(sc.show) // the client has been told
	}
	if sc.hasMoved {
		return shimapi.Again
	}
	sc.server.endUnattached()
	return sc.status
}

// Exited says that a run has ended. It waits for a call that holds the pane, for a Start of the pane's terminal, and for hooks.
func (s *Server) Exited(id relay.SurfaceID, run relay.Run, exit shimapi.Exit) {
	_ = s.ungated(id, func(sc *script) error { // fails only once the server is closed
		s := s.servers.owner(id)
		sc.server = s
		awaitTurn := func() error { return sc.takeTurnFor(func() *terminal { return s.terminals[id] }) }
		if err := awaitTurn(); err != nil {
			return err
		}
		for s.terminals[id] != nil && s.terminals[id].starting != nil {
			started := s.terminals[id].starting
			sc.wait(func() { <-started })
			if err := awaitTurn(); err != nil {
				return err
			}
		}
		switch t, popup := s.terminals[id], s.popups.find(id); {
		case t == nil || t.run != run || t.dead():
		case popup != nil:
			s.popupExited(popup, exit)
		default:
			s.paneExited(s.model.Pane(id), exit)
		}
		return nil
	})
}

// Kill closes a pane, or every pane for NoSurface, without asking the gate.
// It waits for the change that is under way, which may be waiting for a verdict.
func (s *Server) Kill(id relay.SurfaceID) error {
	return s.ungated(id, func(sc *script) error {
		if id != relay.NoSurface {
			sc.server = s.servers.owner(id)
			if popup := sc.server.popups.find(id); popup != nil {
				sc.server.closePopup(popup)
				return nil
			}
			pane := sc.server.model.Pane(id)
			if pane == nil {
				return noPane(id)
			}
			sc.server.closePane(pane)
			return nil
		}
		s.servers.ending = true
		for _, sc.server = range s.servers.all() {
			for _, pane := range sc.server.model.Panes() {
				sc.server.closePane(pane)
			}
			sc.server.updatePopups()
			for _, opening := range sc.server.terminals {
				opening.Close() // Closing the terminal ends its Start.
			}
			sc.publishChanges()
		}
		return nil
	})
}

// ungated makes a change for the daemon itself, in its turn. It takes the lock.
func (s *Server) ungated(caller relay.SurfaceID, change func(*script) error) error {
	sc := s.newScript(s.ctx, shimapi.Invocation{Caller: caller, Stderr: io.Discard})
	return sc.run(func() error {
		if err := sc.takeTurn(); err != nil {
			return err
		}
		return change(sc)
	})
}

// executable reports whether path will do as default-shell.
func executable(path string) bool { return filepath.IsAbs(path) && environ.Executable(path) == nil }
