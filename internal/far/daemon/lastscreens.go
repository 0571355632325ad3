package daemon

import (
	"math"
	"slices"
	"strings"
	"sync"

	"tethermux/internal/far/journal"
	"tethermux/internal/far/login"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// lastHistory is how many lines above the screen are kept with it, for an error that has scrolled away.
	lastHistory = 100
)

// lastScreens keeps the screens of the panes that closed last. They are redacted as they are read,
// since a pane closes under the shim's lock.
type lastScreens struct {
	mu   sync.Mutex
	kept []wire.LastScreen // oldest first
}

// add drops the oldest screen if need be, but never the newest lead's.
func (s *lastScreens) add(last wire.LastScreen) {
	// Twice what is given out, so that redaction sees the start of a secret that the final cut divides.
	last.Text = strings.Clone(lastLines(strings.TrimRight(last.Text, " \n"), 2*wire.MaxLastScreen))
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.kept {
		s.kept[i].Lead = s.kept[i].Lead && !last.Lead
	}
	if len(s.kept) == wire.MaxLastScreens {
		oldest := slices.IndexFunc(s.kept, func(k wire.LastScreen) bool { return !k.Lead })
		s.kept = slices.Delete(s.kept, oldest, oldest+1)
	}
	s.kept = append(s.kept, last)
}

// get returns the screen of a pane that has closed, if it is still kept.
func (s *lastScreens) get(id relay.SurfaceID, redactor *redact.Redactor) (wire.LastScreen, bool) {
	for _, last := range s.snapshot() {
		if last.Pane == id {
			return redactScreen(last, redactor), true
		}
	}
	return wire.LastScreen{}, false
}

func (s *lastScreens) all(redactor *redact.Redactor) (screens []wire.LastScreen) {
	for _, last := range s.snapshot() {
		screens = append(screens, redactScreen(last, redactor))
	}
	return screens
}

func (s *lastScreens) snapshot() []wire.LastScreen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.kept)
}

func redactScreen(last wire.LastScreen, redactor *redact.Redactor) wire.LastScreen {
	last.Text = lastLines(redactor.Screen(last.Text), wire.MaxLastScreen)
	last.Name = redactor.Text(last.Name)
	return last
}

// lastLines returns the whole lines at the end of text that fit in limit bytes, or else the end of the last.
func lastLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	tail := text[len(text)-limit:]
	return tail[strings.IndexByte(tail, '\n')+1:]
}

// keptTerminal leaves its screen in the daemon's lastScreens as it closes.
type keptTerminal struct {
	*pane.Terminal
	id     relay.SurfaceID
	daemon *Daemon
}

// Close implements shimapi.Terminal.
func (t keptTerminal) Close() {
	defer t.Terminal.Close()
	defer t.daemon.log.recoverFrom("lost the last screen of pane " + t.id.String())
	var described wire.Pane
	t.Describe(&described)
	clip(&described.Name)
	last := wire.LastScreen{Pane: t.id, Name: described.Name, Lead: t.id == t.daemon.lead.get().pane}
	if described.Dead {
		last.Status = &described.Status
	}
	t.Inspect(func(s *screen.Screen) {
		last.Text = string(s.Capture(screen.CaptureOptions{Start: -lastHistory, End: math.MaxInt, Join: true}))
	})
	t.daemon.lastScreens.add(last)
}

// saveScreens leaves the screens beside the journal, if there is one to collect.
func (d *Daemon) saveScreens(screens []wire.LastScreen) {
	for _, path := range places.FilesIn(login.StateDirs(), places.Key(d.name)+"-"+d.id, places.JournalSuffix) {
		_ = journal.WriteScreens(strings.TrimSuffix(path, places.JournalSuffix)+places.ScreensSuffix, screens) // the record stands without them
	}
}
