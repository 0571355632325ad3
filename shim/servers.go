package shim

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// maxServers bounds the private servers of a workspace. One with no pane costs the gate nothing.
const maxServers = 256

// firstPrivateWindow is the ViewerID of the first window of a private server, far above any of the main one.
const firstPrivateWindow = 1 << 30

// serverSet holds the servers of one workspace. They share a lock, and so take turns at the gate.
type serverSet struct {
	main *Server
	// private holds those that -L or -S started, by socket path. Nothing listens there.
	private map[string]*Server
	// ended has the sockets of private servers that have gone, and handedOver those of real ones that are on record.
	ended, handedOver socketSet
	privateWindows    int
	// ending is set once the user has killed the workspace.
	ending bool
	// moving ends when the daemon is about to be replaced.
	moving      context.Context
	startMoving context.CancelFunc
	work        workCount
}

// socketSet forgets all that it holds when it is full.
type socketSet map[string]bool

func (set socketSet) add(path string) {
	const limit = 4096
	if len(set) >= limit {
		clear(set)
	}
	set[path] = true
}

// privateState is what only a private server has.
type privateState struct {
	configFiles []string
	nextPane    relay.SurfaceID
	// starting counts the calls that may yet make its first session.
	starting int
	killed   bool
}

func (set *serverSet) all() []*Server {
	return slices.AppendSeq([]*Server{set.main}, maps.Values(set.private))
}

// owner returns the server that has a pane or is opening it, else the main one.
func (set *serverSet) owner(id relay.SurfaceID) *Server {
	for _, s := range set.private {
		if s.terminals[id] != nil {
			return s
		}
	}
	return set.main
}

// pane returns a pane of any server, or nil.
func (set *serverSet) pane(id relay.SurfaceID) *workspace.Pane { return set.owner(id).model.Pane(id) }

// add makes a private server, whose global environment is env.
func (set *serverSet) add(socket string, env []string) *Server {
	main := set.main
	config := main.config
	config.Socket = socket
	config.Env = env
	s := newServer(main.ctx, config, main.lock)
	s.servers = set
	s.background = main.background
	s.private = &privateState{}
	set.private[socket] = s
	return s
}

// endIfUnused ends a private server that was killed or, as exit-empty says, has no session left.
func (set *serverSet) endIfUnused(s *Server) {
	if s.private == nil || s.ctx.Err() != nil || len(s.terminals) > 0 {
		return
	}
	if s.private.killed || s.private.starting == 0 && !s.hooks.running && s.model.ServerOptions.On("exit-empty") {
		delete(set.private, s.config.Socket)
		set.ended.add(s.config.Socket)
		s.cancel()
	}
}

// label is a private server's name for the user, and "" for the main one.
func (s *Server) label() string {
	if s.private == nil {
		return ""
	}
	return filepath.Base(s.config.Socket)
}
