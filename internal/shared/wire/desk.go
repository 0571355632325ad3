package wire

import "tethermux/relay"

// Frames of a request that waits for the user. It has no entry number and is never in a journal,
// so it holds up no other call and cannot be replayed. The stream pairs the two.
const (
	KindDeskRequest Kind = 110 // far to near: an Entry with Caller and Line
	KindDeskReply   Kind = 111 // DeskReply
	KindBrowse      Kind = 112 // $BROWSER to daemon: Invocation, whose one argument is the URL
)

// DeskReply answers a KindDeskRequest.
type DeskReply struct {
	Error *relay.Error `json:"error,omitempty"`
}

// FeatureUploads is a stream with an Upload as its header. Near sends the file's bytes and ends its
// data. Once far has the whole file, it answers with the path.
const FeatureUploads Feature = "uploads"

// MaxUpload is the most bytes in one file.
const MaxUpload = 256 << 20

// Upload describes a file that the user sends.
type Upload struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// BrowserProgram is the name under which the host binary is $BROWSER.
const BrowserProgram = "tethermux-open"
