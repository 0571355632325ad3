// Package wezterm shows panes in the WezTerm that tethermux was started in, through `wezterm cli`.
package wezterm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/fault"
)

// Viewer drives one WezTerm.
type Viewer struct {
	program, home, tty string
	// tabs has the name last given to each tab that we made, by the pane that it was made for.
	tabs map[string]string
}

// Attach returns a Viewer for the pane home. It changes nothing.
func Attach(ctx context.Context, home string) (*Viewer, error) {
	const hint = "start tethermux in a WezTerm pane in which `wezterm cli list` works, or use --viewer tmux"
	if home == "" {
		return nil, fault.New(hint, "this terminal is not WezTerm")
	}
	program, err := exec.LookPath("wezterm")
	// On macOS it is inside the application, and not on PATH.
	if dir := os.Getenv("WEZTERM_EXECUTABLE_DIR"); err != nil && dir != "" {
		program, err = exec.LookPath(filepath.Join(dir, "wezterm"))
	}
	if err != nil {
		return nil, fault.New(hint, "cannot run WezTerm: %w", err)
	}
	v := &Viewer{program: program, home: home, tabs: map[string]string{}}
	panes, err := v.list(ctx)
	if err != nil {
		return nil, fault.New(hint, "cannot use WezTerm: %w", err)
	}
	own, ok := panes[home]
	if !ok {
		return nil, fault.New(hint, "WezTerm has no pane %q", home)
	}
	v.tty = own.TTY
	return v, nil
}

// TTY is the terminal of the pane home, or "" if WezTerm does not say.
func (v *Viewer) TTY() string { return v.tty }

// Open implements viewer.Backend.
func (v *Viewer) Open(ctx context.Context, s *viewer.Scene, p *viewer.Pane) (string, error) {
	panes, err := v.list(ctx)
	if err != nil {
		return "", err
	}
	// Whatever its manual says, spawn takes the default domain, which may be another machine.
	args := []string{"spawn", "--pane-id", v.home, "--domain-name", "local"}
	split, beside := s.Place(p, func(sibling *viewer.Pane) viewer.Size { return panes[sibling.Local].Size })
	if beside {
		percent := min(max(int(math.Round(100*split.Share)), 10), 90)
		args = []string{"split-pane", "--pane-id", split.Target.Local, side(split), "--percent", strconv.Itoa(percent)}
	}
	hadFocus := cmp.Or(v.focused(ctx), v.home)
	out, err := v.cli(ctx, slices.Concat(args, []string{"--"}, p.Bridge)...)
	if err != nil {
		return "", err
	}
	local := strings.TrimSpace(out)
	if _, err := strconv.ParseUint(local, 10, 64); err != nil {
		return "", fmt.Errorf("wezterm opened no pane and printed %.40q", out)
	}
	if !beside {
		v.tabs[local] = ""
	}
	// A new pane always takes the focus. The one that had it may have closed since.
	_ = v.Focus(ctx, hadFocus)
	return local, nil
}

func side(split viewer.Split) string {
	switch {
	case split.Stacked && split.Before:
		return "--top"
	case split.Stacked:
		return "--bottom"
	case split.Before:
		return "--left"
	}
	return "--right"
}

// Focus goes to a pane.
func (v *Viewer) Focus(ctx context.Context, local string) error {
	_, err := v.cli(ctx, "activate-pane", "--pane-id", local)
	return err
}

// Untitled implements viewer.Untitled. WezTerm takes a pane's title only from its output.
func (v *Viewer) Untitled() bool { return true }

// Home implements viewer.Mirror.
func (v *Viewer) Home() string { return v.home }

// Sync implements viewer.Mirror. The user's own tab keeps its name.
func (v *Viewer) Sync(ctx context.Context, s *viewer.Scene) (err error) {
	shown := s.Shown()
	for _, p := range shown {
		name := s.TabName(p.Window)
		if was, made := v.tabs[p.Local]; made && was != name {
			v.tabs[p.Local] = name
			_, failure := v.cli(ctx, "set-tab-title", "--pane-id", p.Local, "--", name)
			err = cmp.Or(err, v.unlessClosed(ctx, p.Local, failure))
		}
	}
	p := s.Pane(s.Focus)
	if p == nil {
		return err
	}
	focused := v.focused(ctx)
	if focused == p.Local || !slices.ContainsFunc(shown, func(q *viewer.Pane) bool { return q.Local == focused }) {
		return err
	}
	return cmp.Or(err, v.unlessClosed(ctx, p.Local, v.Focus(ctx, p.Local)))
}

// unlessClosed drops the error of a command whose pane has closed.
func (v *Viewer) unlessClosed(ctx context.Context, local string, err error) error {
	if err == nil {
		return nil
	}
	panes, listErr := v.list(ctx)
	if _, open := panes[local]; !open && listErr == nil {
		return nil
	}
	return err
}

// Dismiss implements viewer.Mirror. With exit_behavior "Hold", a pane outlives its bridge.
func (v *Viewer) Dismiss(ctx context.Context, locals []string) (err error) {
	for _, local := range locals {
		delete(v.tabs, local)
		_, failure := v.cli(ctx, "kill-pane", "--pane-id", local)
		err = cmp.Or(err, v.unlessClosed(ctx, local, failure))
	}
	return err
}

// Close implements viewer.Mirror. Nothing of the user's was changed.
func (v *Viewer) Close(context.Context) error { return nil }
