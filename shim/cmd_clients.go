package shim

import (
	"errors"
	"slices"
	"strings"

	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

func clientCommands() []command {
	return []command{{
		name: "attach-session", alias: "attach", flags: "c:dEf:rt:x",
		usage: "[-dErx] [-c working-directory] [-f flags] [-t target-session]",
		note:  "Shows the active pane alone, with no status line; see [Clients](#clients-on-the-host). -d leaves the viewer attached, and -x sends no SIGHUP.",
		run:   attachSession,
	}, {
		name: "detach-client", alias: "detach", flags: "aE:s:t:P", source: sessionTarget | mayFail,
		usage: "[-aP] [-E shell-command] [-s target-session] [-t target-client]",
		note:  "-E is refused, since it would run a command on the user's machine. -P sends no SIGHUP.",
		run:   detachClient,
	}, {
		name: "switch-client", alias: "switchc", flags: "lc:EFnpt:rT:Z",
		usage: "[-ElnprZ] [-c target-client] [-t target-session] [-T key-table]",
		note:  "The viewer goes to the session's active pane. -T is refused, and so is -r for the viewer.",
		run:   switchClient,
	}, {
		name: "refresh-client", alias: "refresh", flags: "A:B:cC:Df:F:lLRSt:U", max: 1, reads: true,
		usage: "[-cDlLRSU] [-A pane:state] [-B name:what:format] [-C XxY] [-f flags] [-t target-client] [adjustment]",
		note:  "Clients are always up to date. -c, -D, -l, -L, -R and -U are refused.",
		run:   refreshClient,
	}}
}

func (c *call) findClient(flag byte) (*client, error) {
	name, given := c.parsed.Lookup(flag)
	found := c.script.bestClient(c.script.currentTarget().session)
	if given {
		found = c.server.clients.named(name)
	}
	switch {
	case found != nil:
		return found, nil
	case given:
		return nil, errors.New("can't find client: " + strings.TrimSuffix(name, ":"))
	}
	return nil, errors.New("no current client")
}

// findAttachTarget resolves a -t that is a session unless its punctuation names a window or pane.
func (c *call) findAttachTarget() (err error) {
	text := c.value('t')
	if strings.ContainsAny(text, ":.%") {
		c.target, err = c.find(text, paneTarget)
		return err
	}
	c.target, err = c.find(text, sessionTarget)
	if err == nil && text == "" {
		c.target = atSession(c.session)
	}
	return err
}

// selectTarget makes a pane the active one of its session, and the script's default target.
func (sc *script) selectTarget(at target, keepZoom bool) {
	if at.pane != at.window.Active {
		unzoomed(at.window, keepZoom, at.pane.Select)
	}
	sc.server.selectWindow(at.winlink)
	sc.current = at
	sc.noteFocus(at.session)
}

func attachSession(c *call) error {
	if err := c.findAttachTarget(); err != nil {
		return err
	}
	if dir, ok := c.parsed.Lookup('c'); ok {
		if err := c.mayAffectSession("the session's directory", c.session); err != nil {
			return err
		}
		c.session.Dir = c.expand(dir)
	}
	return c.attach(c.has('d') || c.has('x'))
}

// attach puts the client's terminal on the target.
func (c *call) attach(alone bool) error {
	if c.script.inv.Stdout == nil {
		return nil // As in tmux, a hook has no client to attach.
	}
	if err := c.script.canAttach(); err != nil {
		return err
	}
	flags, err := c.attachFlags()
	if err != nil {
		return err
	}
	return c.change(c.pane, relay.Focus{}, func() {
		c.script.selectTarget(c.target, c.has('Z'))
		c.updateEnvironment(c.session)
		for _, other := range slices.Clone(c.server.clients.list) {
			if alone && other.session == c.session && other != c.server.clients.viewer && other != c.script.attached {
				c.server.detachClient(other)
			}
		}
		c.script.attachClient(c.session, flags)
	})
}

func detachClient(c *call) error {
	chosen, err := c.findClient('t')
	if err != nil {
		return err
	}
	if c.has('E') {
		return c.refuse("-E would run a command on the user's machine")
	}
	leaving := []*client{chosen}
	if c.has('s') {
		leaving = filtered(c.server.clients.list, func(other *client) bool { return other.session == c.source.session })
	} else if c.has('a') {
		leaving = except(c.server.clients.list, chosen)
	}
	return c.change(nil, relay.Detach{}, func() {
		for _, other := range leaving {
			c.server.detachClient(other)
		}
	})
}

func switchClient(c *call) error {
	chosen, err := c.findClient('c')
	if err != nil {
		return err
	}
	if err := c.findAttachTarget(); err != nil {
		return err
	}
	if c.has('T') {
		return c.refuse("key tables belong to the local multiplexer")
	}
	toggles := ""
	if c.has('r') && chosen.flags.readOnly {
		toggles = "!read-only,!ignore-size"
	} else if c.has('r') {
		toggles = "read-only,ignore-size"
	}
	flags, err := c.clientFlags(chosen, toggles)
	if err != nil {
		return err
	}
	if c.has('n') || c.has('p') || c.has('l') {
		session, err := c.neighbourSession(chosen)
		if err != nil {
			return err
		}
		c.target = atSession(session)
	}
	return c.change(c.pane, relay.Focus{}, func() {
		c.script.selectTarget(c.target, c.has('Z'))
		chosen.switchTo(c.session)
		c.server.setFlags(chosen, flags)
		c.server.notifyClient("client-session-changed", chosen)
		c.server.focusViewer(c.window)
	})
}

// neighbourSession answers -n, -p and -l.
func (c *call) neighbourSession(of *client) (*workspace.Session, error) {
	sessions := c.server.model.Sessions()
	step, word := 1, "next"
	switch {
	case c.has('n'):
	case c.has('p'):
		step = len(sessions) - 1
		word = "previous"
	case of.last.Alive():
		return of.last, nil
	default:
		return nil, errors.New("can't find last session")
	}
	if len(sessions) < 2 {
		return nil, errors.New("can't find " + word + " session")
	}
	return sessions[(slices.Index(sessions, of.session)+step)%len(sessions)], nil
}
