package bridge

import (
	"time"

	"tethermux/internal/shared/wire"
)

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

// read takes what the terminal sends.
func (v *View) read(data []byte) {
	defer v.reportPanic()
	if !v.terminal.HasKeyboard() {
		v.forward(data)
		return
	}
	v.mu.Lock()
	v.keys.probing = !v.asked.IsZero()
	v.mu.Unlock()
	v.keys.scan(data, &v.deskKeys)
}

// forward sends input to the pane. Keys are dropped while no pane is watched; a pipe waits for one.
func (v *View) forward(data []byte) {
	v.prepareEcho(data)
	sent := v.send(data)
	if !sent {
		v.options.Dropped()
	}
}

func (v *View) send(data []byte) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for !v.released && (v.link == nil && !v.terminal.HasKeyboard() || v.link != nil && v.inFlight >= wire.InputWindow) {
		v.changed.Wait()
	}
	return v.sendLocked(data)
}

func (v *View) sendLocked(data []byte) bool {
	if v.link != nil {
		v.inFlight += len(data)
		v.link.Conn.Send(wire.Frame{Kind: wire.KindInput, Stream: v.stream, Payload: data})
		v.input.add(data, v.link)
		v.predictLocked(data)
	}
	return v.link != nil
}

func (v *View) command(key rune) bool { return v.options.Command(key) }

func (v *View) answered() {
	v.mu.Lock()
	v.asked = time.Time{}
	v.changed.Broadcast()
	v.mu.Unlock()
	if v.keys.traits.Name == "" {
		v.options.Traits(v.keys.traits)
	}
}

// named needs no later answer: the name is the last of the traits.
func (v *View) named() { v.options.Traits(v.keys.traits) }
