package agents

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/screen"
)

const (
	// Below this size an agent may leave out its input box or its dialog without a sign.
	smallCols, smallRows = 50, 16
	// A pane is enlarged to this size to be read, and up to mostRows for a dialog that says it needs them.
	largeCols, largeRows = 500, 150
	mostRows             = 3000
)

// reading is what an agent's screen has shown.
type reading struct {
	// state is that of an agent that does not report, and finished is set if it went from working to idle.
	state    agentstate.State
	finished bool
	// dialog was read at dialogAt, and first seen at dialogSince.
	dialog                agent.Dialog
	hasDialog             bool
	dialogAt, dialogSince time.Time
	// boxSince is when the input box was first seen.
	boxSince          time.Time
	isBusy, knowsBusy bool

	// size is the pane's own, which it got at resizedAt.
	size      [2]int
	resizedAt time.Time
	// rows is what a small pane last showed, and probed what it showed when it was last enlarged.
	rows   string
	probed probe
	// lookAgain is set if the screen could not be trusted yet.
	lookAgain bool
}

type probe struct {
	news uint64
	rows string
}

// Capture returns a screen in the form that package agent reads.
func Capture(s *screen.Screen) agent.Screen {
	rows := func(styled bool) []string {
		text := s.Capture(screen.CaptureOptions{End: math.MaxInt, Escapes: styled})
		return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
	shown := agent.Screen{Rows: rows(false), Styled: rows(true), Title: s.Title()}
	shown.Cols, _ = s.Size()
	shown.CursorX, shown.CursorY = s.Cursor()
	return shown
}

// shown returns the screen, once the program has finished the frame that it is drawing.
func (v *visit) shown() (shown agent.Screen) {
	v.await(agent.Reaction, func() (whole bool) {
		v.terminal.Inspect(func(s *screen.Screen) {
			whole = !s.Modes().Synchronized
			shown = Capture(s)
		})
		return whole
	})
	return shown
}

func isSmall(s agent.Screen) bool { return s.Cols < smallCols || len(s.Rows) < smallRows }

// enlarge gives the pane more room until the visit ends. It returns the screen once that has been drawn anew and is good enough, or after limit.
func (v *visit) enlarge(rows int, limit time.Duration, isEnough func(agent.Screen) bool) agent.Screen {
	restore := v.terminal.Enlarge(largeCols, min(rows, mostRows))
	if v.restore == nil {
		v.restore = restore
	}
	first := v.shown()
	last := first
	v.await(limit, func() bool {
		before := last
		last = v.shown()
		return !slices.Equal(last.Rows, first.Rows) && slices.Equal(last.Rows, before.Rows) && isEnough(last)
	})
	return last
}

func (v *visit) shrink() {
	if v.restore == nil {
		return
	}
	v.restore()
	v.restore = nil
	v.set.mu.Lock()
	defer v.set.mu.Unlock()
	v.sight.resizedAt = time.Now()
}

// enlargeForDialog makes room for all of a dialog. It gives up soon on a screen that has none.
func (v *visit) enlargeForDialog(profile *agent.Profile, limit time.Duration) agent.Screen {
	isDrawn := func(s agent.Screen) bool {
		d, found := profile.Dialog(s)
		isWide := slices.ContainsFunc(s.Rows, func(row string) bool { return utf8.RuneCountInString(row) > largeCols*3/4 })
		return d.Whole && (!d.Wrapped || isWide) || d.Hidden > 0 && len(s.Rows[len(s.Rows)-1]) > 0 || !found && profile.ShowsBox(s)
	}
	s := v.enlarge(largeRows, limit, isDrawn)
	if d, _ := profile.Dialog(s); d.Hidden > 0 && len(s.Rows) < mostRows {
		s = v.enlarge(len(s.Rows)+d.Hidden+smallRows, limit, isDrawn)
	}
	return s
}

// readScreen reads a known agent's screen, and enlarges the pane if that may show what it now hides.
func (v *visit) readScreen(known program, now sight, thorough bool) reading {
	profile, r := now.profile, now.reading
	r.lookAgain = false
	s := v.shown()
	if size := [2]int{s.Cols, len(s.Rows)}; v.restore == nil && size != r.size {
		if r.size != [2]int{} {
			r.resizedAt = time.Now()
		}
		r.size = size
	}
	// Until the program has drawn for a new size, the screen has cut rows that would read as another dialog.
	if v.restore == nil && time.Since(r.resizedAt) < agent.Reaction {
		r.lookAgain = true
		return r
	}

	d, found := profile.Dialog(s)
	hasBox := profile.ShowsBox(s)
	reports := known.report.State != ""
	isClear := d.Whole && (!d.Wrapped || d.Same(r.dialog))
	mayHide := isSmall(s) && !hasBox && (known.report.State == agentstate.Blocked || !reports && profile.State != nil && profile.State(s) == "")
	// Only a real agent is resized, and not a program that happens to set a title like one.
	if !isClear && (found || mayHide) && v.restore == nil && (now.ownerIs != nil || reports) {
		current := probe{news: known.news}
		if !reports {
			current.rows = strings.Join(s.Rows, "\n")
		}
		isStill := current.rows == r.rows
		r.rows = current.rows
		if !thorough && (current == r.probed || !isStill) {
			r.lookAgain = !isStill
			r.takeState(profile, s)
			return r
		}
		r.probed = current
		limit := agent.Redraw
		if thorough {
			limit = agent.Patience
		}
		s = v.enlargeForDialog(profile, limit)
		d, found = profile.Dialog(s)
		hasBox = profile.ShowsBox(s)
	}
	r.takeDialog(d, found, now.at)
	r.takeState(profile, s)
	if hasBox && r.boxSince.IsZero() {
		r.boxSince = now.at
	}
	if profile == &agent.Claude {
		r.isBusy, r.knowsBusy = agent.ClaudeIsBusy(s)
	}
	return r
}

func (r *reading) takeDialog(d agent.Dialog, found bool, at time.Time) {
	if len(d.Input) > agentstate.MaxInput {
		d = agent.Dialog{} // nobody could be shown all that a yes would allow
	}
	switch {
	case !d.Same(r.dialog):
		r.dialogSince = at
	case d.Wrapped:
		d.Input = r.dialog.Input
		for i := range min(len(d.Options), len(r.dialog.Options)) {
			if whole := r.dialog.Options[i].Label; d.Kind == agentstate.Question && strings.HasPrefix(whole, d.Options[i].Label) {
				d.Options[i].Label = whole
			}
		}
	}
	r.dialog = d
	r.hasDialog = found
	r.dialogAt = at
}

func (r *reading) takeState(profile *agent.Profile, s agent.Screen) {
	var state agentstate.State
	if profile.State != nil {
		state = profile.State(s)
	}
	// Claude Code's title is the same at rest, at a dialog and as it starts.
	isClaude := profile == &agent.Claude
	switch {
	case r.dialog.Whole && state != agentstate.Working:
		state = agentstate.Blocked
	case isClaude && r.state != agentstate.Working && r.state != agentstate.Idle && state != agentstate.Working:
		state = ""
	case state == "" && profile.State != nil:
		return
	}
	if state != r.state {
		r.finished = r.state == agentstate.Working && state == agentstate.Idle && !isClaude
		r.state = state
	}
}
