// Package kitty shows panes as windows of the kitty terminal that tethermux was started in.
package kitty

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
)

// socket-only matters: with "yes", any program's output could drive kitty.
const remoteControlHint = "add `allow_remote_control socket-only` and `listen_on unix:/tmp/kitty` to kitty.conf, then restart kitty"

// Viewer drives kitty through its remote control socket.
type Viewer struct {
	network, address string
	home             string

	titles map[string]string
	// tabs has the name last given to each tab that we made, by the window that it was made for.
	tabs map[string]string
}

// Attach returns a Viewer for the window home of the kitty that listens at listenOn.
func Attach(ctx context.Context, listenOn, home string) (*Viewer, error) {
	if home == "" {
		return nil, fault.New("start tethermux in kitty, or use --viewer auto", "this terminal is not kitty")
	}
	v := &Viewer{home: home, titles: map[string]string{}, tabs: map[string]string{}}
	v.network, v.address, _ = strings.Cut(listenOn, ":")
	if !slices.Contains([]string{"unix", "tcp", "tcp6"}, v.network) {
		return nil, fault.New(remoteControlHint, "kitty's remote control is off")
	}
	windows, err := v.list(ctx)
	if err != nil {
		return nil, fault.New(remoteControlHint, "kitty's remote control does not work: %w", err)
	}
	if _, ok := windows[home]; !ok {
		return nil, fault.New("start tethermux in a new kitty window", "kitty has no window %q", home)
	}
	return v, nil
}

// Open implements viewer.Backend.
func (v *Viewer) Open(ctx context.Context, s *viewer.Scene, p *viewer.Pane) (string, error) {
	windows, err := v.list(ctx)
	if err != nil {
		return "", err
	}
	launch := payload{Args: p.Bridge, KeepFocus: true, Type: "tab", Match: "window_id:" + v.home}
	split, beside := s.Place(p, func(mate *viewer.Pane) viewer.Size {
		return viewer.Size{Cols: windows[mate.Local].Columns, Rows: windows[mate.Local].Lines}
	})
	if beside {
		target := split.Target.Local
		launch.Type = "window"
		launch.Match = "window_id:" + target
		launch.NextTo = "id:" + target
		// kitty's other layouts choose the place and size themselves.
		if windows[target].layout == "splits" {
			launch.Location = "vsplit"
			launch.Bias = 100 * split.Share
			if split.Stacked {
				launch.Location = "hsplit"
			}
		}
	}
	local, err := v.call(ctx, "launch", launch)
	if err != nil {
		return "", err
	}
	if id, err := strconv.Atoi(local); err != nil || id <= 0 {
		return "", fmt.Errorf("kitty opened no window and answered %.40q", local)
	}
	if !beside {
		v.tabs[local] = ""
	}
	return local, nil
}

// Home implements viewer.Mirror.
func (v *Viewer) Home() string { return v.home }

// Sync implements viewer.Mirror. The user's own window gets its title from the lead's output alone.
func (v *Viewer) Sync(ctx context.Context, s *viewer.Scene) error {
	shown := s.Shown()
	for _, p := range shown {
		if p.Local != v.home && p.Label() != v.titles[p.Local] {
			// The program's own title must not replace a name or a state.
			if err := v.send(ctx, "set-window-title", payload{Match: "id:" + p.Local, Title: p.Label(), Temporary: p.Label() == p.Title}); err != nil {
				return err
			}
			v.titles[p.Local] = p.Label()
		}
		if name, made := v.tabs[p.Local]; made && name != s.TabName(p.Window) {
			if err := v.send(ctx, "set-tab-title", payload{Match: "window_id:" + p.Local, Title: s.TabName(p.Window)}); err != nil {
				return err
			}
			v.tabs[p.Local] = s.TabName(p.Window)
		}
	}
	p := s.Pane(s.Focus)
	if p == nil {
		return nil
	}
	// The focus moves only among our windows: kitty would also raise itself over other programs.
	windows, err := v.list(ctx)
	if err != nil || !slices.ContainsFunc(shown, func(q *viewer.Pane) bool { return windows[q.Local].hasKeyboard }) {
		return err
	}
	return v.send(ctx, "focus-window", payload{Match: "id:" + p.Local})
}

// send sends a command about a window that may have just closed.
func (v *Viewer) send(ctx context.Context, command string, p payload) error {
	_, err := v.call(ctx, command, p)
	if refused, ok := errors.AsType[refusal](err); ok && strings.Contains(string(refused), "No matching") {
		return nil
	}
	return err
}

// Dismiss implements viewer.Mirror.
func (v *Viewer) Dismiss(ctx context.Context, locals []string) error {
	var err error
	for _, local := range locals {
		delete(v.titles, local)
		delete(v.tabs, local)
		err = cmp.Or(err, v.send(ctx, "close-window", payload{Match: "id:" + local}))
	}
	return err
}

// Close implements viewer.Mirror. Nothing of the user's was changed.
func (v *Viewer) Close(context.Context) error { return nil }

// Look implements viewer.Looker.
func (v *Viewer) Look(ctx context.Context) (viewer.Visibility[string], error) {
	windows, err := v.list(ctx)
	visibility := viewer.NewVisibility[string]()
	for id, w := range windows {
		visibility.Hidden[id] = w.behindTab
		visibility.Focused[id] = w.hasKeyboard
	}
	return visibility, err
}
