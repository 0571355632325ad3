package proxy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tethermux/internal/shared/keys"
	"tethermux/internal/shared/link"

	"tethermux/internal/near/cells"
	"tethermux/internal/near/client"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// keyHandler carries out a key that followed the prefix. It runs on the reader of the terminal that the key was typed in.
type keyHandler func(from *localPane)

// keyHandlers has the keys that may follow the prefix. Any other goes to the pane, with the prefix.
func (p *Proxy) keyHandlers() map[rune]keyHandler {
	handlers := map[rune]keyHandler{
		'c': p.openShell,
		'v': p.sendClipboard,
		'd': func(*localPane) { p.detach("the detach key") },
		'w': func(from *localPane) { p.display.attention.goToWanted(from) },
	}
	handlers['?'] = func(from *localPane) { listKeys(p.display, from) }
	if p.Viewer.Plain || p.Viewer.Backend != nil {
		handlers['n'] = func(from *localPane) { p.display.attention.showNext(from, 1) }
		handlers['p'] = func(from *localPane) { p.display.attention.showNext(from, -1) }
	}
	if p.Viewer.Plain {
		handlers['l'] = p.listPanes
		for i := range 10 {
			handlers['0'+rune(i)] = func(*localPane) { p.display.plain.showNumber(i) }
		}
	}
	return handlers
}

// listKeys covers the top of a local pane with the keys that work there.
func listKeys(d *display, from *localPane) {
	const duration = 8 * time.Second
	prefix := keys.Name(d.prefix)
	items := []string{"d detach", "w go to who waits", "c open a shell", "v send the clipboard's image", "y, q answer a question"}
	if d.keys['n'] != nil {
		items = slices.Insert(items, 1, "n, p next or previous pane")
	}
	if d.keys['l'] != nil {
		items = slices.Insert(items, 2, "l list the panes", "0-9 that pane")
	}
	items = append(items, prefix+" that key itself")
	lines := []string{"Press " + prefix + " and then:"}
	if size := from.view.Terminal().Size(); size.Rows > len(items) {
		lines = append(lines, items...)
	} else {
		lines = cells.Wrap(lines[0]+" "+strings.Join(items, "; "), max(size.Cols, 20)-2)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.liveLocked() && !d.plain.listing {
		from.view.Flash(view.Flash{Lines: lines, Duration: duration, Ended: func() { d.repaint(from) }, IsList: true})
	}
}

// hintAtDetach tells a user how to leave, the first time that they see a workspace.
func hintAtDetach(d *display) {
	if d.own == nil {
		return
	}
	if terminal := d.own.view.Terminal(); terminal.HasKeyboard() && terminal.HasScreen() {
		d.own.view.Hint(fmt.Sprintf("%[1]s d detaches, %[1]s ? lists the keys", keys.Name(d.prefix)), func() { d.repaint(d.own) })
	}
}

func (p *Proxy) listPanes(*localPane) {
	p.display.plain.list()
	p.workers.Go(func() { _ = p.refreshPanes(p.ctx) }) // Without an answer, the list stays as it is.
}

// openShell opens a far login shell beside a pane, and goes to it.
func (p *Proxy) openShell(from *localPane) {
	beside := p.display.paneOf(from)
	p.workers.Go(func() {
		if err := p.shellBeside(beside); err != nil && p.ctx.Err() == nil {
			p.display.banners.flashWarnings([]string{"no shell was opened: " + err.Error()})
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
		Connect: func(_ context.Context, begin func(*link.Conn)) (client.Joined, error) {
			begin(s.conn)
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
