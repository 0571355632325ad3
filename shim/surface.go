package shim

import (
	"cmp"
	"path"
	"strings"
	"time"
	"unicode"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// renameEvery is how long an automatic window name is trusted, as in tmux.
const renameEvery = 500 * time.Millisecond

// surface is the part of a pane that is not in the model: its terminal and its run.
type surface struct {
	terminal shimapi.Terminal
	run      relay.Run
	// exec is the Exec of the stored command.
	exec bool
	// empty panes have no process, and show what display-message -I gives them.
	empty bool
	exit  shimapi.Exit
	died  time.Time
	pipe  *pipe
	// titled is set once a command has given a title, which may be empty.
	titled       bool
	historyLimit int
}

func (s *surface) dead() bool { return !s.died.IsZero() }

func (s *Server) paneDead(p *workspace.Pane) bool { return s.surfaces[p.ID].dead() }

func (s *Server) running(p *workspace.Pane) bool {
	surface := s.surfaces[p.ID]
	return !surface.dead() && !surface.empty
}

func (s *Server) terminal(p *workspace.Pane) shimapi.Terminal { return s.surfaces[p.ID].terminal }

// inspect returns something of a pane's screen.
func inspect[T any](s *Server, p *workspace.Pane, read func(*screen.Screen) T) (result T) {
	s.terminal(p).Inspect(func(sc *screen.Screen) { result = read(sc) })
	return result
}

func (s *Server) modes(p *workspace.Pane) screen.Modes { return inspect(s, p, (*screen.Screen).Modes) }

// openPane starts a granted surface. The caller must put the pane in a window at once.
func (s *Server) openPane(grant shimapi.Grant, process shimapi.Process, settings *options.Store, cols, rows int) (*workspace.Pane, error) {
	terminal := s.host.NewTerminal(grant.Surface, cols, rows, settings.Int("history-limit"))
	empty := len(process.Command) == 1 && process.Command[0] == "" && !process.Exec
	pane := workspace.NewPane(grant.Surface)
	pane.Dir = process.Dir
	if !empty {
		if err := terminal.Start(grant.Run, process); err != nil {
			terminal.Close()
			return nil, err
		}
		pane.Command = process.Command
	}
	s.surfaces[pane.ID] = &surface{terminal: terminal, run: grant.Run, exec: process.Exec, empty: empty, historyLimit: settings.Int("history-limit")}
	return pane, nil
}

// restart replaces a pane's run. If the new one cannot start, the old one goes on.
func (s *Server) restart(pane *workspace.Pane, grant shimapi.Grant, process shimapi.Process) error {
	old := s.surfaces[pane.ID]
	if err := old.terminal.Start(grant.Run, process); err != nil {
		return err
	}
	old.run, old.exec, old.empty, old.died = grant.Run, process.Exec, false, time.Time{}
	pane.Command, pane.Dir = process.Command, process.Dir
	pane.MarkChanged()
	return nil
}

func (s *Server) closePane(pane *workspace.Pane) {
	surface := s.surfaces[pane.ID]
	surface.closePipe()
	surface.terminal.Close()
	delete(s.surfaces, pane.ID)
	delete(s.hookTables, pane.Options)
	pane.Close()
}

// paneExited deals with a pane whose process has ended.
func (s *Server) paneExited(pane *workspace.Pane, exit shimapi.Exit) {
	event := workspace.Event{Hook: "pane-exited", Window: pane.Window, Pane: pane}
	remain := pane.Options.String("remain-on-exit")
	if remain == "off" || remain == "failed" && exit.Status() == 0 {
		s.model.Notify(event)
		s.closePane(pane)
		return
	}
	surface := s.surfaces[pane.ID]
	surface.exit, surface.died = exit, time.Now()
	event.Hook = "pane-died"
	s.model.Notify(event)
	pane.MarkChanged()

	const hideCursor, newLastLine = "\x1b[?25l", "\x1b[r\x1b[m\x1b[10000H\n"
	banner := hideCursor
	if text := pane.Options.String("remain-on-exit-format"); text != "" {
		line := []rune(plainText(s.serverFormat(atPane(pane)).expand(text)))
		cols, _ := s.paneSize(pane)
		banner += newLastLine + string(line[:min(len(line), cols)])
	}
	surface.terminal.Print([]byte(banner))
}

// plainText drops #[styles] and control characters.
func plainText(text string) string {
	var plain strings.Builder
	for text != "" {
		before, rest, _ := strings.Cut(text, "#[")
		plain.WriteString(before)
		_, text, _ = strings.Cut(rest, "]")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, plain.String())
}

// paneSize returns the size of a pane's PTY, which a viewer may have set.
func (s *Server) paneSize(p *workspace.Pane) (cols, rows int) {
	s.terminal(p).Inspect(func(sc *screen.Screen) { cols, rows = sc.Size() })
	return cols, rows
}

// newWindow returns a window around pane. With no name, it takes that of the pane's command and follows it.
func (s *Server) newWindow(pane *workspace.Pane, name string, cols, rows int) *workspace.Window {
	w := s.model.NewWindow(pane, cmp.Or(name, s.startName(pane)), cols, rows, time.Now())
	if name != "" {
		w.Options.Put("automatic-rename", "off")
	}
	return w
}

func (s *Server) startName(p *workspace.Pane) string {
	return programName(cmp.Or(strings.Join(p.Command, " "), s.model.SessionOptions.String("default-shell")))
}

// programName returns the first word of a command line, without its directory.
func programName(line string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(strings.TrimPrefix(line, "exec "), " -"), " ")
	if strings.HasPrefix(name, "/") {
		name = path.Base(name)
	}
	return options.Escape(name)
}

// windowName returns a window's name. An automatic one is renewed when it is asked for, so an idle server never wakes for it.
func (s *Server) windowName(w *workspace.Window) string {
	if now := time.Now(); w.Alive() && now.Sub(w.Named) >= renameEvery && w.Options.On("automatic-rename") {
		w.Named = now
		name := s.serverFormat(atPane(w.Active)).expand(w.Options.String("automatic-rename-format"))
		if name != w.Name {
			w.Name = name
			w.MarkChanged()
			s.host.Changed()
		}
	}
	return w.Name
}
