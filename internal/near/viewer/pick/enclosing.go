package pick

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"tethermux/internal/near/viewer/tmux"
	"tethermux/internal/near/viewer/wezterm"
	"tethermux/internal/shared/procinfo"
)

// multiplexer is one that tethermux may find itself in. Its kind is also its program's name.
type multiplexer struct {
	kind     string
	variable string
	attach   func(context.Context) (Choice, error)
}

// kitty and WezTerm are last because they are terminals, and so are outside any of the others.
var multiplexers = []multiplexer{
	{"tmux", "TMUX", attachTmux},
	{"zellij", "ZELLIJ", attachZellij},
	{"herdr", "HERDR_PANE_ID", attachHerdr},
	{"kitty", "KITTY_WINDOW_ID", attachKitty},
	{"wezterm", "WEZTERM_PANE", attachWezTerm},
}

// innermost returns the nearest enclosing multiplexer that answers, or else why the nearest did not.
// Variables alone cannot tell: an inner one inherits the outer's, and so does a new terminal
// started from inside either.
func innermost(ctx context.Context, terminal *os.File) (Choice, error) {
	present := slices.DeleteFunc(slices.Clone(multiplexers), func(m multiplexer) bool { return os.Getenv(m.variable) == "" })
	if len(present) == 0 {
		return Choice{}, nil
	}
	pids, names := ancestors()
	distance := func(m multiplexer) uint {
		// Not found is -1, which is the farthest when unsigned.
		return uint(slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, m.kind) }))
	}
	slices.SortStableFunc(present, func(a, b multiplexer) int { return cmp.Compare(distance(a), distance(b)) })
	var first error
	for _, m := range present {
		choice, err := m.attach(ctx)
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		if backend, ok := choice.Backend.(*tmux.Viewer); ok {
			if server := backend.Server(); !sameFile(terminal, server.TTY) && !slices.Contains(pids, server.PID) {
				continue
			}
		}
		if backend, ok := choice.Backend.(*wezterm.Viewer); ok && backend.TTY() != "" && !sameFile(terminal, backend.TTY()) {
			continue
		}
		return choice, nil
	}
	return Choice{}, first
}

func ancestors() (pids []int, names []string) {
	for pid := os.Getppid(); pid > 0 && !slices.Contains(pids, pid); pid = procinfo.Parent(pid) {
		name, _ := procinfo.Describe(pid)
		pids = append(pids, pid)
		names = append(names, name)
	}
	return pids, names
}

func sameFile(file *os.File, path string) bool {
	a, errA := file.Stat()
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
