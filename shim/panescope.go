package shim

import (
	"cmp"
	"fmt"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// The gate checks pane_scope for the panes that a request selects. Options, environments and buffers
// are no requests, but they steer the commands of other panes, so the same rule is applied to them here.

// scoped reports whether pane_scope limits the script.
func (sc *script) scoped() bool {
	return sc.inv.User == nil && sc.server.host.Policy().PaneScope != authz.ScopeWorkspace
}

// origin describes a command of the script for the gate and the log.
func (sc *script) origin(argv []string) shimapi.Origin {
	return shimapi.Origin{Caller: sc.inv.Caller, Argv: argv, User: sc.inv.User}
}

func (sc *script) record(argv []string, entry wire.Entry) {
	sc.server.host.Record(sc.origin(argv), entry)
}

// deny puts a refusal on record, and returns it.
func (sc *script) deny(argv []string, code relay.Code, message string) error {
	denial := &relay.Error{Code: code, Message: message}
	sc.record(argv, wire.Entry{What: wire.Decided, Denial: denial})
	return denial
}

// mayAffect refuses a change to something that a pane outside the caller's scope shares.
// Only the command's name goes on record, since a value may be a secret.
func (sc *script) mayAffect(command, what string, sharedBy func() []*workspace.Pane) error {
	if !sc.scoped() {
		return nil
	}
	for _, pane := range sharedBy() {
		if !sc.server.host.InScope(sc.origin(nil), pane.ID) {
			return sc.outOfScope(command, what, pane.ID)
		}
	}
	return nil
}

func (sc *script) outOfScope(command, what string, other relay.SurfaceID) error {
	return sc.deny([]string{command}, relay.CodeSurfaceDenied,
		fmt.Sprintf("denied by policy: pane_scope does not let %s change %s, which %s uses", cmp.Or(sc.inv.Caller.String(), "a process outside any pane"), what, other))
}

func (c *call) mayAffectServer(what string) error {
	return c.script.mayAffect(c.cmd.name, what, c.server.model.Panes)
}

func (c *call) mayAffectSession(what string, session *workspace.Session) error {
	return c.script.mayAffect(c.cmd.name, what, func() []*workspace.Pane { return panesOf(session.Winlinks) })
}

func (c *call) mayAffectPanes(what string, panes ...*workspace.Pane) error {
	return c.script.mayAffect(c.cmd.name, what, func() []*workspace.Pane { return panes })
}

// mayAffectOption is mayAffect for a store, which is a global one or the target's.
func (c *call) mayAffectOption(name string, store *options.Store) error {
	switch {
	case c.pane != nil && store == c.pane.Options:
		return c.mayAffectPanes(name, c.pane)
	case c.window != nil && store == c.window.Options:
		return c.mayAffectPanes(name, c.window.Panes...)
	case c.session != nil && store == c.session.Options:
		return c.mayAffectSession(name, c.session)
	}
	return c.mayAffectServer(name)
}

// mayRename is mayAffect for the name of a window or session, by which other panes find their targets.
func (sc *script) mayRename(of relay.Subject, at target) error {
	return sc.mayAffect("rename-"+string(of), "the name of a "+string(of), func() []*workspace.Pane {
		if of == relay.OfSession {
			return panesOf(at.session.Winlinks)
		}
		return at.window.Panes
	})
}

// trusts reports whether the caller may be steered by what a pane has set: that pane could type into it anyway.
func (sc *script) trusts(setter relay.SurfaceID) bool {
	return setter == sc.inv.Caller || setter == relay.NoSurface || !sc.scoped() ||
		sc.server.host.InScope(shimapi.Origin{Caller: setter}, sc.inv.Caller)
}

// ownsBuffer reports whether the caller may replace or delete a buffer, which may be nil.
func (sc *script) ownsBuffer(buffer *workspace.Buffer) bool {
	return buffer == nil || !sc.scoped() || sc.server.servers.pane(buffer.SetBy) == nil ||
		sc.server.host.InScope(sc.origin(nil), buffer.SetBy)
}

func (c *call) mayChangeBuffer(buffer *workspace.Buffer) error {
	if c.script.ownsBuffer(buffer) {
		return nil
	}
	return c.script.outOfScope(c.cmd.name, "the buffer "+buffer.Name, buffer.SetBy)
}

// topBuffer returns the newest buffer that the caller trusts, or nil. tmux 3.3a counts named ones too, though its manual says not.
func (sc *script) topBuffer() *workspace.Buffer {
	for buffer := range sc.server.model.Buffers.All() {
		if sc.trusts(buffer.SetBy) {
			return buffer
		}
	}
	return nil
}
