package shim

import (
	"fmt"
	"slices"

	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// endUnattached carries out destroy-unattached and exit-unattached, which tmux does whenever a call ends. It takes the lock.
// Each is a command of the pane that set the option, and is turned off first, so that a denial is not asked for again.
func (s *Server) endUnattached() {
	if s.interests.get()&inUnattached == 0 {
		return
	}
	_ = s.ungated(relay.NoSurface, func(*script) error { // fails only once the server is closed
		queue := func(store *options.Store, option, command string) {
			store.Put(option, "off")
			s.hooks.push(dueHook{commands: []options.Item{{Value: command, SetBy: s.unattachedBy}}, variables: hookVariables{}})
		}
		for _, session := range s.model.Sessions() {
			if session.Options.On("destroy-unattached") && !s.keeps(session) {
				queue(session.Options, "destroy-unattached", fmt.Sprintf("kill-session -t '$%d'", session.ID))
			}
		}
		if s.private != nil && s.private.starting == 0 && len(s.clients.list) == 0 && s.model.ServerOptions.On("exit-unattached") {
			queue(s.model.ServerOptions, "exit-unattached", "kill-server")
		}
		return nil
	})
}

// keeps reports whether a session has a client or is the workspace's first, which has to outlast the user's absence.
func (s *Server) keeps(session *workspace.Session) bool {
	return s.private == nil && session.ID == 0 || slices.ContainsFunc(s.clients.list, func(c *client) bool { return c.session == session })
}
