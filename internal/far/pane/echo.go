package pane

import (
	"slices"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/termio"
	"tethermux/internal/shared/vt"
)

// kernelMayEcho reports whether a kernel may be what shows the keys that the terminal is given now.
func (p *ptyPair) kernelMayEcho(shown screen.Modes) (may bool) {
	_ = p.raw.Control(func(fd uintptr) { // fails only once the run has ended
		modes, err := termio.Modes(int(fd))
		// A program such as ssh or tmux turns output processing off, and passes on what another terminal echoes. A line editor
		// there shows itself by asking for bracketed paste, but tmux, on its alternate screen, asks for that all the time.
		may = err != nil || modes.Lflag&unix.ECHO != 0 || modes.Oflag&unix.OPOST == 0 && (!shown.BracketedPaste || shown.AltScreen)
	})
	return may
}

// markEchoLocked returns output as the views are sent it. It starts with vt.KernelEcho if it may hold the kernel's echo of a key.
func (t *Terminal) markEchoLocked(output []byte) []byte {
	if !t.kernelEchoDue || len(output) >= link.MaxChunk {
		return output
	}
	t.kernelEchoDue = false
	return slices.Concat([]byte{vt.KernelEcho}, output)
}
