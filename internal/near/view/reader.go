package view

import (
	"fmt"
	"time"

	"tethermux/internal/shared/keys"
	"tethermux/internal/shared/screen"
)

const (
	// traitsQuery asks for the colours, the kitty key protocol and the name. Nearly every terminal answers its last part.
	traitsQuery   = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b]12;?\x1b\\\x1b[?u\x1b[>0q\x1b[c"
	traitsTimeout = 200 * time.Millisecond
	// With schemeReports on, a terminal tells when its theme changes. The daemon passes that on to programs, once it has the new colours.
	schemeReportsOn  = "\x1b[?2031h"
	schemeReportsOff = "\x1b[?2031l"
)

// Probe asks the terminal for its traits, which go to Options.Traits when they come.
func (v *View) Probe() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.terminal.HasKeyboard() && v.terminal.HasScreen() {
		v.asked = time.Now()
		var palette string
		for slot := range len(screen.Traits{}.Palette) {
			palette += fmt.Sprintf("\x1b]4;%d;?\x1b\\", slot)
		}
		v.writeOwnLocked(palette + traitsQuery)
	}
}

// reader takes a terminal's input for its view. It picks out commands, pastes, and the keys that answer
// a question or cancel an upload. It belongs to the goroutine that reads the terminal.
type reader struct {
	view *View
	keys keyboard
	// paste is the paste so far, with its start mark, or nil.
	paste []byte
	// strip is set during a paste that is marked only because a question is open.
	strip bool
}

func (r *reader) read(data []byte) {
	v := r.view
	defer v.reportPanic()
	if !v.terminal.HasKeyboard() {
		r.send(data)
		return
	}
	v.mu.Lock()
	r.keys.Probing = !v.asked.IsZero()
	v.mu.Unlock()
	r.keys.scan(data, r)
}

// send gives input to the pane. Keys are dropped while no pane is watched; a pipe waits for one.
func (r *reader) send(data []byte) {
	v := r.view
	r.prepareEcho(data)
	v.mu.Lock()
	keys := v.stream.keys
	v.mu.Unlock()
	if keys != nil {
		keys.AwaitRoom()
	}
	sent := func() bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		for !v.released && !v.stream.isOpen() && !v.terminal.HasKeyboard() {
			v.changed.Wait()
		}
		return v.sendLocked(data)
	}()
	if !sent {
		v.options.Dropped()
	}
}

// prepareEcho has the pane painted again if the predictor needs that. The reader waits, so that no key is dropped meanwhile.
func (r *reader) prepareEcho(input []byte) {
	v := r.view
	if v.options.Repaint == nil {
		return
	}
	v.mu.Lock()
	// A painting would erase a question or a banner.
	needed := v.question == nil && !v.bannered && v.echo.needsPainting(input, v.stream.load().RecentRTT)
	if needed {
		v.echo.awaitPainting()
	}
	coming := v.opening != ""
	v.mu.Unlock()
	if needed && !coming {
		v.options.Repaint()
	}
}

func (r *reader) command(key rune) bool {
	v := r.view
	v.mu.Lock()
	cancel := v.cancel
	answered := v.question != nil && (key == 'q' || key == 'y' && r.keys.typed)
	switch {
	case !answered:
	case key == 'q':
		v.answerLocked(No)
	case v.out.unwritten == 0 && time.Since(v.question.asked) >= ReadingTime: // The user has had all of it, and time to read it.
		v.answerLocked(Yes)
	}
	v.mu.Unlock()
	switch {
	case answered:
	case key == 'q' && cancel != nil:
		cancel()
	default:
		return v.options.Command(key)
	}
	return true
}

// noteAct follows a key, a paste or a click. A key may end a question.
func (r *reader) noteAct(found keys.Act) {
	r.view.mu.Lock()
	pane := r.view.pane
	if found == keys.Key && r.view.question != nil && r.view.question.KeyDeclines {
		r.view.answerLocked(No)
	}
	r.view.mu.Unlock()
	r.view.options.Used(pane)
}

func (r *reader) answered() {
	v := r.view
	v.mu.Lock()
	v.asked = time.Time{}
	v.changed.Broadcast()
	v.mu.Unlock()
	if r.keys.traits.Name == "" {
		r.named()
	}
}

// named needs no later answer: the name is the last of the traits.
func (r *reader) named() {
	v := r.view
	traits := r.keys.traits
	traits.CellWidth, traits.CellHeight = v.terminal.cellSize()
	v.mu.Lock()
	v.traits = &traits
	v.mu.Unlock()
	v.options.Traits(traits)
}

// schemeChanged asks for the new colours, unless it is an answer to that: some terminals report with each query.
func (r *reader) schemeChanged() {
	if !r.keys.Probing {
		r.view.Probe()
		r.keys.Probing = true
	}
}
