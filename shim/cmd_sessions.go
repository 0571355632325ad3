package shim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/format"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

func sessionCommands() []command {
	return []command{{
		name: "new-session", alias: "new", flags: "Ac:dDe:EF:f:n:Ps:t:x:Xy:", max: many, target: sessionTarget | mayFail, ownHook: true,
		yields: true, keepsTurnWith: "At",
		usage: "[-AdDEPX] [-c start-directory] [-e environment] [-F format] [-f flags] [-n window-name] " +
			"[-s session-name] [-t target-session] [-x width] [-y height] [shell-command]",
		note: "The viewer shows the windows of every session. A missing directory or program is an error.",
		run:  newSession,
	}, {
		name: "has-session", alias: "has", flags: "t:", usage: "[-t target-session]", target: sessionTarget, reads: true,
		run: func(*call) error { return nil }, // finding the target is the whole job
	}, {
		name: "rename-session", alias: "rename", flags: "t:", min: 1, max: 1, usage: "[-t target-session] new-name", target: sessionTarget,
		run: func(c *call) error {
			name := c.expand(c.args[0])
			if err := c.script.mayRename(relay.OfSession, c.target); err != nil {
				return err
			}
			return c.attempt(c.pane, relay.Rename{Title: name, Of: relay.OfSession}, func() error { return renameSession(c.session, name) })
		},
	}, {
		name: "kill-session", flags: "aCt:", usage: "[-aC] [-t target-session]", target: sessionTarget,
		run: func(c *call) error {
			switch {
			case c.has('C'):
				for _, winlink := range c.session.Winlinks {
					winlink.Seen = time.Now()
				}
				return nil
			case !c.has('a'):
				return c.killSession(c.session)
			}
			for _, other := range except(c.server.model.Sessions(), c.session) {
				if err := c.killSession(other); err != nil {
					return err
				}
			}
			return nil
		},
	}}
}

func renameSession(session *workspace.Session, name string) error {
	if name == "" {
		return errors.New("invalid session: ")
	}
	return session.Rename(sessionName(name))
}

func (c *call) killSession(session *workspace.Session) error {
	if slices.ContainsFunc(session.Winlinks, func(l *workspace.Winlink) bool { return l.Window.HeldOutside(session) }) {
		if err := c.mayAffectSession("a session", session); err != nil {
			return err
		}
		if err := c.change(session.Current.Window.Active, relay.Move{}, session.Release); err != nil {
			return err
		}
	}
	return c.closeEach(panesOf(session.Winlinks))
}

func (sc *script) newSession(name, dir string, env map[string]string) *workspace.Session {
	session := sc.server.model.NewSession(name, dir, time.Now())
	for name, value := range env {
		session.Env[name] = workspace.Variable{Value: value}
	}
	return session
}

// updateEnvironment copies the variables of update-environment from the client, unless -E, -e or pane_scope says otherwise.
func (c *call) updateEnvironment(session *workspace.Session) {
	outside := func(p *workspace.Pane) bool { return !c.server.host.InScope(c.origin(), p.ID) }
	if c.has('E') || c.script.scoped() && slices.ContainsFunc(panesOf(session.Winlinks), outside) {
		return
	}
	for _, item := range session.Options.Items("update-environment") {
		name, variable := item.Value, workspace.Variable{Removed: true, Copied: true}
		for _, entry := range c.script.inv.Env {
			if key, value, _ := strings.Cut(entry, "="); format.Glob(item.Value, key) {
				name = key
				variable = workspace.Variable{Value: value, Copied: true}
				break
			}
		}
		if !slices.ContainsFunc(c.parsed.All('e'), func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			session.Env[name] = variable
		}
	}
}

