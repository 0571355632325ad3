package proxy

import (
	"tethermux/internal/shared/wire"
)

// keyHandler carries out a key that followed the prefix. It runs on the reader of the terminal that the key was typed in.
type keyHandler func(from *localPane)

// keyHandlers has the keys that may follow the prefix. Any other goes to the pane, with the prefix.
func (p *Proxy) keyHandlers() map[rune]keyHandler {
	keys := map[rune]keyHandler{
		'c': p.openShell,
		'v': p.sendClipboard,
		'd': func(*localPane) { p.detach("the detach key") },
		'w': func(from *localPane) { p.display.goToWanted(from) },
	}
	if p.Viewer.Plain {
		keys['l'] = p.listPanes
		keys['n'] = func(*localPane) { p.display.showNext(1) }
		keys['p'] = func(*localPane) { p.display.showNext(-1) }
		for i := range 10 {
			keys['0'+rune(i)] = func(*localPane) { p.display.showNumber(i) }
		}
	}
	return keys
}

func (p *Proxy) listPanes(*localPane) {
	p.display.list()
	p.workers.Go(func() { _ = p.refreshPanes(wire.DeadAfter) }) // without an answer, the list stays as it is
}

// prefixName names the key that starts a command.
func prefixName(key byte) string { return "Ctrl-" + string(rune(key|0x40)) }
