package proxy

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"tethermux/internal/near/config"
	"tethermux/internal/near/notify"
	"tethermux/internal/near/view"
	"tethermux/internal/near/viewer"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

// displayOptions do not change. The display holds no lock when it calls their functions.
type displayOptions struct {
	name     string
	viewer   pick.Choice
	prefix   byte
	predict  bool
	mayCopy  func(from relay.SurfaceID, text []byte) bool
	settings func() *config.Settings
	keys     map[rune]keyHandler
	// pasted is offered each paste, and copied is told what a pane puts on the clipboard.
	pasted func(into *localPane, paste view.Paste) bool
	copied func(text []byte)
	// retry is called for a key that reached no pane.
	retry    func()
	detach   func(reason string)
	warn     func(error)
	panicked func(what string, value any)
}

// display tracks which local terminal shows each pane. It shows nothing new once ctx has ended.
type display struct {
	displayOptions
	ctx context.Context
	// own is the proxy's terminal. It, driver and notifications are nil without openTerminal.
	own           *localPane
	driver        *viewer.Driver
	notifications *notify.Terminal
	banners       banners
	plain         plainViewer
	attention     attention
	workers       sync.WaitGroup
	// changed tells those who watch the status.
	changed    syncutil.Broadcast
	duplicates *duplicateFilter

	// mu is taken before a view's lock, and never held while waiting for a terminal. Output does not take it.
	mu      sync.Mutex
	panes   paneSet
	session *session
	// attached is set from the first link on, and viewsOpen once the current link may show panes.
	attached, viewsOpen bool
	traits              *screen.Traits
	// terminalName is what the proxy's terminal calls itself, even if it is a tmux pane.
	terminalName string
	// enclosed is set while a private multiplexer has the proxy's terminal; that happens once.
	enclosed, wasEnclosed bool
}

func newDisplay(ctx context.Context, o displayOptions) *display {
	d := &display{displayOptions: o, ctx: ctx, duplicates: newDuplicateFilter(o.settings), panes: paneSet{}}
	d.banners.d, d.plain.d, d.attention.d = d, d, d
	return d
}

// openTerminal sets up the proxy's own terminal and the viewer. Neither is touched before attach.
func (d *display) openTerminal(in, out *os.File, lost func()) (err error) {
	d.notifications = d.attention.newNotifications()
	d.own, err = d.newLocalPane(int(in.Fd()), int(out.Fd()), relay.Lead, lost)
	if err == nil {
		d.driver = viewer.Start(d.viewer.Backend, d.name, d.warn)
		d.workers.Go(func() { d.notifications.Run(d.ctx) })
		d.workers.Go(func() { (&stateReporter{display: d}).run(d.ctx) })
	}
	return err
}

// newLocalPane opens a bridge's terminal or, given what to do when it is lost, the proxy's own.
func (d *display) newLocalPane(in, out int, id relay.SurfaceID, ownLost func()) (*localPane, error) {
	terminal, err := view.OpenTerminal(in, out)
	if err != nil {
		return nil, fmt.Errorf("open the terminal: %w", err)
	}
	local := &localPane{pane: id, dismissed: make(chan int, 1)}
	options := view.Options{
		Lead: ownLost != nil, Lost: ownLost, MayCopy: d.mayCopy, Used: d.attention.noteUse, Prefix: d.prefix, Traits: d.setTraits,
		NoTitles: ownLost == nil && d.driver.Untitled(), Notified: d.notifications.Relay, Copied: d.attention.programCopied,
		MayNotify: d.duplicates.mayNotify, Reported: d.duplicates.reported,
		Pasted:   func(paste view.Paste) bool { return d.pasted(local, paste) },
		Dropped:  func() { d.keyDropped(local) },
		KeysLost: d.warnKeysLost,
		Panicked: func(value any) { d.viewPanicked(local, value) },
		Command: func(key rune) bool {
			handle, known := d.keys[key]
			if known {
				handle(local)
			}
			return known
		},
	}
	if ownLost == nil {
		options.Lost = func() { local.dismiss(0) }
	}
	if ownLost != nil && d.viewer.Backend == nil { // With no viewer to set a title, a shell on the host would show this machine's.
		options.Title = d.name
	}
	if d.predict {
		options.Repaint = func() { d.repaint(local) }
	}
	local.view = view.New(terminal, options)
	return local, nil
}

// viewPanicked ends a bridge. The proxy's own terminal stops showing its pane until a key is pressed.
func (d *display) viewPanicked(local *localPane, value any) {
	d.mu.Lock()
	local.unwatch()
	what := "the view of " + local.pane.String()
	d.mu.Unlock()
	if local == d.own {
		what += " (a key shows it again)"
	}
	local.dismiss(1)
	d.panicked(what, value)
}

func (d *display) keyDropped(from *localPane) {
	d.retry()
	d.mu.Lock()
	defer d.mu.Unlock()
	if from == d.own && !from.watching {
		d.fillOwnLocked()
	}
}

// setTraits passes on what the terminal has said of itself.
func (d *display) setTraits(traits screen.Traits) {
	name := traits.Name
	traits.Name = d.attention.outerName(name)
	_, viewerNotifies := d.viewer.Backend.(viewer.Notifier)
	d.duplicates.setShowsText(viewerNotifies || notify.HasNotifications(traits.Name))
	d.mu.Lock()
	defer d.mu.Unlock()
	d.traits = &traits
	d.terminalName = name
	if d.session != nil {
		link.Post(d.session.attach.Stream, traits)
	}
}