// sessionSize reads -x and -y.
func (c *call) sessionSize(attach bool) (extents, error) {
	var size extents
	size[0], size[1] = c.server.windowSize(nil)
	console := extents{80, 24}
	if c.script.inv.Console != nil {
		described := c.script.inv.Console.Describe()
		console = extents{described.Cols, described.Rows}
	}
	for axis, name := range [...]string{"width", "height"} {
		text, given := c.parsed.Lookup("xy"[axis])
		n, err := options.ParseNumber(text, 1, math.MaxUint16)
		switch {
		case given && text != "-" && err != nil:
			return size, fmt.Errorf("%s %w", name, err)
		case attach || text == "-":
			size[axis] = console[axis]
		case given:
			size[axis] = int(n)
		}
	}
	return size, nil
}

func newSession(c *call) error {
	if c.has('t') && (len(c.args) > 0 || c.has('n')) {
		return errors.New("command or window name given with target")
	}
	name := sessionName(c.formatFor(target{}).expand(c.value('s')))
	if c.has('s') && name == "" {
		return errors.New("invalid session: ")
	}
	existing := c.server.model.SessionNamed(name)
	if c.has('A') && !c.has('s') {
		existing = c.session
	}
	switch {
	case existing != nil && c.has('A'):
		c.target = atSession(existing)
		return c.attach(c.has('D') || c.has('X'))
	case existing != nil:
		return fmt.Errorf("duplicate session: %s", name)
	}
	attach := !c.has('d') && c.script.inv.Stdout != nil
	if attach {
		if err := c.script.canAttach(); err != nil {
			return err
		}
	}
	flags, err := c.attachFlags()
	if err != nil {
		return err
	}
	size, err := c.sessionSize(attach && c.script.control == nil)
	if err != nil {
		return err
	}
	session, err := c.makeSession(name, size)
	if err != nil {
		return err
	}
	if c.has('x') || c.has('y') {
		session.Options.Put("default-size", fmt.Sprintf("%dx%d", size[0], size[1]))
	}
	c.updateEnvironment(session)
	c.server.model.Notify(workspace.Event{Hook: "session-created", Session: session})
	c.printNew(atSession(session), "#{session_name}:")
	if attach {
		if control := c.script.control; control != nil && c.script.attached == nil && !c.has('t') {
			control.queue.notify(fmt.Sprint("%window-add @", session.Current.Window.ID)) // its event came before the client
		}
		c.script.attachClient(session, flags)
	}
	if !c.has('d') {
		c.script.current = atSession(session)
	}
	return c.after(c.cmd.name, atSession(session))
}

// makeSession makes a session with a new window, or with -t one that shares another's.
func (c *call) makeSession(name string, size extents) (session *workspace.Session, err error) {
	var sibling *workspace.Session
	group := ""
	if c.has('t') {
		sibling = c.session
		group = sessionName(c.value('t'))
		if known := c.server.model.Group(group); sibling == nil && known != nil {
			sibling = known.Sessions[0]
		}
		if sibling != nil {
			group = sibling.Name
			if sibling.Group != nil {
				group = sibling.Group.Name
			}
		}
		for id := c.server.model.NextSession; name == "" || !c.has('s') && c.server.model.SessionNamed(name) != nil; id++ {
			name = fmt.Sprint(group, "-", id)
		}
	}
	request := relay.Create{Launch: c.launch(), SessionName: name, WindowName: c.formatFor(target{}).expand(c.value('n'))}
	if err := cmp.Or(c.script.completeLaunch(&request.Launch, target{}), (target{session: sibling}).check(), c.server.canAddSession(name)); err != nil {
		return nil, err
	}
	if sibling != nil {
		err = c.change(sibling.Current.Window.Active, relay.Move{}, func() {
			session = c.script.newSession(name, request.Dir, request.Env)
			session.Join(sibling)
		})
		return session, err
	}
	err = c.gate(nil, request, func(grant shimapi.Grant) (err error) {
		session, err = c.script.openSession(grant, request, clampSize(size[0]), clampSize(size[1]))
		if err == nil && group != "" {
			session.StartGroup(group)
		}
		return err
	})
	return session, err
}
