package shim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/screen"
	"tethermux/shim/internal/format"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// scope is what a format is about. Any of its subjects may be nil.
type scope struct {
	server *Server
	target
	// level is the narrowest subject that was asked for, as opposed to filled in.
	level  lookup
	client *client
	buffer *workspace.Buffer
	// line counts the rows of a list.
	line string
	// extra holds variables of the command's own.
	extra map[string]string
	// call is nil for a format that the server expands for itself.
	call   *call
	script *script
}

func (s *Server) serverFormat(at target) *scope {
	f := &scope{server: s, target: at, level: paneTarget}
	switch {
	case at.pane != nil:
	case at.winlink != nil:
		f.target = atWinlink(at.winlink)
	case at.session != nil:
		f.target = atSession(at.session)
	}
	return f
}

func (sc *script) formatFor(at target) *scope {
	f := sc.server.serverFormat(at)
	f.script = sc
	f.client = sc.bestClient(at.session)
	return f
}

func (c *call) formatFor(at target) *scope {
	f := c.script.formatFor(at)
	f.call = c
	return f
}

// expand expands a format for the call's target.
func (c *call) expand(text string) string {
	if !strings.Contains(text, "#") {
		return text
	}
	return c.formatFor(c.target).expand(text)
}

// expand gives nothing for a format that passes a limit, and the command then fails before it reaches the gate.
func (f *scope) expand(text string) string { return f.checked(format.Expand(text, f)) }

func (f *scope) expandTime(text string) string {
	return f.checked(format.ExpandTime(text, f, time.Now()))
}

func (f *scope) checked(text string, err error) string {
	if err == nil {
		return text
	}
	if f.script != nil {
		f.script.formatErr = err
	}
	return ""
}

func (f *scope) at(t target, level lookup) *scope {
	narrowed := *f
	narrowed.target = t
	narrowed.level = level
	return &narrowed
}

// Lookup implements format.Scope.
func (f *scope) Lookup(name string) (string, bool) {
	if v, ok := f.server.variables[name]; ok {
		return v.of(f)
	}
	if value, ok := f.option(name); ok {
		return value, true
	}
	if value, ok := f.extra[name]; ok {
		return value, true
	}
	if f.script != nil {
		if value, ok := f.script.hook[name]; ok {
			return value, true
		}
	}
	v, ok := f.server.model.Env.Get(name)
	if f.session != nil {
		if own, set := f.session.Env.Get(name); set {
			v = own
			ok = true
		}
	}
	return v.Value, ok && !v.Removed
}

func (f *scope) option(name string) (string, bool) {
	stores := [...]*options.Store{f.server.model.ServerOptions, f.server.model.WindowOptions, f.server.settings(f.session)}
	if f.pane != nil {
		stores[1] = f.pane.Options
	}
	for _, store := range stores {
		if value, ok := store.Format(name); ok {
			return value, true
		}
	}
	return "", false
}

// Loop implements format.Scope.
func (f *scope) Loop(over format.Over) (items []format.Item, ok bool) {
	switch {
	case over == format.Sessions:
		for _, session := range f.server.model.Sessions() {
			items = append(items, format.Item{Scope: f.at(atSession(session), sessionTarget)})
		}
	case f.session == nil:
		return nil, false
	case over == format.Windows:
		for _, winlink := range f.session.Winlinks {
			items = append(items, format.Item{Scope: f.at(atWinlink(winlink), windowTarget), Current: winlink == f.session.Current})
		}
	default:
		for _, pane := range f.window.Panes {
			items = append(items, format.Item{Scope: f.at(f.with(pane), paneTarget), Current: pane == f.window.Active})
		}
	}
	return items, true
}

// Lines implements format.Scope.
func (f *scope) Lines() []string {
	if f.pane == nil {
		return nil
	}
	text := inspect(f.server.terminals.of(f.pane), func(s *screen.Screen) []byte {
		return s.Capture(screen.CaptureOptions{End: workspace.MaxSize})
	})
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// all lists the variables that have a value, for display-message -a.
func (f *scope) all() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(f.server.variables)) {
		if value, ok := f.server.variables[name].of(f); ok {
			lines = append(lines, name+"="+value)
		}
	}
	return lines
}

// listRow prints one row of a list- command, unless -f leaves it out.
func (c *call) listRow(f *scope, fallback string) {
	if filter, ok := c.parsed.Lookup('f'); !ok || format.True(f.expand(filter)) {
		c.script.print(f.expand(c.valueOr('F', fallback)))
	}
}
