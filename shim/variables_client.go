package shim

import (
	"cmp"
	"strconv"
	"time"

	"tethermux/shim/internal/workspace"
)

func clientVariables() getters {
	return getters{
		"client_activity":     clientActivity,
		"client_cell_height":  fixed("0"),
		"client_cell_width":   fixed("0"),
		"client_control_mode": func(f *scope) string { return flag(f.client.control != nil) },
		"client_created":      func(f *scope) string { return seconds(f.client.created) },
		"client_discarded":    fixed("0"),
		"client_flags":        func(f *scope) string { return f.client.describeFlags() },
		"client_height":       ofTerminal(func(c *client) string { return strconv.Itoa(c.Rows) }),
		"client_key_table":    fixed("root"),
		"client_last_session": func(f *scope) string { return nameOf(f.client.last) },
		"client_name":         func(f *scope) string { return f.client.name() },
		"client_pid":          func(f *scope) string { return strconv.Itoa(f.client.pid) },
		"client_prefix":       func(f *scope) string { return flag(f.client.prefix != nil) },
		"client_readonly":     func(f *scope) string { return flag(f.client.flags.readOnly) },
		"client_session":      func(f *scope) string { return nameOf(f.client.session) },
		"client_termfeatures": fixed(""),
		"client_termname":     func(f *scope) string { return f.client.Term },
		"client_termtype":     func(f *scope) string { return f.client.TermType },
		"client_tty":          ofTerminal((*client).name),
		"client_uid":          userID,
		"client_user":         userName,
		"client_utf8":         fixed("1"),
		"client_width":        clientWidth,
		"window_bigger":       fixed("0"),
	}
}

// ofTerminal is for what a control client does not have.
func ofTerminal(get func(*client) string) getter {
	return func(f *scope) string {
		if f.client.control != nil {
			return ""
		}
		return get(f.client)
	}
}

func clientWidth(f *scope) string {
	if f.client.control != nil {
		return strconv.Itoa(cmp.Or(f.client.Cols, 80))
	}
	return strconv.Itoa(f.client.Cols)
}

// lastTyped returns when any of the panes was last typed into, or since if that is later.
func (s *Server) lastTyped(since time.Time, panes []*workspace.Pane) time.Time {
	for _, pane := range panes {
		since = later(since, s.terminals.of(pane).Info().Typed)
	}
	return since
}

func clientActivity(f *scope) string {
	if f.client == f.server.clients.viewer {
		return seconds(f.server.lastTyped(f.client.activity, f.server.model.Panes()))
	}
	return seconds(f.client.activity)
}

func sessionActivity(f *scope) string {
	return seconds(f.server.lastTyped(f.session.Activity, panesOf(f.session.Winlinks)))
}
