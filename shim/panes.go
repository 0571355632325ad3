package shim

import (
	"cmp"
	"path"
	"strings"
	"time"
	"unicode"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// renameEvery is how long an automatic window name is trusted, as in tmux.
const renameEvery = 500 * time.Millisecond

// openPane starts a granted pane, which the caller must put in a window at once. It may wait (see onDisk),
// and fails if stillValid, which may be nil, returns an error before or after that.
func (sc *script) openPane(grant shimapi.Grant, process shimapi.Process, settings *options.Store, cols, rows int, stillValid func() error) (*workspace.Pane, error) {
	if stillValid == nil {
		stillValid = func() error { return nil }
	}
	if err := stillValid(); err != nil {
		return nil, err
	}
	id := grant.Surface
	t := sc.newTerminal(grant, cols, rows, settings, false)
	sc.holdPane(t)
	pane := workspace.NewPane(id)
	pane.Dir = process.Dir
	if private := sc.server.private; private != nil {
		pane.Number = private.nextPane
		private.nextPane++
		process.Pane = pane.Number.String()
	}
	if len(process.Command) == 1 && process.Command[0] == "" && !process.Exec {
		return pane, nil
	}
	err := errPanicked
	defer func() {
		if err != nil {
			sc.server.terminals.close(id)
		}
	}()
	err = t.start(grant.Run, process, sc.onDisk)
	if err == nil {
		err = stillValid()
	}
	pane.Command = process.Command
	return pane, err
}

func (sc *script) newTerminal(grant shimapi.Grant, cols, rows int, settings *options.Store, popup bool) *terminal {
	id, historyLimit := grant.Surface, settings.Int("history-limit")
	t := &terminal{Terminal: sc.server.host.NewTerminal(id, cols, rows, historyLimit), run: grant.Run, empty: true, historyLimit: historyLimit}
	sc.server.terminals[id] = t
	sc.observe(t, id, popup)
	return t
}

func (s *Server) closePane(pane *workspace.Pane) {
	s.terminals.close(pane.ID)
	pane.Close()
}

// paneExited deals with a pane whose process has ended.
func (s *Server) paneExited(pane *workspace.Pane, exit shimapi.Exit) {
	event := workspace.Event{Hook: "pane-exited", Window: pane.Window, Pane: pane}
	remain := pane.Options.String("remain-on-exit")
	if exit.Notice == "" && (remain == "off" || remain == "failed" && exit.Status() == 0) {
		s.model.Notify(event)
		s.closePane(pane)
		return
	}
	t := s.terminals.of(pane)
	t.exit = exit
	t.died = time.Now()
	event.Hook = "pane-died"
	s.model.Notify(event)
	pane.MarkChanged()

	const hideCursor, newLastLine = "\x1b[?25l", "\x1b[r\x1b[m\x1b[10000H\n"
	banner := hideCursor
	if exit.Notice != "" {
		banner += noticeStart(t) + exit.Notice + "\x1b[m"
	} else if text := pane.Options.String("remain-on-exit-format"); text != "" {
		line := []rune(plainText(s.serverFormat(atPane(pane)).expand(text)))
		var cols int
		t.Inspect(func(s *screen.Screen) { cols, _ = s.Size() })
		banner += newLastLine + string(line[:min(len(line), cols)])
	}
	t.Print([]byte(banner))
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

// newWindow returns a window around pane. With no name, it takes that of the pane's command and follows it.
func (s *Server) newWindow(pane *workspace.Pane, name string, cols, rows int) *workspace.Window {
	w := s.model.NewWindow(pane, cmp.Or(name, s.startName(pane)), cols, rows, time.Now())
	if s.private != nil {
		w.ViewerID = firstPrivateWindow + s.servers.privateWindows
		s.servers.privateWindows++
	}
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
			if s.followsNames() {
				s.model.Notify(workspace.Event{Hook: "window-renamed", Window: w})
			}
		}
	}
	return w.Name
}
