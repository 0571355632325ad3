package shim

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"time"

	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

const (
	// maxHeld bounds what an observer keeps: a new pane's output for control clients, and keys for synchronized panes.
	maxHeld = 4 << 20
	// eventPause spaces the events of a pane that prints or retitles itself without end.
	eventPause = 50 * time.Millisecond
)

// paneEvents are what happened in a pane that the interpreter has yet to act on.
type paneEvents struct {
	screen.Events
	output bool
	typed  string
	// entered and left say that the user turned to the pane or away, and dismissed that they pressed Escape or Ctrl-c in a popup.
	entered, left, dismissed bool
}

// observer hears of a pane's output and keys. It is called under the terminal's lock, so it never takes the model's.
type observer struct {
	server *Server
	id     relay.SurfaceID
	popup  bool

	mu      sync.Mutex
	streams []*controlStream
	// held is the output of a pane so new that control clients have not been told of it.
	holding bool
	held    []byte
	pending paneEvents
	// reporting is set while report is running or due.
	reporting bool
}

// Output implements shimapi.Observer.
func (o *observer) Output(data []byte, events screen.Events) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.holding {
		for _, stream := range o.streams {
			stream.write(data)
		}
	} else if len(o.held) < maxHeld {
		o.held = append(o.held, data...)
	}
	wanted := o.server.interests.get()
	if wanted == 0 || o.popup {
		return
	}
	p := &o.pending
	p.output = p.output || wanted&inActivity != 0
	p.Bell = p.Bell || events.Bell && wanted&inBells != 0
	p.Title = p.Title || events.Title && wanted&inTitles != 0
	if wanted&inNames != 0 {
		p.Name = cmp.Or(events.Name, p.Name)
	}
	if wanted&inClipboard != 0 {
		p.Copied = cmp.Or(events.Copied, p.Copied)
	}
	o.reportLocked()
}

// Pressed implements shimapi.Observer.
func (o *observer) Pressed(keys []byte, typing bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if typing && o.server.interests.get()&inKeys != 0 && len(o.pending.typed) < maxHeld {
		o.pending.typed += string(keys)
	}
	switch {
	case o.popup:
		o.pending.dismissed = o.pending.dismissed || string(keys) == "\x1b" || string(keys) == "\x03"
	case o.server.interests.get()&inFocus == 0:
	case bytes.HasSuffix(keys, []byte(focusOut)):
		o.pending.entered = false
		o.pending.left = true
	case typing, bytes.Contains(keys, []byte(focusIn)):
		o.pending.entered = true
		o.pending.left = false
	}
	o.reportLocked()
}

func (o *observer) reportLocked() {
	if !o.reporting && o.pending != (paneEvents{}) {
		o.reporting = true
		go o.report()
	}
}

func (o *observer) report() {
	events := o.take()
	if events == (paneEvents{}) || o.server.ctx.Err() != nil {
		return
	}
	_ = o.server.ungated(o.id, func(sc *script) error { // nobody is there to be told
		sc.paneActed(o.id, events)
		return nil
	})
	time.AfterFunc(eventPause, o.report)
}

func (o *observer) take() paneEvents {
	o.mu.Lock()
	defer o.mu.Unlock()
	events := o.pending
	o.pending = paneEvents{}
	o.reporting = events != paneEvents{}
	return events
}

func (o *observer) setStream(stream *controlStream, on bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if has := slices.Contains(o.streams, stream); on && !has {
		o.streams = append(o.streams, stream)
	} else if has && !on {
		o.streams = except(o.streams, stream)
	}
}

func (o *observer) stopHolding() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, stream := range o.streams {
		stream.write(o.held)
	}
	o.holding = false
	o.held = nil
}

// observe has the interpreter hear of a terminal that is yet to start.
func (sc *script) observe(t *terminal, id relay.SurfaceID, popup bool) {
	s := sc.server
	t.observer = &observer{server: s, id: id, popup: popup}
	if !popup && (sc.control != nil || s.clients.hasControl()) {
		t.observer.holding = true
		s.holding = append(s.holding, t.observer)
	}
	t.Observe(t.observer)
}

// releaseOutput lets the script's own control client have what was deferred, and all of them the first output of the panes that they now know of.
func (sc *script) releaseOutput() {
	s := sc.server
	if sc.control != nil {
		sc.control.queue.release()
	}
	if !sc.hasTurn {
		return
	}
	s.holding = slices.DeleteFunc(s.holding, func(o *observer) bool {
		opening := s.terminals[o.id] != nil && s.model.Pane(o.id) == nil
		if !opening {
			o.stopHolding()
		}
		return !opening
	})
}
