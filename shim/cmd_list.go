package shim

import (
	"strconv"

	"tethermux/relay"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/workspace"
)

// The rows that tmux prints when there is no -F.
const (
	sessionRow = "#{session_name}: #{session_windows} windows (created #{t:session_created})" +
		"#{?session_grouped, (group #{session_group}),}#{?session_attached, (attached),}"
	windowRow = "#{window_index}: #{window_name}#{window_raw_flags} (#{window_panes} panes) [#{window_width}x#{window_height}] "
	paneRow   = "#{pane_index}: [#{pane_width}x#{pane_height}] [history #{history_size}/#{history_limit}, #{history_bytes} bytes] " +
		"#{pane_id}#{?pane_active, (active),}#{?pane_dead, (dead),}"
	clientRow  = "#{client_name}: #{session_name} [#{client_width}x#{client_height} #{client_termname}] (#{client_flags})"
	commandRow = "#{command_list_name}#{?command_list_alias, (#{command_list_alias}),} #{command_list_usage}"
)

func listCommands() []command {
	return []command{{
		name: "list-sessions", alias: "ls", flags: "F:f:", usage: "[-F format] [-f filter]", reads: true,
		run: func(c *call) error {
			for i, session := range c.server.model.Sessions() {
				c.listRow(c.row(atSession(session), sessionTarget, i), sessionRow)
			}
			return nil
		},
	}, {
		name: "list-windows", alias: "lsw", flags: "F:f:at:", target: sessionTarget, reads: true,
		usage: "[-a] [-F format] [-f filter] [-t target-session]",
		run: func(c *call) error {
			fallback := windowRow + "[layout #{window_layout}] #{window_id}#{?window_active, (active),}"
			if c.has('a') {
				fallback = "#{session_name}:" + windowRow
			}
			for _, session := range c.listedSessions() {
				for i, winlink := range session.Winlinks {
					c.listRow(c.row(atWinlink(winlink), windowTarget, i), fallback)
				}
			}
			return nil
		},
	}, {
		name: "list-panes", alias: "lsp", flags: "asF:f:t:", target: windowTarget, reads: true,
		usage: "[-as] [-F format] [-f filter] [-t target-window]",
		run:   func(c *call) error { return c.change(nil, relay.List{}, c.listPanes) },
	}, {
		name: "list-clients", alias: "lsc", flags: "F:t:", usage: "[-F format] [-t target-session]", target: sessionTarget, reads: true,
		note: "The attached tethermux counts as one client.",
		run: func(c *call) error {
			for i, attached := range c.server.clients.list {
				if attached.session.Alive() && (!c.has('t') || attached.session == c.session) {
					f := c.row(atSession(attached.session), sessionTarget, i)
					f.client = attached
					c.listRow(f, clientRow)
				}
			}
			return nil
		},
	}, {
		name: "list-commands", alias: "lscm", flags: "F:", max: 1, usage: "[-F format] [command]", reads: true,
		run: func(c *call) error {
			for _, spec := range c.server.specs {
				if len(c.args) == 0 || spec.Name == c.args[0] || spec.Alias != "" && spec.Alias == c.args[0] {
					c.listCommand(spec)
				}
			}
			return nil
		},
	}}
}

// row returns the scope for one line of a list. As in tmux, it is about no client.
func (c *call) row(at target, level lookup, line int) *scope {
	return &scope{server: c.server, script: c.script, call: c, target: at, level: level, line: strconv.Itoa(line)}
}

func (c *call) listedSessions() []*workspace.Session {
	if c.has('a') {
		return c.server.model.Sessions()
	}
	return []*workspace.Session{c.session}
}

func (c *call) listPanes() {
	fallback, winlinks := paneRow, []*workspace.Winlink{c.winlink}
	if c.has('a') || c.has('s') {
		fallback = "#{window_index}." + fallback
		winlinks = nil
		for _, session := range c.listedSessions() {
			winlinks = append(winlinks, session.Winlinks...)
		}
	}
	if c.has('a') {
		fallback = "#{session_name}:" + fallback
	}
	for _, winlink := range winlinks {
		for i, pane := range winlink.Window.Panes {
			c.listRow(c.row(atWinlink(winlink).with(pane), paneTarget, i), fallback)
		}
	}
}

func (c *call) listCommand(spec *lang.Spec) {
	f := c.formatFor(target{})
	f.extra = map[string]string{"command_list_name": spec.Name, "command_list_alias": spec.Alias, "command_list_usage": spec.Usage}
	if line := f.expand(c.valueOr('F', commandRow)); line != "" {
		c.script.print(line)
	}
}
