package bridge

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Link is the connection that a view runs on.
type Link struct {
	Conn *wire.Conn
	// Resumes is set if the daemon lists wire.FeatureResume.
	Resumes bool

	rtt       atomic.Int64
	lastTrips [2]atomic.Int64
	confirmed atomic.Pointer[time.Time]
	lost      atomic.Bool
}

// RTT is the shortest round trip seen so far.
func (l *Link) RTT() time.Duration { return time.Duration(l.rtt.Load()) }

// Measured notes one round trip.
func (l *Link) Measured(rtt time.Duration) {
	l.lastTrips[1].Store(l.lastTrips[0].Load())
	l.lastTrips[0].Store(int64(rtt))
	if known := l.RTT(); rtt > 0 && (known == 0 || rtt < known) {
		l.rtt.Store(int64(rtt))
	}
}

// Options say how a view behaves. The functions are called with no lock held, and must not wait for the view.
type Options struct {
	// Lead is set for the proxy's own terminal.
	Lead bool
	// Title, if set, is the terminal's while the pane has none. It must be fit to show.
	Title string
	// MayCopy decides a pane's write to the clipboard. It is called with the view's lock held.
	MayCopy func(pane relay.SurfaceID, text []byte) bool
	// Used, if set, is told of each key, paste and click in a pane.
	Used func(pane relay.SurfaceID)
	// NoTitles, Notified and Copied are the filter's. These two functions are called with the view's lock held.
	NoTitles bool
	Notified func(sequence string)
	Copied   func(text []byte)
	// Prefix is the control byte that starts a command. Command reports whether it knew the key after it.
	Prefix  byte
	Command func(key rune) bool
	// Pasted, if set, is offered each paste, and reports whether it took it.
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
	// keys and deskKeys belong to the terminal's reader.
	keys     keyboard
	deskKeys deskKeys

	mu      sync.Mutex
	changed sync.Cond
	filter  *filter.Filter
	// link is nil while no pane is watched.
	link   *Link
	stream uint32
	pane   relay.SurfaceID
	// marks says how much of each pane's history the terminal has.
	marks  map[relay.SurfaceID]screen.Mark
	window window
	// opening is written before a view's first output.
	opening  string
	inFlight int
	input    inputLog
	drawn    drawn
	bannered bool
	echo     *echo
	// released is set while the terminal is not the view's to use.
	released bool
	// asked is when the terminal was asked for its traits, until it has answered.
	asked time.Time
	// question is on screen, or nil. cancel stops the upload that is under way, or is nil.
	question *openQuestion
	cancel   func()

	queue     []byte
	unwritten int
	writing   bool
	broken    bool
}

// NewView returns a view that leaves the terminal alone until Acquire.
func NewView(terminal *Terminal, options Options) *View {
	v := &View{
		terminal: terminal, options: options, pane: relay.NoSurface, released: true,
		marks: map[relay.SurfaceID]screen.Mark{}, keys: keyboard{prefix: options.Prefix},
	}
	v.changed.L = &v.mu
	v.deskKeys.View = v
	v.input.terminal = rand.Uint64()
	v.filter = filter.New(filter.Options{
		Clipboard: options.MayCopy != nil, MayCopy: func(text []byte) bool { return options.MayCopy(v.pane, text) },
		NoTitles: options.NoTitles, Notified: options.Notified, Copied: options.Copied,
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
	v.terminal.Take(v.read, v.options.Lost)
}

// Request returns what to ask the host for, to view a pane. Watch must follow.
func (v *View) Request(link *Link, id relay.SurfaceID) wire.Open {
	v.mu.Lock()
	defer v.mu.Unlock()
	request := wire.Open{Surface: id, Size: v.terminal.Size(), Since: v.marks[id], Credit: minCredit(link.RTT()), Lead: v.options.Lead}
	request.Input = v.startInputLocked(link, id)
	return request
}

// Watch opens a stream with a request, and starts to show it. The host opens wire.FirstView by itself.
func (v *View) Watch(link *Link, stream uint32, request wire.Open) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if request.Surface != v.pane {
		v.leavePaneLocked()
	}
	if _, seen := v.marks[request.Surface]; !seen && v.opening == "" && v.options.Lead {
		// What the terminal shows is the user's, or another pane's last output: it goes to the scrollback.
		v.opening = "\r" + strings.Repeat("\n", max(request.Size.Rows-1, 0))
	}
	v.opening += screen.Clear
	v.marks[request.Surface] = request.Since
	v.link, v.stream = link, stream
	v.pane = request.Surface
	v.inFlight = 0
	v.window = newWindow(time.Now(), link.RTT())
	v.window.credit = request.Credit
	v.changed.Broadcast()
	if stream != wire.FirstView {
		link.Conn.Send(wire.Message(wire.KindOpen, stream, request))
	}
	v.resendLocked()
	if size := v.terminal.Size(); size != request.Size {
		link.Conn.Send(wire.Message(wire.KindResize, stream, size))
	}
}

// Unwatch ends the stream. The terminal keeps what it shows.
func (v *View) Unwatch() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.withdrawGuessesLocked()
	if v.link != nil {
		v.link.Conn.Send(wire.Frame{Kind: wire.KindShut, Stream: v.stream})
	}
	v.link = nil
	v.changed.Broadcast()
}

// Forget drops what is kept for a pane that has closed.
func (v *View) Forget(id relay.SurfaceID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.marks, id)
}

// Resized tells the host the terminal's size.
func (v *View) Resized() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.resizeEchoLocked()
	v.redrawLocked()
	if v.link != nil {
		v.link.Conn.Send(wire.Message(wire.KindResize, v.stream, v.terminal.Size()))
	}
}

// Handle takes a frame of the view.
func (v *View) Handle(f wire.Frame) error {
	defer v.reportPanic()
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.link == nil || f.Stream != v.stream {
		return nil
	}
	if f.Kind == wire.KindInputLost {
		go v.options.KeysLost(true)
		return nil
	}
	if f.Kind == wire.KindRestart {
		if v.opening == "" {
			v.opening = screen.Clear
		}
		return nil
	}
	n, data, err := f.Number()
	switch {
	case err != nil:
		return err
	case f.Kind == wire.KindCredit:
		v.inFlight -= int(min(n, uint64(v.inFlight)))
		v.changed.Broadcast()
		return nil
	}
	v.window.credit -= len(data)
	if v.window.credit < -v.overdraft() || v.unwritten > maxUnwritten {
		return fmt.Errorf("%w: more output came than was asked for", wire.ErrProtocol)
	}
	v.noteKernelEchoLocked(data)
	had := len(v.queue)
	if v.opening != "" {
		v.startEchoLocked()
		v.filter.Reset()
		undo := v.filter.Cleanup()
		if v.terminal.HasScreen() {
			v.queue = append(append(v.queue, undo...), v.opening...)
			v.queue = v.appendTitleLocked(v.queue)
		}
		v.drawn = drawn{active: v.options.Lead && v.terminal.HasScreen()}
		v.opening = ""
		v.bannered = false
	}
	v.marks[v.pane] = screen.Mark(n)
	v.queue = v.filter.Append(v.queue, data)
	err = v.holdLocked(had)
	v.writeQueueLocked(len(v.queue) - had)
	return err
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

func (v *View) overdraft() int {
	if v.options.Lead {
		return wire.Overdraft + wire.MaxChunk
	}
	return wire.MaxChunk
}
