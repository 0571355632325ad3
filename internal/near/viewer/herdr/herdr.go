// Package herdr shows panes in the herdr session that tethermux was started in, through its socket API.
package herdr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
)

// source is our name in herdr's record of who reported an agent.
const source = "tethermux"

// Viewer drives one herdr session.
type Viewer struct {
	tracker
	version string
	home    string
	// homeLabel is the user's own label for their pane.
	homeLabel string

	sent    map[string]*pane
	windows map[wire.WindowID]*window
	// tabs has the label last given to each tab that we made.
	tabs map[string]string

	stop     context.CancelFunc // nil until the subscription has been started
	watching sync.WaitGroup
}

// pane and window are what herdr was last told.
type pane struct {
	window wire.WindowID
	label  string
	report report
}

type window struct {
	layout, zoomed string
}

// Attach returns a Viewer for the pane home of the herdr that listens at socket.
func Attach(ctx context.Context, socket, home string) (*Viewer, error) {
	const hint = "start tethermux in a herdr pane, or use --viewer auto"
	if home == "" {
		return nil, fault.New(hint, "this terminal is not in herdr")
	}
	v := &Viewer{
		tracker: tracker{client: &client{socket: socket}, panes: map[string]paneInfo{home: {PaneID: home}}},
		home:    home, sent: map[string]*pane{home: {}}, windows: map[wire.WindowID]*window{}, tabs: map[string]string{},
	}
	pong, err := v.client.call(ctx, "ping", params{})
	if err != nil {
		return nil, fault.New(hint, "%w", err)
	}
	v.version = fault.Short(pong.Version)
	if pong.Protocol < minProtocol {
		return nil, fault.New("upgrade herdr to 0.8.2 or later, or use --viewer tmux",
			"herdr %s speaks protocol %d, and %d or later is needed", v.version, pong.Protocol, minProtocol)
	}
	if _, err := v.refresh(ctx); err != nil {
		return nil, fault.New(hint, "%w", err)
	}
	info, ok := v.find(home)
	if !ok {
		return nil, fault.New("start tethermux in a new herdr pane", "herdr has no pane %q", home)
	}
	v.homeLabel = info.Label
	return v, nil
}

// Version is herdr's.
func (v *Viewer) Version() string { return v.version }

// Home implements viewer.Mirror.
func (v *Viewer) Home() string { return v.home }

// Open implements viewer.Backend. pane.split can only start a shell, so the bridge starts in a
// background tab and is then moved. Nothing is ever typed.
func (v *Viewer) Open(ctx context.Context, s *viewer.Scene, p *viewer.Pane) (string, error) {
	if v.stop == nil {
		var watch context.Context
		watch, v.stop = context.WithCancel(context.Background())
		v.watching.Go(func() { v.watch(watch) })
	}
	split, beside, err := v.place(ctx, s, p)
	if err != nil {
		return "", err
	}
	home, _ := v.find(v.home)
	// There must be no tab id here: with one, herdr replaces that tab and ends its processes.
	made, err := v.client.call(ctx, "layout.apply", params{
		WorkspaceID: home.WorkspaceID, TabLabel: s.TabName(p.Window), Focus: new(false),
		Root: &node{Type: "pane", Label: p.ShortLabel(), Command: p.Bridge},
	})
	if err != nil {
		return "", err
	}
	if made.Layout.Root == nil || made.Layout.Root.PaneID == "" {
		return "", fmt.Errorf("%w: layout.apply named no pane", errProtocol)
	}
	local := made.Layout.Root.PaneID
	v.put(local, paneInfo{PaneID: local, TabID: made.Layout.TabID, WorkspaceID: home.WorkspaceID})
	v.sent[local] = &pane{window: p.Window, label: p.ShortLabel()}
	v.tabs[made.Layout.TabID] = s.TabName(p.Window)
	if beside {
		// If it cannot be moved, as into a zoomed tab, it is still shown in its own.
		if moved, _ := v.move(ctx, local, v.beside(split)); moved {
			delete(v.tabs, made.Layout.TabID)
			return local, nil
		}
	}
	_, err = v.refresh(ctx)
	return local, err
}

