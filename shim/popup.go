package shim

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// popup is a pane for the gate, the log and the viewer. It is in no window of the model, so tmux commands do not see it.
type popup struct {
	id     relay.SurfaceID
	client *client
	// over is the pane that it covers, and window that pane's as viewers were last told.
	over   *workspace.Pane
	window *workspace.Window
	// closeLevel counts -E: once closes it at any exit, and twice at a successful one.
	closeLevel int
	// shown is set if the viewer shows it. One of the viewer's own outlasts a lost link.
	shown bool
	// changed and focus wait for Changes.
	changed, focus bool
	status         int
	closed         chan struct{}
}

// popupList has the oldest first.
type popupList []*popup

func (list popupList) find(id relay.SurfaceID) *popup {
	return list.newest(func(p *popup) bool { return p.id == id })
}

func (list popupList) newest(matches func(*popup) bool) *popup {
	for _, p := range slices.Backward(list) {
		if matches(p) {
			return p
		}
	}
	return nil
}

// dismissable reports whether Escape and Ctrl-c close the popup, and are not just its program's.
func (p *popup) dismissable(t *terminal) bool { return p.closeLevel == 0 || t.dead() }

func popupCommands() []command {
	return []command{{
		name: "display-popup", alias: "popup", flags: "Bb:Cc:d:Ee:h:S:s:T:t:w:x:y:", max: many, target: paneTarget,
		usage: "[-BCE] [-b border-lines] [-c target-client] [-d start-directory] [-e environment] [-h height] " +
			"[-s style] [-S border-style] [-t target-pane][-T title] [-w width] [-x position] [-y position] [shell-command]",
		note: "See [Popups](#popups). -b, -s, -S, -x and -y have no effect.",
		run:  displayPopup,
	}}
}

// popupClient prefers a terminal on which the target can be seen.
func (c *call) popupClient() (*client, error) {
	if c.has('c') {
		return c.findClient('c')
	}
	for _, attached := range slices.Backward(c.server.clients.list) {
		if shown := attached.showing; shown == c.pane.ID || shown != relay.NoSurface && shown == c.script.inv.Caller {
			return attached, nil
		}
	}
	// The viewer shows a private server's pane only if the user asked for it.
	viewer := c.server.servers.main.clients.viewer
	if viewer != nil && (c.server.private == nil || !c.server.terminals.of(c.pane).Info().Typed.IsZero()) {
		return viewer, nil
	}
	return c.findClient('c')
}

// popupSize reads -w and -h, which count the border.
func (c *call) popupSize(on *client) (size extents, err error) {
	whole := extents{cmp.Or(on.Cols, 80), cmp.Or(on.Rows, 24)}
	for axis, name := range [...]string{"width", "height"} {
		size[axis], err = workspace.ParseExtent(c.valueOr("wh"[axis], "50%"), whole[axis], whole[axis])
		if err != nil {
			return size, fmt.Errorf("%s %w", name, err)
		}
		if !c.has('B') && c.value('b') != "none" {
			size[axis] -= 2
		}
		size[axis] = clampSize(size[axis])
	}
	return size, nil
}

func displayPopup(c *call) error {
	s := c.server
	on, err := c.popupClient()
	if err != nil {
		return err
	}
	isViewer := on == s.servers.main.clients.viewer
	if c.has('C') {
		return c.closePopups(func(p *popup) bool { return p.client == on || isViewer && p.shown })
	}
	size, err := c.popupSize(on)
	if err != nil {
		return err
	}
	launch := c.launch()
	launch.Dir = c.expand(c.value('d'))
	if slices.Equal(launch.Command, []string{""}) {
		launch.Command = nil
	}
	if err := c.script.completeLaunch(&launch, c.target); err != nil {
		return err
	}
	p := &popup{
		client: on, over: c.pane, window: c.window, closeLevel: c.parsed.Count('E'),
		shown: isViewer || on.control != nil && s.private == nil, status: shimapi.Exit{Signal: syscall.SIGHUP}.Status(), closed: make(chan struct{}),
	}
	err = c.gate(c.pane, relay.Split{Launch: launch, Direction: relay.Down, Focus: true}, func(grant shimapi.Grant) error {
		return c.openPopup(p, grant, launch, size)
	})
	if err != nil {
		return err
	}
	if err := c.script.await(p.closed); err != nil {
		return err
	}
	c.script.status = p.status
	return nil
}

