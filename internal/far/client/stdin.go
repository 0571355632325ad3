package client

import (
	"os"
	"sync"

	"tethermux/internal/shared/link"
)

// stdin passes this process's input to one call after another, for a call that moves to the next daemon.
type stdin struct {
	// chunks is closed at the end of the input. It is nil until a call wants that.
	chunks chan []byte
	unsent []byte
	// stop ends the input for the current call.
	stop    func()
	sending sync.WaitGroup
}

// sendTo sends the input until it or the call ends, or stop is called.
func (in *stdin) sendTo(call *link.Stream) {
	if in.chunks == nil {
		in.chunks = make(chan []byte)
		go in.read()
	}
	stopped := make(chan struct{})
	in.stop = sync.OnceFunc(func() { close(stopped) })
	in.sending.Go(func() {
		defer call.CloseWrite() //nolint:errcheck // The call may have ended.
		for more := true; more; {
			n, err := call.Write(in.unsent)
			in.unsent = in.unsent[n:]
			if err != nil {
				return
			}
			select {
			case in.unsent, more = <-in.chunks:
			case <-stopped:
				return
			case <-call.Context().Done():
				return
			}
		}
	})
}

func (in *stdin) read() {
	defer close(in.chunks)
	// One buffer is being sent while the other is filled.
	for buffers := [2][]byte{make([]byte, link.MaxChunk), make([]byte, link.MaxChunk)}; ; buffers[0], buffers[1] = buffers[1], buffers[0] {
		n, _ := os.Stdin.Read(buffers[0]) // Input that cannot be read ends there.
		if n == 0 {
			return
		}
		in.chunks <- buffers[0][:n]
	}
}
