package bridge

import "time"

const (
	// traitsQuery asks for the colours, the kitty key protocol and the name. Nearly every terminal answers its last part.
	traitsQuery   = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b]12;?\x1b\\\x1b[?u\x1b[>0q\x1b[c"
	traitsTimeout = 200 * time.Millisecond
)

// Probe asks the terminal for its traits, which go to Options.Traits when they come.
func (v *View) Probe() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.terminal.HasKeyboard() && v.terminal.HasScreen() {
		v.asked = time.Now()
		v.writeOwnLocked(traitsQuery)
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
	r.keys.probing = !v.asked.IsZero()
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
	case v.couldBeReadLocked():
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
func (r *reader) noteAct(found act) {
	r.view.mu.Lock()
	pane := r.view.pane
	if found == keyAct && r.view.question != nil && r.view.question.KeyDeclines {
		r.view.answerLocked(No)
	}
	r.view.mu.Unlock()
	if r.view.options.Used != nil {
		r.view.options.Used(pane)
	}
}

func (r *reader) answered() {
	v := r.view
	v.mu.Lock()
	v.asked = time.Time{}
	v.changed.Broadcast()
	v.mu.Unlock()
	if r.keys.traits.Name == "" {
		v.options.Traits(r.keys.traits)
	}
}

// named needs no later answer: the name is the last of the traits.
func (r *reader) named() { r.view.options.Traits(r.keys.traits) }