func (c *call) openPopup(p *popup, grant shimapi.Grant, launch relay.Launch, size extents) error {
	s := c.server
	title := c.expand(c.value('T'))
	process := c.script.process(launch, c.session)
	process.Pane = c.pane.Number.String() // Commands run in the popup then act on the pane that it covers.
	p.id = grant.Surface
	t := c.script.newTerminal(grant, size[0], size[1], c.session.Options, true)
	err := errPanicked
	defer func() {
		if err != nil {
			s.terminals.close(p.id)
		}
	}()
	err = t.start(grant.Run, process, c.script.onDisk)
	err = cmp.Or(err, c.check())
	if err != nil {
		return fmt.Errorf("create popup failed: %w", err)
	}
	if title = plainText(title); title != "" && printable(title) {
		t.SetTitle(title)
	}
	p.changed = true
	p.focus = p.shown
	p.window.MarkChanged()
	s.popups = append(s.popups, p)
	return nil
}

func (c *call) closePopups(matches func(*popup) bool) error {
	for _, p := range filtered(c.server.popups, matches) {
		if err := c.change(workspace.NewPane(p.id), relay.Close{}, func() { c.server.closePopup(p) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) closePopup(p *popup) {
	s.popups = except(s.popups, p)
	s.terminals.close(p.id)
	close(p.closed)
	p.window.MarkChanged()
	if !p.shown {
		return
	}
	if below := s.frontPopup(p.window); below != nil {
		below.focus = true
	} else {
		s.servers.main.focus = p.over
	}
}

func (s *Server) popupExited(p *popup, exit shimapi.Exit) {
	p.status = cmp.Or(int(exit.Signal), exit.Code)
	if p.closeLevel == 1 || p.closeLevel > 1 && p.status == 0 {
		s.closePopup(p)
		return
	}
	t := s.terminals[p.id]
	t.died = time.Now()
	t.Print([]byte(noticeStart(t) + "Press Escape to close\x1b[m\x1b[?25l"))
}

// updatePopups moves each popup with the pane that it covers, and closes one that has nowhere to be.
func (s *Server) updatePopups() {
	for _, p := range slices.Clone(s.popups) {
		at := target{session: p.client.session, window: p.window, pane: p.over}.renewed()
		lost := at.pane == nil || s.model.Pane(at.pane.ID) != at.pane
		if lost || p.client.exitMessage != "" {
			s.closePopup(p)
			continue
		}
		if at.pane != p.over || at.window != p.window {
			p.window.MarkChanged()
			p.over = at.pane
			p.window = at.window
			p.changed = true
			p.window.MarkChanged()
		}
	}
}

func (s *Server) frontPopup(w *workspace.Window) *popup {
	return s.popups.newest(func(p *popup) bool { return p.shown && p.window == w })
}

func (s *Server) describePopup(p *popup) wire.Pane {
	described := wire.Pane{ID: p.id, Window: wire.WindowID(p.window.ViewerID), Beside: p.over.ID, Direction: relay.Down, Popup: true}
	if !p.shown {
		described.Server = cmp.Or(s.label(), "popup")
	}
	return described
}

// addPopupChanges is Changes for popups.
func (s *Server) addPopupChanges(update *wire.Update, all bool) {
	for _, p := range s.popups {
		if all || p.changed {
			update.Panes = append(update.Panes, s.describePopup(p))
		}
		if p.focus {
			update.Focus = new(p.id)
		}
		p.changed = false
		p.focus = false
	}
}

// addPopupsTo describes each popup as a pane below the one that it covers, and the newest as zoomed.
// So a viewer that can zoom shows it in front, and any other as an ordinary pane.
func (s *Server) addPopupsTo(described *wire.Window, w *workspace.Window) {
	for _, p := range s.popups {
		if p.shown && p.window == w {
			stackBelow(described.Layout, p.over.ID, p.id)
			described.Zoomed = new(p.id)
		}
	}
}

func stackBelow(layout *wire.Layout, over, added relay.SurfaceID) {
	for i := range layout.Children {
		stackBelow(&layout.Children[i], over, added)
	}
	if len(layout.Children) == 0 && layout.Pane == over {
		*layout = wire.Layout{Weight: layout.Weight, Stacked: true, Children: []wire.Layout{{Pane: over, Weight: 1}, {Pane: added, Weight: 2}}}
	}
}
