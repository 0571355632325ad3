package wire

import "tethermux/relay"

// DeskReply answers a KindDeskRequest.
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
