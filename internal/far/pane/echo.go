package pane

import (
	"slices"

	"golang.org/x/sys/unix"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/vt"
)

// kernelEchoes reports whether the terminal itself shows the keys that it is given now.
func (p *ptyPair) kernelEchoes() (echoes bool) {
	_ = p.raw.Control(func(fd uintptr) { // fails only once the run has ended
		modes, err := unix.IoctlGetTermios(int(fd), getTermios)
		echoes = err != nil || modes.Lflag&unix.ECHO != 0
	})
	return echoes
}

// markEchoLocked returns output as the views are sent it. It starts with vt.KernelEcho if it may hold the kernel's echo of a key.
func (t *Terminal) markEchoLocked(output []byte) []byte {
	if !t.kernelEchoDue || len(output) >= link.MaxChunk {
		return output
	}
	t.kernelEchoDue = false
	return slices.Concat([]byte{vt.KernelEcho}, output)
}
