package daemon

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"time"

	"tethermux/internal/far/places"
	"tethermux/internal/far/shimapi"
)

// realClientTimeout is how long a real tmux client gets to take its answer and leave.
const realClientTimeout = 2 * time.Second

// isRealClient reports whether a connection opens as tmux's own protocol does: with the little-endian header
// of an identify message of version 8. No frame of ours starts so.
func isRealClient(frames *bufio.Reader) bool {
	const identifyFlags, identifyLongFlags, protocol = 100, 111, 8
	head, err := frames.Peek(9)
	return err == nil && (head[0] == identifyFlags || head[0] == identifyLongFlags) &&
		head[4] != 0 && string(head[1:4])+string(head[5:8]) == "\x00\x00\x00\x00\x00\x00" && head[8] == protocol
}

// refuseRealClient answers with tmux's exit message, whose text the client prints.
func (c client) refuseRealClient(sent io.Reader) {
	const exit, protocol, headerSize = 203, 8, 16
	text := "this socket is a tethermux workspace's, which a real tmux cannot talk to; run the `tmux` on PATH, " + filepath.Join(places.BinDir(), "tmux")
	pane := c.daemon.spawner.PaneOf(c.pid)
	c.announce(pane) // A script that sets its own PATH gives Claude Code the real tmux.
	shimHost{c.daemon}.Unsupported(shimapi.Origin{Caller: pane}, "a real tmux client connected to the workspace's socket")
	var message []byte
	for _, word := range []int{exit, headerSize + 4 + len(text) + 1, protocol, os.Getpid(), 1} {
		message = binary.LittleEndian.AppendUint32(message, uint32(word))
	}
	_ = c.socket.SetDeadline(time.Now().Add(realClientTimeout))
	_, _ = c.socket.Write(append(message, text+"\x00"...)) // the client may have left
	_, _ = io.Copy(io.Discard, sent)                       // closing on what it has sent would reset the connection
}