func (v *Viewer) place(ctx context.Context, s *viewer.Scene, p *viewer.Pane) (viewer.Split, bool, error) {
	now, err := v.refresh(ctx)
	if err != nil {
		return viewer.Split{}, false, err
	}
	sizes := map[string]viewer.Size{}
	for _, layout := range now.Layouts {
		for _, p := range layout.Panes {
			sizes[p.PaneID] = viewer.Size{Cols: p.Rect.Width, Rows: p.Rect.Height}
		}
	}
	split, ok := s.Place(p, func(mate *viewer.Pane) viewer.Size {
		info, ok := v.find(mate.Local)
		if !ok {
			return viewer.Size{}
		}
		// A snapshot need not have the layout of every tab.
		return cmp.Or(sizes[info.PaneID], viewer.Size{Cols: 80, Rows: 24})
	})
	return split, ok, nil
}

// beside is always to the right or below, since herdr splits no other way.
func (v *Viewer) beside(split viewer.Split) *destination {
	target, _ := v.find(split.Target.Local)
	to := &destination{Type: "tab", TabID: target.TabID, TargetPaneID: target.PaneID, Split: "right", Ratio: clampRatio(1 - split.Share)}
	if split.Stacked {
		to.Split = "down"
	}
	return to
}

func (v *Viewer) move(ctx context.Context, local string, to *destination) (bool, error) {
	info, ok := v.find(local)
	if !ok {
		return false, nil
	}
	r, err := v.client.call(ctx, "pane.move", params{PaneID: info.PaneID, Destination: to, Focus: new(false)})
	if isNotFound(err) {
		return false, nil
	}
	if err != nil || !r.Move.Changed {
		return false, err
	}
	v.put(local, r.Move.Pane)
	return true, nil
}

// Dismiss implements viewer.Mirror.
func (v *Viewer) Dismiss(ctx context.Context, locals []string) (err error) {
	for _, local := range locals {
		err = cmp.Or(err, v.callPane(ctx, local, "pane.close", params{}))
		v.forget(local)
		delete(v.sent, local)
	}
	return err
}

// Notify implements viewer.Notifier.
func (v *Viewer) Notify(ctx context.Context, e alert.Event) error {
	const longestTitle = 80
	notification := params{Body: fault.Short(cmp.Or(e.Message, "tethermux "+e.Workspace)), Sound: "request"}
	e.Message = ""
	notification.Title = fault.Cut(e.Summary(), longestTitle)
	if e.State == agentstate.Done {
		notification.Sound = "done"
	}
	r, err := v.client.call(ctx, "notification.show", notification)
	switch {
	case err != nil || r.Shown:
		return err
	case r.Reason == "busy" || r.Reason == "rate_limited":
		return viewer.ErrBusy
	case r.Reason == "disabled":
		return errors.New("herdr's notifications are off, so an alert only rings the bell; set ui.toast.delivery in its config")
	}
	return fmt.Errorf("herdr did not show an alert: %s", fault.Short(r.Reason))
}

// Close implements viewer.Mirror.
func (v *Viewer) Close(ctx context.Context) (err error) {
	if v.stop != nil {
		v.stop()
		v.watching.Wait()
	}
	sent := v.sent[v.home]
	if sent.label != "" {
		err = v.callPane(ctx, v.home, "pane.rename", params{Label: v.homeLabel})
	}
	return cmp.Or(err, v.report(ctx, v.home, report{}))
}

// Look implements viewer.Looker. herdr shows the tab of the focused pane.
func (v *Viewer) Look(ctx context.Context) (viewer.Visibility[string], error) {
	visibility := viewer.NewVisibility[string]()
	now, err := v.refresh(ctx)
	if err != nil {
		return visibility, err
	}
	i := slices.IndexFunc(now.Panes, func(p paneInfo) bool { return p.PaneID == now.FocusedPaneID })
	if i < 0 {
		return visibility, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for local, p := range v.panes {
		visibility.Hidden[local] = p.TabID != now.Panes[i].TabID
		visibility.Focused[local] = p.PaneID == now.FocusedPaneID
	}
	return visibility, nil
}
