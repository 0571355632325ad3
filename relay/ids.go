// Package relay defines the requests that a far workspace may make of the
// near proxy: their methods, parameters, encoding and error codes.
package relay

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// WorkspaceID names a workspace: 32 lower-case hex digits, chosen by the proxy that created it.
type WorkspaceID string

const workspaceIDBytes = 16

// NewWorkspaceID returns a random id.
func NewWorkspaceID() WorkspaceID {
	var b [workspaceIDBytes]byte
	_, _ = rand.Read(b[:]) // never fails, by its contract
	return WorkspaceID(hex.EncodeToString(b[:]))
}

// Valid reports whether id has the form that NewWorkspaceID gives.
func (id WorkspaceID) Valid() bool {
	return len(id) == 2*workspaceIDBytes && strings.Trim(string(id), "0123456789abcdef") == ""
}

// SurfaceID names a pane, written "%3". It is a number so that it can carry no far text.
type SurfaceID int32

const (
	// Lead is the first pane of a workspace.
	Lead SurfaceID = 0
	// NoSurface stands for an absent or unknown pane, and is written "".
	NoSurface SurfaceID = -1
)

// ParseSurfaceID accepts only the form that String gives for a pane.
func ParseSurfaceID(text string) (SurfaceID, error) {
	n, err := strconv.ParseInt(strings.TrimPrefix(text, "%"), 10, 32)
	if id := SurfaceID(n); err == nil && id >= 0 && id.String() == text {
		return id, nil
	}
	return NoSurface, fmt.Errorf("%.40q is not a pane id such as %%3", text)
}

func (id SurfaceID) String() string {
	if id < 0 {
		return ""
	}
	return "%" + strconv.Itoa(int(id))
}

// MarshalText implements encoding.TextMarshaler.
func (id SurfaceID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *SurfaceID) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*id = NoSurface
		return nil
	}
	*id, err = ParseSurfaceID(string(text))
	return err
}

// Run counts the processes that a pane has had, from 1.
type Run uint32

// SessionID names one run of one pane.
func SessionID(workspace WorkspaceID, surface SurfaceID, run Run) string {
	return fmt.Sprintf("%s-%d-%d", workspace, int32(surface), run)
}
