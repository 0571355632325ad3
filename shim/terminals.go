package shim

import (
	"errors"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// terminal is the part of a pane that is not in the model: its screen and its run.
type terminal struct {
	shimapi.Terminal
	run relay.Run
	// starting is nil unless Start is under way, and is closed when that has been dealt with.
	starting chan struct{}
	// hold is that of the last script to start the pane or type into it, or nil.
	hold *hold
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
	observer     *observer
	// imposed is the size that clients on the host last gave it.
	imposed extents
}

func (t *terminal) dead() bool { return !t.died.IsZero() }

func (t *terminal) running() bool { return !t.dead() && !t.empty }

func (t *terminal) modes() screen.Modes { return inspect(t, (*screen.Screen).Modes) }

// inspect returns something of a terminal's screen.
func inspect[T any](t *terminal, read func(*screen.Screen) T) (result T) {
	t.Inspect(func(s *screen.Screen) { result = read(s) })
	return result
}

// start replaces the run, inside unlocked. If the new one cannot start, the old one goes on.
func (t *terminal) start(run relay.Run, process shimapi.Process, unlocked func(func())) (err error) {
	if t.starting != nil {
		return errors.New("another process is being started in the pane")
	}
	t.starting = make(chan struct{})
	defer func() {
		close(t.starting)
		t.starting = nil
	}()
	unlocked(func() { err = t.Start(run, process) })
	if err == nil {
		t.run = run
		t.exec = process.Exec
		t.empty = false
		t.died = time.Time{}
	}
	return err
}

// closePipe ends the command's input and stops taking its output. As in tmux, it is left to end by itself.
func (t *terminal) closePipe() {
	if t.pipe != nil && t.pipe.tap != nil {
		t.pipe.tap.Close()
	}
	t.pipe = nil
}

// terminalSet holds the terminal of each pane, and of each that is being opened.
type terminalSet map[relay.SurfaceID]*terminal

func (set terminalSet) of(p *workspace.Pane) *terminal { return set[p.ID] }

func (set terminalSet) running(p *workspace.Pane) bool { return set.of(p).running() }

func (set terminalSet) close(id relay.SurfaceID) {
	set[id].closePipe()
	set[id].Close()
	delete(set, id)
}

// deliver drops the text, as tmux does, if the pane is dead or its input is off.
func (set terminalSet) deliver(pane *workspace.Pane, text string) error {
	if pane.InputOff || !set.running(pane) {
		return nil
	}
	return set.of(pane).Type([]byte(text))
}

// lastActivity returns when a window's panes last printed, and last rang.
func (set terminalSet) lastActivity(w *workspace.Window) (output, bell time.Time) {
	output = w.Created
	for _, pane := range w.Panes {
		info := set.of(pane).Info()
		output = later(output, info.Activity)
		bell = later(bell, info.Bell)
	}
	return output, bell
}
