// Package viewer keeps the panes of a local multiplexer in step with a workspace.
//
// The Driver holds what should be shown and hands it to a Backend as a Scene. A backend only has
// to open panes; the other interfaces here are extras.
package viewer

import (
	"context"
	"errors"

	"tethermux/internal/shared/alert"

	"tethermux/relay"
)

// PaneVariables are the environment variables by which a bridge says where it runs.
var PaneVariables = []string{"ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID"}

// Backend is one local multiplexer. The Driver calls it from a single goroutine.
type Backend interface {
	// Open starts p.Bridge in a new pane and returns the multiplexer's id for it, if it gives one.
	// Success does not mean that the bridge runs; its check-in does.
	Open(ctx context.Context, s *Scene, p *Pane) (local string, err error)
}

// Mirror is a Backend that can also address the panes that it opened.
type Mirror interface {
	Backend
	// Home is the id of the pane that the proxy runs in, or "".
	Home() string
	// Sync passes on whatever changed since the last scene. It leaves the user's own changes alone.
	Sync(ctx context.Context, s *Scene) error
	// Dismiss closes panes that Open made. One that has already gone is no error.
	Dismiss(ctx context.Context, locals []string) error
	// Close undoes every change to the user's own pane and window. It is the last call.
	Close(ctx context.Context) error
}

// Locator is a Backend that learns a pane's id from the PaneVariables of its bridge.
type Locator interface {
	// Locate returns "" for a pane of some other multiplexer. It must not block, and may be
	// called during Open.
	Locate(id relay.SurfaceID, env map[string]string) string
}

// Untitled is a Backend that may be unable to set a pane's title.
type Untitled interface {
	// Untitled may be called from any goroutine, and must not block.
	Untitled() bool
}

// Focuser is a Mirror that may be unable to move the focus.
type Focuser interface {
	// CanFocus may be called from any goroutine, and must not block.
	CanFocus() bool
}

// Notifier is a Backend that can call for the user's attention.
type Notifier interface {
	// Notify may be called from any goroutine. It returns nil only if the alert was shown.
	Notify(context.Context, alert.Event) error
}

// Copier is a Backend with a way to the clipboard.
type Copier interface {
	// CanCopy may be called from any goroutine, and must not block.
	CanCopy() bool
	Copy(ctx context.Context, text string) error
}

// Enclosure is a Backend whose multiplexer does not run yet. Its Open waits for Enter.
type Enclosure interface {
	// Enter starts the multiplexer with leadBridge in its first pane, shows it on the terminal,
	// and returns when the user leaves it, its last pane closes, the Driver is closed or ctx ends.
	// It is called at most once. After an error the caller should show the lead itself again.
	Enter(ctx context.Context, leadBridge []string) error
}

// Leaver is a Backend that may leave something running after Close.
type Leaver interface {
	// Leftover says what, for the user, or returns "".
	Leftover() string
}

// ErrBusy is a Notifier's answer while it shows another notification.
var ErrBusy = errors.New("the viewer is showing another notification")

// ErrNotEntered is an Enclosure's answer while its multiplexer does not run. Enter's caller tells the user.
var ErrNotEntered = errors.New("the private multiplexer is not running")
