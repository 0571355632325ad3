package proxy

import (
	"path/filepath"
	"slices"

	"tethermux/internal/near/bridge"
	"tethermux/internal/near/desk"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// newDesk keeps its notes beside the proxy's socket, in the folder that all of the user's proxies share.
func (p *Proxy) newDesk(socket string) *desk.Desk {
	return desk.New(p.ctx, desk.Options{
		Host: p.Target.Host(), Local: p.Target.Kind == transport.Local, Prefix: prefixName(p.Settings.Viewer.DetachKey), Settings: p.settings,
		Panes: p.display.deskPanes, Forward: p.forwards.StartTemporary, Record: p.gate.RecordUser, Warn: p.notifier.warn,
		CopiedDir: filepath.Join(filepath.Dir(socket), "copied"),
	})
}

// forDesk works on a nil link too.
func (l *link) forDesk() desk.Link {
	if l == nil {
		return desk.Link{}
	}
	return desk.Link{Mux: l.mux, Gone: l.gone}
}

func (p *Proxy) handleDeskRequest(l *link, f wire.Frame) {
	l.feed.Desk(f, func(call *gate.DeskCall) *relay.Error { return p.desk.OpenURL(call, l.forDesk()) })
}

func (p *Proxy) pasted(into *localPane, paste bridge.Paste) bool {
	return p.desk.Pasted(p.display.deskPane(into), p.connector.link.Load().forDesk(), paste)
}

func (p *Proxy) sendClipboard(to *localPane) {
	p.desk.SendClipboard(p.display.deskPane(to), p.connector.link.Load().forDesk())
}

func (d *display) deskPanes(first relay.SurfaceID) []desk.Pane {
	d.mu.Lock()
	locals := d.localPanesLocked()
	d.mu.Unlock()
	var panes []desk.Pane
	for _, local := range locals {
		pane := d.deskPane(local)
		at := len(panes)
		if pane.ID == first {
			at = 0
		}
		panes = slices.Insert(panes, at, pane)
	}
	return panes
}

func (d *display) deskPane(local *localPane) desk.Pane {
	d.mu.Lock()
	defer d.mu.Unlock()
	return desk.Pane{
		ID: local.pane, View: local.view,
		Flash: func(text string) {
			lines := wrap("tethermux: "+text, local.view.Terminal().Size().Cols-2)
			d.mu.Lock()
			defer d.mu.Unlock()
			d.flashOnLocked(local, warningDuration, lines...)
		},
		Repaint: func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			if local.link != nil {
				d.watchLocked(local)
			} else if d.outage != "" {
				local.view.Banner(d.outage)
			}
		},
	}
}
