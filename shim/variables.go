package shim

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/shared/environ"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// variable is one format variable. It has no value unless every one of its conditions holds.
type variable struct {
	when []condition
	get  getter
}

type (
	condition func(*scope) bool
	getter    func(*scope) string
	getters   map[string]getter
)

func (v variable) of(f *scope) (string, bool) {
	for _, holds := range v.when {
		if !holds(f) {
			return "", false
		}
	}
	return v.get(f), true
}

func variableTable() map[string]variable {
	table := map[string]variable{}
	add := func(group getters, when ...condition) {
		for name, get := range group {
			table[name] = variable{when, get}
		}
	}
	placed := func(f *scope) bool { return f.pane != nil }
	add(serverVariables())
	add(getters{"command": func(f *scope) string { return f.call.cmd.name }}, func(f *scope) bool { return f.call != nil })
	add(getters{"line": func(f *scope) string { return f.line }}, func(f *scope) bool { return f.line != "" })
	add(bufferVariables(), func(f *scope) bool { return f.topBuffer() != nil })
	add(clientVariables(), func(f *scope) bool { return f.client != nil })
	add(sessionVariables(), placed)
	add(getters{"session_attached_list": func(f *scope) string { return joined(f.sessionClients(), (*client).name) }},
		placed, func(f *scope) bool { return len(f.sessionClients()) > 0 })
	add(getters{"window_active_clients_list": func(f *scope) string { return joined(f.windowClients(), (*client).name) }},
		placed, func(f *scope) bool { return len(f.windowClients()) > 0 })
	add(groupVariables(), placed, func(f *scope) bool { return f.session.Group != nil })
	add(windowVariables(), placed)
	add(paneVariables(), placed)
	add(screenVariables(), placed)
	add(deathVariables(), placed, func(f *scope) bool { return f.server.terminals.of(f.pane).dead() })
	return table
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

func fixed(value string) getter { return func(*scope) string { return value } }

func seconds(t time.Time) string {
	if t.IsZero() {
		return "0"
	}
	return strconv.FormatInt(t.Unix(), 10)
}

func joined[T any](list []T, word func(T) string) string {
	words := make([]string, len(list))
	for i, item := range list {
		words[i] = word(item)
	}
	return strings.Join(words, ",")
}

func filtered[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

func userName(f *scope) string { return environ.Get(f.server.config.Env, "USER") }

func userID(*scope) string { return strconv.Itoa(os.Getuid()) }

func serverVariables() getters {
	return getters{
		"config_files": func(f *scope) string {
			return strings.Join(cmp.Or(f.server.private, &privateState{}).configFiles, ",")
		},
		"host": func(f *scope) string { return f.server.hostname },
		"host_short": func(f *scope) string {
			short, _, _ := strings.Cut(f.server.hostname, ".")
			return short
		},
		"next_session_id": func(f *scope) string { return fmt.Sprint("$", f.server.model.NextSession) },
		"pane_format":     func(f *scope) string { return flag(f.pane != nil && f.level == paneTarget) },
		"pid":             func(*scope) string { return strconv.Itoa(os.Getpid()) },
		"session_format":  func(f *scope) string { return flag(f.level == sessionTarget) },
		"socket_path":     func(f *scope) string { return f.server.config.Socket },
		"start_time":      func(f *scope) string { return seconds(f.server.started) },
		"uid":             userID,
		"user":            userName,
		"version":         fixed(version),
		"window_format":   func(f *scope) string { return flag(f.level == windowTarget) },
	}
}

func (f *scope) topBuffer() *workspace.Buffer {
	if f.buffer != nil || f.script == nil {
		return f.buffer
	}
	return f.script.topBuffer()
}

func bufferVariables() getters {
	const sampleLength = 200
	return getters{
		"buffer_created": func(f *scope) string { return seconds(f.topBuffer().Created) },
		"buffer_name":    func(f *scope) string { return f.topBuffer().Name },
		"buffer_size":    func(f *scope) string { return strconv.Itoa(f.topBuffer().Data.Len) },
		"buffer_sample": func(f *scope) string {
			data := f.topBuffer().Data
			sample := options.Escape(data.Head(sampleLength))
			if max(data.Len, len(sample)) > sampleLength {
				return sample[:sampleLength] + "..."
			}
			return sample
		},
	}
}

func nameOf(session *workspace.Session) string {
	if !session.Alive() {
		return ""
	}
	return session.Name
}

func (f *scope) sessionClients() []*client {
	return filtered(f.server.clients.list, func(c *client) bool { return c.session == f.session })
}

func (f *scope) markedWinlink() *workspace.Winlink {
	if f.server.model.Marked == nil {
		return nil
	}
	return f.server.model.Marked.Window.LatestWinlink()
}

func winlinkIndex(l *workspace.Winlink) string { return strconv.Itoa(l.Index) }

func sessionVariables() getters {
	return getters{
		"active_window_index":   func(f *scope) string { return winlinkIndex(f.session.Current) },
		"last_window_index":     func(f *scope) string { return winlinkIndex(f.session.Winlinks[len(f.session.Winlinks)-1]) },
		"session_activity":      sessionActivity,
		"session_alerts":        sessionAlerts,
		"session_attached":      func(f *scope) string { return strconv.Itoa(len(f.sessionClients())) },
		"session_created":       func(f *scope) string { return seconds(f.session.Created) },
		"session_grouped":       func(f *scope) string { return flag(f.session.Group != nil) },
		"session_id":            func(f *scope) string { return fmt.Sprint("$", f.session.ID) },
		"session_last_attached": func(f *scope) string { return seconds(f.session.Attached) },
		"session_many_attached": func(f *scope) string { return flag(len(f.sessionClients()) > 1) },
		"session_marked":        func(f *scope) string { return flag(f.markedWinlink() != nil && f.markedWinlink().Session == f.session) },
		"session_name":          func(f *scope) string { return f.session.Name },
		"session_path":          func(f *scope) string { return f.session.Dir },
		"session_windows":       func(f *scope) string { return strconv.Itoa(len(f.session.Winlinks)) },
		"session_stack": func(f *scope) string {
			return joined(append([]*workspace.Winlink{f.session.Current}, f.session.Recent...), winlinkIndex)
		},
	}
}

func (f *scope) groupClients() []*client {
	return filtered(f.server.clients.list, func(c *client) bool { return c.session.Group == f.session.Group })
}

func groupVariables() getters {
	return getters{
		"session_group":               func(f *scope) string { return f.session.Group.Name },
		"session_group_attached":      func(f *scope) string { return strconv.Itoa(len(f.groupClients())) },
		"session_group_attached_list": func(f *scope) string { return joined(f.groupClients(), (*client).name) },
		"session_group_list":          func(f *scope) string { return joined(f.session.Group.Sessions, nameOf) },
		"session_group_many_attached": func(f *scope) string { return flag(len(f.groupClients()) > 1) },
		"session_group_size":          func(f *scope) string { return strconv.Itoa(len(f.session.Group.Sessions)) },
	}
}

func (f *scope) windowClients() []*client {
	return filtered(f.server.clients.list, func(c *client) bool { return c.session.Current.Window == f.window })
}

func (f *scope) currentWinlinks() []*workspace.Winlink {
	return filtered(f.window.Winlinks, func(l *workspace.Winlink) bool { return l == l.Session.Current })
}

func winlinkSession(l *workspace.Winlink) string { return l.Session.Name }

func windowFlags(f *scope) string {
	flags := []byte(f.server.alertMarks(f.winlink))
	for i, on := range [...]bool{f.winlink == f.session.Current, f.winlink == f.session.Last(), f.winlink == f.markedWinlink(), f.window.Zoomed} {
		if on {
			flags = append(flags, "*-MZ"[i])
		}
	}
	return string(flags)
}

func windowActivity(f *scope) string {
	output, _ := f.server.terminals.lastActivity(f.window)
	return seconds(output)
}

func windowVariables() getters {
	return getters{
		"window_active":               func(f *scope) string { return flag(f.winlink == f.session.Current) },
		"window_active_clients":       func(f *scope) string { return strconv.Itoa(len(f.windowClients())) },
		"window_active_sessions":      func(f *scope) string { return strconv.Itoa(len(f.currentWinlinks())) },
		"window_active_sessions_list": func(f *scope) string { return joined(f.currentWinlinks(), winlinkSession) },
		"window_activity":             windowActivity,
		"window_activity_flag":        alertFlag(activityAlert),
		"window_bell_flag":            alertFlag(bellAlert),
		"window_cell_height":          fixed("32"),
		"window_cell_width":           fixed("16"),
		"window_end_flag":             func(f *scope) string { return flag(f.winlink == f.session.Winlinks[len(f.session.Winlinks)-1]) },
		"window_flags":                func(f *scope) string { return strings.Replace(windowFlags(f), "#", "##", 1) },
		"window_height":               func(f *scope) string { return strconv.Itoa(f.window.Rows) },
		"window_id":                   func(f *scope) string { return "@" + strconv.Itoa(f.window.ID) },
		"window_index":                func(f *scope) string { return winlinkIndex(f.winlink) },
		"window_last_flag":            func(f *scope) string { return flag(f.winlink == f.session.Last()) },
		"window_layout":               func(f *scope) string { return f.window.Layout() },
		"window_linked":               func(f *scope) string { return flag(f.winlink.Shared()) },
		"window_linked_sessions":      func(f *scope) string { return strconv.Itoa(len(f.window.Winlinks)) },
		"window_linked_sessions_list": func(f *scope) string { return joined(f.window.Winlinks, winlinkSession) },
		"window_marked_flag":          func(f *scope) string { return flag(f.winlink == f.markedWinlink()) },
		"window_name":                 func(f *scope) string { return f.server.windowName(f.window) },
		"window_panes":                func(f *scope) string { return strconv.Itoa(len(f.window.Panes)) },
		"window_raw_flags":            windowFlags,
		"window_silence_flag":         alertFlag(silenceAlert),
		"window_stack_index":          func(f *scope) string { return strconv.Itoa(slices.Index(f.session.Recent, f.winlink) + 1) },
		"window_start_flag":           func(f *scope) string { return flag(f.winlink == f.session.Winlinks[0]) },
		"window_visible_layout":       func(f *scope) string { return f.window.VisibleLayout() },
		"window_width":                func(f *scope) string { return strconv.Itoa(f.window.Cols) },
		"window_zoomed_flag":          func(f *scope) string { return flag(f.window.Zoomed) },
	}
}
