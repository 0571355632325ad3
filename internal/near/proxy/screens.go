package proxy

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
)

// How many lines of a last screen are shown on return.
const (
	leadLines = 60
	paneLines = 10
)

// lastScreens gathers the last screens of a workspace that has ended.
type lastScreens struct {
	mu      sync.Mutex
	screens []wire.LastScreen
	// unwanted is set once the user has killed the workspace.
	unwanted atomic.Bool
}

func (s *lastScreens) handle(_ *link, f wire.Frame) error {
	const worstEscape = len(`\u0000`)
	last, err := wire.ParseFar[wire.LastScreen](f, (worstEscape+1)*wire.MaxLastScreen)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.screens = append(s.screens[max(len(s.screens)+1-wire.MaxLastScreens, 0):], last)
	return nil
}

// save stores what has come, as text and under this machine's own patterns, whatever the host did.
// With onlyFailed, it leaves out the panes that did not exit with an error.
func (s *lastScreens) save(folder state.Folder, redactor *redact.Redactor, onlyFailed bool) error {
	s.mu.Lock()
	screens := s.screens
	s.screens = nil
	s.mu.Unlock()
	if onlyFailed {
		screens = slices.DeleteFunc(screens, func(last wire.LastScreen) bool { return last.Status == nil || *last.Status == 0 })
	}
	if len(screens) == 0 || s.unwanted.Load() {
		return nil
	}
	for i, last := range screens {
		lines := strings.Split(redactor.Screen(last.Text[max(len(last.Text)-wire.MaxLastScreen, 0):]), "\n")
		for i, line := range lines {
			lines[i] = strings.TrimRight(fault.Text(line), " ")
		}
		screens[i].Text = strings.Join(lines, "\n")
		screens[i].Name = fault.Short(redactor.Text(last.Name))
	}
	return folder.SaveScreens(screens)
}

func (p *Proxy) saveScreens(onlyFailed bool) {
	if err := p.lastScreens.save(p.Folder, p.redactor(), onlyFailed); err != nil {
		p.notifier.warn("the last screens were not kept: " + err.Error())
	}
}

// showScreens prints what the panes of the ended workspace last showed, the lead's last.
func (p *Proxy) showScreens() {
	screens, err := p.Folder.Screens()
	if err != nil {
		p.notifier.warn("the last screens cannot be read: " + err.Error())
	}
	if lead := slices.IndexFunc(screens, func(s wire.LastScreen) bool { return s.Lead }); lead >= 0 {
		screens = slices.Concat(screens[:lead], screens[lead+1:], screens[lead:lead+1])
	}
	for _, last := range screens {
		printScreen(p.Stderr, last)
	}
}

// printScreen marks each line, so that none can pass for tethermux's own or the shell's.
func printScreen(w io.Writer, last wire.LastScreen) {
	if last.Text == "" {
		return
	}
	label := strings.TrimSpace(last.Pane.String() + " " + last.Name)
	limit := paneLines
	if last.Lead {
		label = "the lead"
		limit = leadLines
	}
	if last.Status != nil {
		label += fmt.Sprintf(", which exited with status %d", *last.Status)
	}
	lines := strings.Split(last.Text, "\n")
	fmt.Fprintf(w, "tethermux: last screen of %s:\n  | %s\n", label, strings.Join(lines[max(len(lines)-limit, 0):], "\n  | "))
}
