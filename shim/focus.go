package shim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/environ"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// currentTarget returns the default target, which a command of the script may have moved.
func (sc *script) currentTarget() target {
	sc.current = sc.current.renewed()
	if sc.current.session != nil {
		return sc.current
	}
	if pane := sc.callingPane(); pane != nil {
		sc.current = sc.server.defaultTargetOf(pane)
	} else if session := sc.server.model.Latest(); session != nil {
		// Not kept: a later command may make a newer session.
		return atSession(session)
	}
	return sc.current
}

// defaultTargetOf is tmux's, the active pane, if the caller's own command made it so and the user has not
// typed into the caller since. Otherwise it is the caller, so that nobody else's focus can redirect a call.
func (s *Server) defaultTargetOf(caller *workspace.Pane) target {
	own := atPane(caller)
	active, move := atSession(own.session), own.session.Focus
	if move.By == caller && move.To == active.pane && !s.terminals.of(caller).Info().Typed.After(move.At) {
		return active
	}
	return own
}

// noteFocus says that the script has chosen the active pane of a session.
func (sc *script) noteFocus(session *workspace.Session) {
	session.Focus = workspace.FocusMove{By: sc.callingPane(), To: atSession(session).pane, At: time.Now()}
}

// watchFocus returns a function to call after a change, which notes whether that has moved the focus in the caller's session.
func (sc *script) watchFocus() func() {
	caller := sc.callingPane()
	if caller == nil || !sc.hasTurn {
		return func() {}
	}
	before := atSession(atPane(caller).session)
	return func() {
		if session := before.session; session.Alive() && !slices.Contains([]*workspace.Pane{before.pane, session.Focus.To}, atSession(session).pane) {
			sc.noteFocus(session)
		}
	}
}

// callingPane follows TMUX_PANE, as tmux does unless the client sits on a pane's terminal or in another server.
func (sc *script) callingPane() *workspace.Pane {
	server := sc.server
	caller := server.model.Pane(sc.inv.Caller)
	socket, _, _ := strings.Cut(environ.Get(sc.inv.Env, "TMUX"), ",")
	if caller != nil && sc.inv.Console != nil || socket != server.config.Socket && server != server.servers.owner(sc.inv.Caller) {
		return caller
	}
	if number, err := relay.ParseSurfaceID(environ.Get(sc.inv.Env, "TMUX_PANE")); err == nil {
		return cmp.Or(server.model.PaneNumbered(number), caller)
	}
	return caller
}
