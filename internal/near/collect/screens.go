package collect

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// How many lines of a last screen are shown on return.
const (
	leadLines = 60
	paneLines = 10
)

// SaveScreens stores what has come, as text and under the folder's patterns, whatever the host did.
// With onlyFailed, it leaves out the panes that did not exit with an error.
func SaveScreens(folder state.Folder, screens []wire.LastScreen, onlyFailed bool) error {
	screens = screens[max(len(screens)-wire.MaxLastScreens, 0):]
	if onlyFailed {
		screens = slices.DeleteFunc(screens, func(last wire.LastScreen) bool { return last.Status == nil || *last.Status == 0 })
	}
	if len(screens) == 0 {
		return nil
	}
	for i, last := range screens {
		lines := strings.Split(folder.Redactor.Screen(last.Text[max(len(last.Text)-wire.MaxLastScreen, 0):]), "\n")
		for i, line := range lines {
			lines[i] = strings.TrimRight(fault.Text(line), " ")
		}
		screens[i].Text = strings.Join(lines, "\n")
		screens[i].Name = fault.Short(folder.Redactor.Text(last.Name))
	}
	if err := folder.SaveScreens(screens); err != nil {
		return fmt.Errorf("the last screens were not kept: %w", err)
	}
	return nil
}

// ShowScreens prints what the panes of the ended workspace last showed, the lead's last.
func ShowScreens(w io.Writer, folder state.Folder) error {
	screens, err := folder.Screens()
	if err != nil {
		return fmt.Errorf("the last screens cannot be read: %w", err)
	}
	if lead := slices.IndexFunc(screens, func(s wire.LastScreen) bool { return s.Lead }); lead >= 0 {
		screens = slices.Concat(screens[:lead], screens[lead+1:], screens[lead:lead+1])
	}
	for _, last := range screens {
		printScreen(w, last)
	}
	return nil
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