// attach moves to a new link, on which the host may have opened the lead's view already.
func (d *display) attach(s *session, firstView view.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session = s
	d.banners.outage = ""
	if d.traits != nil {
		link.Post(s.attach.Stream, *d.traits)
	}
	if d.own != nil && !d.attached {
		d.own.view.Acquire()
		d.own.view.Probe()
	}
	if firstView.Stream != nil {
		d.own.watch(firstView)
	}
	d.attached = true
}

// openViews shows the panes on a link whose daemon has caught up, the lead first.
func (d *display) openViews(s *session) {
	defer d.changed.Notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.session != s || d.viewsOpen {
		return
	}
	d.viewsOpen = true
	if d.own != nil && !d.own.watching {
		d.fillOwnLocked()
	}
	for _, pane := range d.panes.sorted() {
		if pane.bridged != nil {
			d.watchLocked(pane.bridged)
		}
		d.showIfDueLocked(pane)
	}
}

func (d *display) dropSession() {
	defer d.changed.Notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session = nil
	d.viewsOpen = false
	for _, local := range d.localPanesLocked() {
		local.unwatch()
	}
}

// live reports whether panes can be shown now.
func (d *display) live() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.liveLocked()
}

func (d *display) liveLocked() bool { return d.viewsOpen && d.ctx.Err() == nil }

// localPanesLocked returns the terminals that show panes, the lead's first.
func (d *display) localPanesLocked() (locals []*localPane) {
	if d.own != nil && !d.enclosed {
		locals = append(locals, d.own)
	}
	for _, pane := range d.panes.sorted() {
		if pane.bridged != nil {
			locals = append(locals, pane.bridged)
		}
	}
	return locals
}

// shrink lets go of the views' spare memory.
func (d *display) shrink() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, local := range d.localPanesLocked() {
		local.view.Shrink()
	}
}

// watchLocked opens a new stream for a local pane, which repaints it.
func (d *display) watchLocked(local *localPane) {
	if !d.liveLocked() || local == d.own && d.enclosed {
		return
	}
	local.unwatch()
	if local == d.own {
		d.plain.listing = false
	}
	local.watch(local.view.Request(d.session.conn, local.pane, false))
}

// repaint has a local pane painted again, if it shows a pane.
func (d *display) repaint(local *localPane) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if local.watching {
		d.watchLocked(local)
	}
}

// addBridge gives a bridge its pane, in place of an earlier bridge.
func (d *display) addBridge(local *localPane, env map[string]string) error {
	defer d.changed.Notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	pane, err := d.findLocked(local.pane)
	if err != nil {
		return err
	}
	pane.dismissBridge(0)
	pane.bridged = local
	d.driver.CheckedIn(pane.ID, env)
	local.view.Acquire()
	d.sendTitleLocked(pane)
	d.watchLocked(local)
	if d.banners.outage != "" {
		local.view.Banner(d.banners.outage)
	}
	if d.ctx.Err() != nil {
		local.dismiss(0)
	}
	return nil
}

// removeBridge reports whether the bridge was still its pane's, so that the user has closed it.
func (d *display) removeBridge(local *localPane) bool {
	defer d.changed.Notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	local.unwatch()
	pane := d.panes[local.pane]
	if pane == nil || pane.bridged != local || d.ctx.Err() != nil {
		return false
	}
	pane.bridged = nil
	d.driver.Gone(pane.ID)
	return true
}

// encloseLocked hands the proxy's terminal to a private multiplexer, if the viewer is one.
func (d *display) encloseLocked() {
	enclosure, ok := d.viewer.Backend.(viewer.Enclosure)
	lead := d.panes[d.own.pane]
	if !ok || d.wasEnclosed || lead == nil { // If the lead has closed, this is called again for the pane that follows it.
		return
	}
	d.enclosed, d.wasEnclosed = true, true
	d.own.unwatch()
	command := lead.bridge
	d.workers.Go(func() {
		d.own.view.Blank()
		d.own.release()
		err := enclosure.Enter(d.ctx, command)
		d.mu.Lock()
		left := err == nil && d.panes.firstRunning() != nil
		d.mu.Unlock()
		if left || d.ctx.Err() != nil {
			d.detach("the private tmux was left")
			return
		}
		d.own.acquire()
		d.mu.Lock()
		d.enclosed = false
		d.fillOwnLocked()
		d.mu.Unlock()
		if err != nil {
			d.warn(err)
		}
	})
}

// close ends the bridges, closes the viewer and restores the proxy's terminal.
func (d *display) close() {
	d.mu.Lock()
	for _, pane := range d.panes {
		pane.dismissBridge(0)
	}
	d.mu.Unlock()
	d.driver.Close()
	if d.own != nil {
		d.own.close()
		d.reportInputInDoubt(d.own)
	}
	d.workers.Wait()
}

func (d *display) paneOf(local *localPane) relay.SurfaceID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return local.pane
}

// warnKeysLost puts the time in its text, since the same text would be shown only once.
func (d *display) warnKeysLost(certain bool) {
	outcome := "may have been lost"
	if certain {
		outcome = "were lost, as it came back too late"
	}
	d.warn(fmt.Errorf("%s: keys typed just before the connection dropped %s", time.Now().Format("15:04"), outcome))
}

func (d *display) reportInputInDoubt(local *localPane) {
	if local.view.InputInDoubt() {
		d.warnKeysLost(false)
	}
}

// leftover says what the viewer has left running, after close.
func (d *display) leftover() string {
	if leaver, ok := d.viewer.Backend.(viewer.Leaver); ok {
		return leaver.Leftover()
	}
	return ""
}
