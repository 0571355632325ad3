package link

import (
	"bytes"
	"net"
)

// Rehearse returns the bytes that a new connection starts with if begin is its Options.Begin.
// The calls that begin starts here have failed when Rehearse returns.
func Rehearse(begin func(*Conn)) []byte {
	var written recording
	c := New(&written, Options{})
	begin(c)
	c.Fail(net.ErrClosed)
	return written.Bytes()
}

// recording is a transport that keeps all that is written to it.
type recording struct{ bytes.Buffer }

func (r *recording) TryWrite(p []byte) int {
	n, _ := r.Write(p) // A buffer takes everything.
	return n
}

func (*recording) Close() error { return nil }
