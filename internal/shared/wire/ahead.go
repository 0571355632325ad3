package wire

import (
	"crypto/rand"
	"encoding/base64"
	"strings"

	"golang.org/x/crypto/nacl/box"
)

// maxAhead keeps the SSH command well below the 9,000 bytes that Dropbear takes.
const maxAhead = 2 << 10

// AheadKeySize is the length of a public key.
const AheadKeySize = 32

// Ahead is a copy of a connection's first frames that travels in the SSH command, since sshd takes no input until
// a round trip after that. Other users of the host can read a command, so the frames are sealed for one daemon.
// The connection still carries them, and a daemon that has opened the copy skips them there.
type Ahead string

// SealAhead returns "" if the frames are too long, or if key is not that of a Welcome.
func SealAhead(workspace string, key, frames []byte) Ahead {
	if len(key) != AheadKeySize || len(frames) > maxAhead {
		return ""
	}
	sealed, err := box.SealAnonymous([]byte(workspace+"\x00"), frames, (*[AheadKeySize]byte)(key), rand.Reader)
	if err != nil {
		return ""
	}
	return Ahead(base64.RawURLEncoding.EncodeToString(sealed))
}

func (a Ahead) split() (workspace, sealed string) {
	text, _ := base64.RawURLEncoding.DecodeString(string(a)) // What is damaged fails to open.
	workspace, sealed, _ = strings.Cut(string(text), "\x00")
	return workspace, sealed
}

// Workspace names the workspace whose daemon can open the frames.
func (a Ahead) Workspace() string {
	workspace, _ := a.split()
	return workspace
}

// AheadKey opens the frames that were sealed for one daemon. It is never stored, and ends with that process.
type AheadKey struct{ public, private *[AheadKeySize]byte }

// NewAheadKey returns a random key.
func NewAheadKey() AheadKey {
	public, private, _ := box.GenerateKey(rand.Reader) // That reader never fails.
	return AheadKey{public, private}
}

// Public is the part that SealAhead needs.
func (k AheadKey) Public() []byte { return k.public[:] }

// Open reports false if the frames were sealed for another key.
func (k AheadKey) Open(a Ahead) (frames []byte, opened bool) {
	_, sealed := a.split()
	return box.OpenAnonymous(nil, []byte(sealed), k.public, k.private)
}
