package wire

import (
	"io"
	"time"
)

// Watched returns a reader that closes stream and fails with ErrSilent if a read waits for longer than
// silence. Unlike Conn.Watch, it does not count the time that its caller spends between reads.
func Watched(stream io.ReadCloser, silence time.Duration) io.Reader { return watched{stream, silence} }

type watched struct {
	stream  io.ReadCloser
	silence time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	timer := time.AfterFunc(w.silence, func() { w.stream.Close() })
	n, err := w.stream.Read(p)
	if !timer.Stop() {
		return n, ErrSilent
	}
	return n, err
}
