package proxy

import (
	"path/filepath"
	"slices"
	"time"

	"tethermux/authz"
	"tethermux/internal/near/cells"
	"tethermux/internal/near/desk"
	"tethermux/internal/near/gate"
	"tethermux/internal/near/transport"
	"tethermux/internal/near/view"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/keys"
	"tethermux/internal/shared/link"
	"tethermux/relay"
)

// copyPeriod is how long after a key or a click its pane may set the clipboard.
const copyPeriod = 5 * time.Second

// newDesk keeps its notes beside the proxy's socket, in the folder that all of the user's proxies share.
func (p *Proxy) newDesk(socket string) *desk.Desk {
	return desk.New(p.ctx, desk.Options{
		Host: p.Target.Host(), Local: p.Target.Kind == transport.Local, Prefix: keys.Name(p.Settings.Viewer.DetachKey), Settings: p.settings,
		Panes: p.display.banners.deskPanes, Alert: p.alertQuestion, Forwards: p.forwards, Record: p.gate.RecordUser, Warn: p.notifier.announce,
		CopiedDir: filepath.Join(filepath.Dir(socket), "copied"),
	})
}

// mayCopy decides a pane's write to the clipboard. A view's lock may be held.
func (p *Proxy) mayCopy(from relay.SurfaceID, text []byte) bool {
	policy := p.settings().Policy
	write := gate.Copy{From: from, Size: len(text), AfterKey: p.display.attention.justUsed(from), HoldsPrefix: keys.Holds(text, p.Settings.Viewer.DetachKey)}
	if policy.Clipboard == authz.ClipboardAfterKey && !write.AfterKey {
		p.warnOfCopy.Do(func() {
			go p.notifier.warn(`a pane that you had not just typed in was kept from your clipboard; clipboard = "write" under [policy] allows that`)
		})
	}
	return p.gate.Clipboard(policy, write)
}

func (p *Proxy) pasted(into *localPane, paste view.Paste) bool {
	return p.desk.Pasted(p.display.banners.deskPane(into), p.deskConn(), paste)
}

func (p *Proxy) sendClipboard(to *localPane) {
	p.desk.SendClipboard(p.display.banners.deskPane(to), p.deskConn())
}

func (p *Proxy) alertQuestion(shownIn relay.SurfaceID, text string) {
	if slices.Contains(p.settings().Notify.On, agentstate.Blocked) {
		p.alerts.alerter.Give(p.ctx, alert.Alert{Pane: shownIn, Status: agentstate.Status{State: agentstate.Blocked, Kind: agentstate.Auth, Message: text}})
	}
}

// deskPanes lists the local terminals in the order in which they suit a question: the asker's if the
// user can see it, the one with the keyboard, the others in view, and the rest.
func (b *banners) deskPanes(asker relay.SurfaceID) []desk.Pane {
	d := b.d
	visibility := d.attention.look(d.ctx)
	d.mu.Lock()
	locals := d.localPanesLocked()
	d.mu.Unlock()
	var panes []desk.Pane
	for _, local := range locals {
		panes = append(panes, b.deskPane(local))
	}
	rank := func(pane desk.Pane) int {
		inView := !visibility.Hidden[pane.ID]
		return slices.Index([]bool{inView && pane.ID == asker, visibility.Focused[pane.ID], inView, pane.ID == asker, true}, true)
	}
	slices.SortStableFunc(panes, func(a, b desk.Pane) int { return rank(a) - rank(b) })
	return panes
}

func (b *banners) deskPane(local *localPane) desk.Pane {
	d := b.d
	d.mu.Lock()
	defer d.mu.Unlock()
	return desk.Pane{
		ID: local.pane, View: local.view,
		Flash: func(text string) {
			lines := cells.Wrap("tethermux: "+text, max(local.view.Terminal().Size().Cols-2, 20))
			d.mu.Lock()
			defer d.mu.Unlock()
			b.flashOnLocked(local, warningDuration, lines...)
		},
		Repaint: func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			local.view.EndFlash()
			if local.watching {
				d.watchLocked(local)
			} else if b.outage != "" {
				local.view.Banner(b.outage)
			}
		},
	}
}

// deskConn is nil while there is no link.
func (p *Proxy) deskConn() *link.Conn {
	conn, _ := p.connector.conn()
	return conn
}
