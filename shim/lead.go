package shim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// RestartLead starts a process in the lead's dead pane, which like StartLead does not pass the gate.
// If that pane has closed, it asks the gate for a new one beside the first that is left. It returns the pane.
func (s *Server) RestartLead(id relay.SurfaceID, process shimapi.Process) (relay.SurfaceID, error) {
	err := s.ungated(relay.NoSurface, func(sc *script) error {
		panes := s.model.Panes()
		if len(panes) == 0 {
			return errGone
		}
		at := atPane(cmp.Or(s.model.Pane(id), panes[0]))
		process.Shell = at.session.Options.String("default-shell")
		process.IsLead = true
		process.Session = at.session.ID
		if at.pane.ID != id {
			var err error
			id, err = sc.openLeadBeside(at, process)
			return err
		}
		t := s.terminals.of(at.pane)
		if t.running() {
			return errors.New("the lead is running")
		}
		if err := t.start(t.run, process, sc.onDisk); err != nil {
			return err
		}
		at.pane.Command = process.Command
		at.pane.Dir = process.Dir
		return at.check()
	})
	return id, err
}

func (sc *script) openLeadBeside(at target, process shimapi.Process) (relay.SurfaceID, error) {
	params := relay.Split{Launch: relay.Launch{Command: process.Command, Dir: process.Dir}, Direction: relay.Left}
	request := relay.NewRequest("", sc.server.config.Workspace, at.pane.ID, params)
	grant, err := sc.server.ask(shimapi.Origin{Caller: relay.NoSurface}, request)
	if err != nil {
		return relay.NoSurface, err
	}
	return grant.Surface, sc.carryOut(grant, func() error {
		split := workspace.Split{Direction: relay.Left, Size: workspace.Half, Full: true}
		cols, rows := split.Measure(at.pane)
		pane, err := sc.openPane(grant, process, at.session.Options, cols, rows, at.check)
		if err == nil {
			split.Insert(pane, at.pane)
		}
		return err
	})
}

// noticeStart turns off the modes that a crash leaves on, so that the mouse selects again, and starts
// a line below all text. The notice is in reverse video.
func noticeStart(t *terminal) string {
	const modesOff = "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?2026l\x1b[=0u\x1b[>4m\x1b[?6l\x1b[?7h\x1b[r\x1b[m"
	text := inspect(t, func(s *screen.Screen) []byte { return s.Capture(screen.CaptureOptions{End: math.MaxInt}) })
	used := bytes.Count(bytes.TrimRight(text, " \n"), []byte{'\n'}) + 1
	return fmt.Sprintf("%s\x1b[%dH\r\n\r\n\x1b[7m", modesOff, used)
}
