package planner

import (
	"errors"
	"strings"

	"tethermux/relay"
)

// Bridge is the command that shows one run of a far pane in a near one.
type Bridge struct {
	executable, socket string
	workspace          relay.WorkspaceID
	surface            relay.SurfaceID
	run                relay.Run
}

// NewBridge checks every part of the command.
func NewBridge(s Snapshot, surface relay.SurfaceID, run relay.Run) (*Bridge, error) {
	switch {
	case !absolute(s.Executable) || !absolute(s.Socket):
		return nil, errors.New("a bridge needs the absolute paths of tethermux and of its socket")
	case !s.Workspace.Valid():
		return nil, errors.New("a bridge needs a workspace id of 32 hex digits")
	case surface < 0 || run == 0:
		return nil, errors.New("a bridge needs a pane and a run")
	}
	return &Bridge{executable: s.Executable, socket: s.Socket, workspace: s.Workspace, surface: surface, run: run}, nil
}

func absolute(path string) bool {
	return strings.HasPrefix(path, "/") && !strings.Contains(path, "\x00")
}

// Argv returns the command, or nil for a Bridge that NewBridge did not make.
func (b *Bridge) Argv() []string {
	if b == nil || b.executable == "" {
		return nil
	}
	return []string{
		b.executable, "ssh-pty-attach",
		"--socket", b.socket,
		"--workspace", string(b.workspace),
		"--surface", b.surface.String(),
		"--session-id", relay.SessionID(b.workspace, b.surface, b.run),
	}
}
