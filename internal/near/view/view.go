package view

import (
	"strings"
	"sync"
	"time"

	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

// Options say how a view behaves. The functions are called with no lock held, and must not wait for the view.
type Options struct {
	// Lead is set for the proxy's own terminal.
	Lead bool
	// Title, if set, is the terminal's while the pane has none. It must be fit to show.
	Title string
	// MayCopy decides a pane's write to the clipboard. It is called with the view's lock held.
	MayCopy func(pane relay.SurfaceID, text []byte) bool
	// MayNotify and Reported are the filter's for a pane. They are called with the view's lock held.
	MayNotify func(pane relay.SurfaceID) bool
	Reported  func(pane relay.SurfaceID)
	// Used is told of each key, paste and click in a pane.
	Used func(pane relay.SurfaceID)
	// NoTitles, Notified and Copied are the filter's. These two functions are called with the view's lock held.
	NoTitles bool
	Notified func(sequence string)
	Copied   func(text []byte)
	// Prefix is the control byte that starts a command. Command reports whether it knew the key after it.
	Prefix  byte
	Command func(key rune) bool
	// Pasted is offered each paste, and reports whether it took it.
	Pasted func(Paste) bool
	// Repaint, if set, turns predicted echo on. It watches the pane anew before it returns.
	Repaint func()
	// Dropped is called for keys pressed while there is no link, and Lost when the terminal has gone.
	Dropped, Lost func()
	Traits        func(screen.Traits)
	// KeysLost is called for keys that were sent before a link was lost, and did not arrive or may not have.
	KeysLost func(certain bool)
	// Panicked is given what a panic in the view's input or output was raised with. It runs on the panic's stack.
	Panicked func(value any)
}

// View shows one pane at a time on a terminal. Only Release waits for the terminal.
type View struct {
	terminal *Terminal
	options  Options
	reader   reader

	// mu guards the rest.
	mu      sync.Mutex
	changed sync.Cond
	stream  stream
	filter  *filter.Filter
	echo    echo
	out     writer
	pane    relay.SurfaceID
	// reached says where each pane's last output left the terminal.
	reached map[relay.SurfaceID]screen.Place
	// opening is written before a view's first output.
	opening  string
	bannered bool
	// painting is set from asking for a painting, or the start of one, until its end. flash may be nil.
	painting bool
	flash    *Flash
	// released is set while the terminal is not the view's to use.
	released bool
	// asked is when the terminal was asked for its traits, until it has answered.
	asked time.Time
	// traits are the last that were passed on, or nil. reported is set once the terminal has been told of a state.
	traits   *screen.Traits
	reported bool
	hint     hint
	// question is on screen, or nil. cancel stops the upload that is under way, or is nil.
	question *openQuestion
	cancel   func()
	// places wait to be filled, the oldest first.
	places []*Place
}

// New returns a view that leaves the terminal alone until Acquire.
func New(terminal *Terminal, options Options) *View {
	v := &View{terminal: terminal, options: options, pane: relay.NoSurface, released: true, reached: map[relay.SurfaceID]screen.Place{}}
	v.changed.L = &v.mu
	v.reader = reader{view: v, keys: keyboard{prefix: options.Prefix}}
	v.out = writer{to: terminal.out, changed: &v.changed, wrote: v.stream.grant, lost: options.Lost, reportPanic: v.reportPanic}
	v.echo = echo{terminal: terminal, out: &v.out, lock: &v.mu, reportPanic: v.reportPanic}
	v.filter = filter.New(filter.Options{
		Clipboard: true, NoTitles: options.NoTitles, NoSchemeReports: true, Notified: options.Notified, Copied: options.Copied,
		MayCopy:   func(text []byte) bool { return options.MayCopy(v.pane, text) },
		MayNotify: func() bool { return options.MayNotify(v.pane) },
		Reported:  func() { options.Reported(v.pane) },
	})
	return v
}

// Terminal returns the view's terminal.
func (v *View) Terminal() *Terminal { return v.terminal }

// Acquire takes the terminal over.
func (v *View) Acquire() {
	v.mu.Lock()
	v.released = false
	v.mu.Unlock()
	v.terminal.Take(v.reader.read, v.options.Lost)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.terminal.HasKeyboard() {
		v.writeOwnLocked(schemeReportsOn)
	}
}

// startLocked prepares the terminal for a new stream, which begins with a painting.
func (v *View) startLocked(pane relay.SurfaceID, rows int) {
	if pane != v.pane {
		v.answerLocked(Unanswered)
	}
	if _, seen := v.reached[pane]; !seen && v.opening == "" && v.options.Lead {
		// What the terminal shows is the user's, or another pane's last output: it goes to the scrollback.
		v.opening = "\r" + strings.Repeat("\n", max(rows-1, 0))
	}
	v.opening += screen.Clear
	v.painting = true
	v.pane = pane
	v.changed.Broadcast()
}

// Unwatch ends the stream. The terminal keeps what it shows.
func (v *View) Unwatch() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.echo.withdraw()
	v.stream.close()
	v.changed.Broadcast()
}

// Forget drops what is kept for a pane that has closed.
func (v *View) Forget(id relay.SurfaceID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.reached, id)
}

// Resized tells the host the terminal's size.
func (v *View) Resized() {
	width, height := v.terminal.cellSize()
	v.mu.Lock()
	defer v.mu.Unlock()
	if t := v.traits; t != nil && (t.CellWidth != width || t.CellHeight != height) { // The font has changed.
		t.CellWidth, t.CellHeight = width, height
		go v.options.Traits(*t)
	}
	size := v.terminal.Size()
	v.echo.resized(size)
	if v.question != nil {
		fits := v.drawLocked(v.question)
		if !fits { // It could not be read, so it must not be answered.
			v.answerLocked(Unanswered)
		}
	}
	v.stream.resize(size)
}

// showLocked passes the pane's output through the filter to the terminal, which then has the history up to reached.
func (v *View) showLocked(output []byte, reached screen.Place) error {
	v.echo.noteKernelEcho(output)
	if erase := v.hint.yield(); erase != "" {
		v.writeOwnLocked(erase)
	}
	had := len(v.out.queue)
	if v.opening != "" {
		v.echo.beginPainting()
		v.filter.Reset()
		undo := v.filter.Cleanup()
		if v.terminal.HasScreen() {
			v.out.queue = append(append(v.out.queue, undo...), v.opening...)
			v.out.queue = v.appendTitleLocked(v.out.queue)
		}
		v.out.drawn = drawn{active: v.options.Lead && v.terminal.HasScreen()}
		v.opening = ""
		v.bannered = false
	}
	v.reached[v.pane] = reached
	v.out.queue = v.filter.Append(v.out.queue, output)
	held := v.holdLocked(had)
	v.writeQueueLocked(len(v.out.queue) - had)
	if held+v.out.unwritten > maxUnwritten {
		return errOverdrawn
	}
	return nil
}

// sendLocked gives the pane input, and reports false if none is watched.
func (v *View) sendLocked(input []byte) bool {
	if !v.stream.isOpen() {
		return false
	}
	v.stream.send(input)
	load := v.stream.load()
	v.echo.typed(input, max(load.RecentRTT, load.RTT))
	return true
}

// appendTitleLocked saves the terminal's title through the filter, whose Cleanup puts it back.
func (v *View) appendTitleLocked(dst []byte) []byte {
	if v.options.Title == "" {
		return dst
	}
	return v.filter.Append(dst, []byte("\x1b[22;0t\x1b]2;"+v.options.Title+"\a"))
}

func (v *View) reportPanic() {
	if value := recover(); value != nil {
		v.options.Panicked(value)
	}
}
