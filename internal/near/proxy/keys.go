package proxy

import (
	"context"

	"tethermux/internal/near/client"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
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
	p.workers.Go(func() { _ = p.refreshPanes(p.ctx) }) // without an answer, the list stays as it is
}

// prefixName names the key that starts a command.
func prefixName(key byte) string { return "Ctrl-" + string(rune(key|0x40)) }

// openShell opens a far login shell beside a pane, and goes to it.
func (p *Proxy) openShell(from *localPane) {
	beside := p.display.paneOf(from)
	p.workers.Go(func() {
		if err := p.shellBeside(beside); err != nil && p.ctx.Err() == nil {
			p.display.flashWarnings([]string{"no shell was opened: " + err.Error()})
		}
	})
}

func (p *Proxy) shellBeside(beside relay.SurfaceID) error {
	s := p.connector.session.Load()
	if s == nil {
		return wire.NoLink
	}
	stored, err := p.Folder.Load()
	if err != nil {
		return err
	}
	workspace := client.Workspace{
		Folder: p.Folder, Stored: stored, Settings: p.settings,
		Connect: func(context.Context) (client.Joined, error) {
			return client.Joined{Conn: s.conn, Leave: func() {}}, nil
		},
	}
	opened, err := workspace.Shell(p.ctx, beside)
	if err != nil {
		return err
	}
	s.awaitEntry(opened.Last, wire.AnswerTimeout)
	return p.goTo(opened.Pane)
}
