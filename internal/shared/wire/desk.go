package wire

import (
	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

// DeskReply answers OpenURL.
type DeskReply struct {
	Error *relay.Error `json:"error,omitempty"`
}

// MaxUpload is the most bytes in one file.
const MaxUpload = 256 << 20

// Upload describes a file that the user sends.
type Upload struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// BrowserProgram is the name under which the host binary is $BROWSER.
const BrowserProgram = "tethermux-open"

// OpenerProgram is the name under which the host binary stands in for xdg-open.
const OpenerProgram = "xdg-open"

// Clipboard is text that a pane offers to the user's clipboard.
type Clipboard struct {
	From relay.SurfaceID `json:"from"`
	Text []byte          `json:"text"`
}

// Alert is a pane's change of state that the user is to be told of.
type Alert struct {
	Pane   relay.SurfaceID   `json:"pane"`
	Name   string            `json:"name,omitempty"`
	Status agentstate.Status `json:"status"`
	// Program is the path of the host binary, which takes an answer there.
	Program string `json:"program,omitempty"`
}
