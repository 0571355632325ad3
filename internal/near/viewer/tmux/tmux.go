// Package tmux shows panes in the tmux that tethermux was started in, or in a private one.
package tmux

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"tethermux/internal/near/viewer"
	"tethermux/internal/shared/wire"
)

// Viewer drives one tmux server, with a process for each batch of commands. A control client
// would be quicker, but it counts as attached and fires the user's hooks.
type Viewer struct {
	program, socket string
	server          Server
	home, prefix    string
	private         bool // every window is ours
	control         bool // the terminal is its control client

	panes   map[string]*pane
	windows map[string]*window
}

// Server is what tmux says of itself and of the pane that the proxy runs in.
type Server struct {
	Version string
	PID     int
	TTY     string
	title   string
}

// pane is what was last sent to a local pane.
type pane struct {
	place   place
	title   string
	options overrides
}

// place is where the far side has a pane.
type place struct {
	window  wire.WindowID
	crowded bool
}

// window is a local window that stands for a far one, and what was last sent to it.
type window struct {
	far wire.WindowID
	// overflow windows hold the panes for which the far window's own has no room.
	overflow bool
	// made is false for the user's window.
	made bool

	name, layout, zoomed string
	shares               shares
	// cramped is set while the window is too small for its team, and so shows one pane at a time.
	cramped bool
	// farLayout is the far window's layout when its panes last looked for room.
	farLayout string
	options   overrides
}

var paneID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^%[0-9]+$`) })

// Attach returns a Viewer for the pane home of the server at socket. It changes nothing.
func Attach(ctx context.Context, program, socket, home string) (*Viewer, error) {
	if !paneID().MatchString(home) {
		return nil, fmt.Errorf("$TMUX_PANE is %q, which is not a pane id", home)
	}
	v := newViewer(program, socket)
	return v, v.readServer(ctx, home)
}

func newViewer(program, socket string) *Viewer {
	return &Viewer{program: program, socket: socket, prefix: "Ctrl-]", panes: map[string]*pane{}, windows: map[string]*window{}}
}

func (v *Viewer) readServer(ctx context.Context, home string) error {
	out, err := v.run(ctx, command{"display-message", "-p", "-t", home, "#{pane_id}|#{version}|#{pid}|#{pane_tty}|#{pane_title}"})
	if err != nil {
		return err
	}
	fields := strings.SplitN(strings.TrimSuffix(out, "\n"), "|", 5)
	if len(fields) < 5 || fields[0] != home {
		return fmt.Errorf("tmux has no pane %s", home)
	}
	v.home = home
	v.server = Server{Version: fields[1], TTY: fields[3], title: fields[4]}
	if _, err := fmt.Sscan(fields[2], &v.server.PID); err != nil {
		return fmt.Errorf("tmux gave %q as its process id", fields[2])
	}
	if !v.since(3, 0) {
		return fmt.Errorf("tmux %s is older than 3.0", v.server.Version)
	}
	return nil
}

// NamePrefix gives the name of the key that starts tethermux's own commands. It must come before Sync.
func (v *Viewer) NamePrefix(name string) { v.prefix = name }

// Server describes the tmux that v drives.
func (v *Viewer) Server() Server { return v.server }

// since takes a version without a number, such as "master", for a new one.
func (v *Viewer) since(major, minor int) bool {
	var a, b int
	if n, _ := fmt.Sscanf(strings.TrimPrefix(v.server.Version, "next-"), "%d.%d", &a, &b); n < 2 {
		return true
	}
	return a > major || a == major && b >= minor
}

// Home implements viewer.Mirror.
func (v *Viewer) Home() string { return v.home }

// Dismiss implements viewer.Mirror.
func (v *Viewer) Dismiss(ctx context.Context, locals []string) error {
	return v.retry(ctx, func(d *snapshot) error {
		var batch []command
		for _, local := range locals {
			delete(v.panes, local)
			if d.panes[local] != nil && local != v.home {
				batch = append(batch, command{"kill-pane", "-t", local})
			}
		}
		_, err := v.run(ctx, batch...)
		return err
	})
}

// Close implements viewer.Mirror.
func (v *Viewer) Close(ctx context.Context) error {
	var home []command
	if p := v.panes[v.home]; p != nil {
		home = p.options.restore()
	}
	_, err := v.run(ctx, append(home, setTitle(v.home, v.server.title))...)
	// One call each, because a pane or window that has gone would cancel the rest of a batch.
	for _, w := range v.windows {
		if !w.made {
			_, failure := v.run(ctx, w.options.restore()...)
			err = errors.Join(err, failure)
		}
	}
	return err
}

// CanCopy implements viewer.Copier. tmux does not set the clipboard of a control client.
func (v *Viewer) CanCopy() bool { return v.since(3, 2) && !v.control }

// Copy implements viewer.Copier. One named buffer is reused, so the user's own are not pushed out.
func (v *Viewer) Copy(ctx context.Context, text string) error {
	// load-buffer -w sets the clipboard whatever this option says.
	setting, err := v.run(ctx, command{"show-options", "-sv", "set-clipboard"})
	if err != nil || strings.TrimSpace(setting) == "off" {
		return err
	}
	_, err = viewer.Tool{Path: v.program, Stdin: text}.Run(ctx, v.argv(command{"load-buffer", "-w", "-b", "tethermux", "-"})...)
	return err
}

// retry gives do a fresh snapshot of the server each time, since any pane can close at any moment.
func (v *Viewer) retry(ctx context.Context, do func(*snapshot) error) (err error) {
	const tries = 4
	for range tries {
		var d *snapshot
		d, err = v.snapshot(ctx)
		if err == nil {
			err = do(d)
		}
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}
