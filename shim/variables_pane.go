package shim

import (
	"strconv"
	"strings"

	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/vt"
	"tethermux/relay"
	"tethermux/shim/internal/options"
)

func atEdge(side relay.Direction) getter {
	return func(f *scope) string { return flag(f.pane.AtEdge(side)) }
}

func currentCommand(f *scope) string {
	if name, _ := f.server.terminals.of(f.pane).Foreground(); name != "" && f.server.terminals.running(f.pane) {
		return programName(name)
	}
	return f.server.startName(f.pane)
}

func currentPath(f *scope) string {
	if !f.server.terminals.running(f.pane) {
		return ""
	}
	_, dir := f.server.terminals.of(f.pane).Foreground()
	return dir
}

func startCommand(f *scope) string {
	words := make([]string, len(f.pane.Command))
	for i, word := range f.pane.Command {
		words[i] = options.Quote(word)
	}
	return strings.Join(words, " ")
}

func paneVariables() getters {
	return getters{
		"history_limit":        func(f *scope) string { return strconv.Itoa(f.server.terminals.of(f.pane).historyLimit) },
		"pane_active":          func(f *scope) string { return flag(f.pane == f.window.Active) },
		"pane_at_bottom":       atEdge(relay.Down),
		"pane_at_left":         atEdge(relay.Left),
		"pane_at_right":        atEdge(relay.Right),
		"pane_at_top":          atEdge(relay.Up),
		"pane_bg":              paneColour("bg", vt.Background),
		"pane_bottom":          func(f *scope) string { return strconv.Itoa(f.pane.Y + f.pane.Rows - 1) },
		"pane_current_command": currentCommand,
		"pane_current_path":    currentPath,
		"pane_dead":            func(f *scope) string { return flag(!f.server.terminals.running(f.pane)) },
		"pane_fg":              paneColour("fg", vt.Foreground),
		"pane_id":              func(f *scope) string { return f.pane.Number.String() },
		"pane_in_mode":         fixed("0"),
		"pane_index":           func(f *scope) string { return strconv.Itoa(f.pane.Index()) },
		"pane_input_off":       func(f *scope) string { return flag(f.pane.InputOff) },
		"pane_last":            func(f *scope) string { return flag(f.pane == f.window.Last) },
		"pane_left":            func(f *scope) string { return strconv.Itoa(f.pane.X) },
		"pane_marked":          func(f *scope) string { return flag(f.pane == f.server.model.Marked) },
		"pane_marked_set":      func(f *scope) string { return flag(f.server.model.Marked != nil) },
		"pane_pid":             func(f *scope) string { return strconv.Itoa(f.server.terminals.of(f.pane).Info().PID) },
		"pane_pipe":            func(f *scope) string { return flag(f.server.terminals.of(f.pane).pipe != nil) },
		"pane_right":           func(f *scope) string { return strconv.Itoa(f.pane.X + f.pane.Cols - 1) },
		"pane_search_string":   fixed(""),
		"pane_start_command":   startCommand,
		"pane_start_path":      func(f *scope) string { return f.pane.Dir },
		"pane_synchronized":    func(f *scope) string { return flag(synchronized(f.pane)) },
		"pane_top":             func(f *scope) string { return strconv.Itoa(f.pane.Y) },
		"pane_tty":             func(f *scope) string { return f.server.terminals.of(f.pane).Info().TTY },
		"pane_title": func(f *scope) string {
			if title := inspect(f.server.terminals.of(f.pane), (*screen.Screen).Title); title != "" || f.server.terminals.of(f.pane).titled {
				return title
			}
			return f.server.hostname
		},
	}
}

func deathVariables() getters {
	return getters{
		"pane_dead_time": func(f *scope) string { return seconds(f.server.terminals.of(f.pane).died) },
		"pane_dead_status": func(f *scope) string {
			if exit := f.server.terminals.of(f.pane).exit; exit.Signal == 0 {
				return strconv.Itoa(exit.Code)
			}
			return ""
		},
		"pane_dead_signal": func(f *scope) string {
			if exit := f.server.terminals.of(f.pane).exit; exit.Signal != 0 {
				return strconv.Itoa(int(exit.Signal))
			}
			return ""
		},
	}
}

func screenText(read func(*screen.Screen) string) getter {
	return func(f *scope) string { return inspect(f.server.terminals.of(f.pane), read) }
}

func screenNumber(read func(*screen.Screen) int) getter {
	return screenText(func(s *screen.Screen) string { return strconv.Itoa(read(s)) })
}

// screenPair picks the first (0) or second (1) of two numbers.
func screenPair(read func(*screen.Screen) (int, int), which int) getter {
	return screenNumber(func(s *screen.Screen) int {
		first, second := read(s)
		return [...]int{first, second}[which]
	})
}

func mode(on func(screen.Modes) bool) getter {
	return func(f *scope) string { return flag(on(f.server.terminals.of(f.pane).modes())) }
}

func screenVariables() getters {
	return getters{
		"alternate_on":        mode(func(m screen.Modes) bool { return m.AltScreen }),
		"alternate_saved_x":   screenPair((*screen.Screen).AlternateSaved, 0),
		"alternate_saved_y":   screenPair((*screen.Screen).AlternateSaved, 1),
		"cursor_character":    screenText((*screen.Screen).CursorCharacter),
		"cursor_flag":         mode(func(m screen.Modes) bool { return m.CursorVisible }),
		"cursor_x":            screenPair((*screen.Screen).Cursor, 0),
		"cursor_y":            screenPair((*screen.Screen).Cursor, 1),
		"history_bytes":       screenNumber((*screen.Screen).HistoryBytes),
		"history_size":        screenNumber((*screen.Screen).HistorySize),
		"insert_flag":         mode(func(m screen.Modes) bool { return m.Insert }),
		"keypad_cursor_flag":  mode(func(m screen.Modes) bool { return m.CursorKeys }),
		"keypad_flag":         mode(func(m screen.Modes) bool { return m.Keypad }),
		"mouse_all_flag":      mode(func(m screen.Modes) bool { return m.MouseAll }),
		"mouse_any_flag":      mode(func(m screen.Modes) bool { return m.MouseStandard || m.MouseButton || m.MouseAll }),
		"mouse_button_flag":   mode(func(m screen.Modes) bool { return m.MouseButton }),
		"mouse_sgr_flag":      mode(func(m screen.Modes) bool { return m.MouseSGR }),
		"mouse_standard_flag": mode(func(m screen.Modes) bool { return m.MouseStandard }),
		"mouse_utf8_flag":     mode(func(m screen.Modes) bool { return m.MouseUTF8 }),
		"origin_flag":         mode(func(m screen.Modes) bool { return m.Origin }),
		"pane_height":         screenPair((*screen.Screen).Size, 1),
		"pane_path":           screenText((*screen.Screen).Path),
		"pane_tabs":           screenText(func(s *screen.Screen) string { return joined(s.Tabs(), strconv.Itoa) }),
		"pane_width":          screenPair((*screen.Screen).Size, 0),
		"scroll_region_lower": screenPair((*screen.Screen).ScrollRegion, 1),
		"scroll_region_upper": screenPair((*screen.Screen).ScrollRegion, 0),
		"wrap_flag":           mode(func(m screen.Modes) bool { return m.Wrap }),
	}
}
