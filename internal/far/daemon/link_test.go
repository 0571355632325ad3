package daemon

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/linktest"
	"tethermux/internal/test/testrig"
)

func TestClipboardWritesOnASlowLinkGiveWayToTheLatestAndToASplit(t *testing.T) {
	r := startRig(t, "exec cat")
	r.network = linktest.Network{RTT: 20 * time.Millisecond, Rate: 125e3}
	var copies atomic.Int64
	latest := make(chan struct{})
	r.connect("p", wire.Copy.Handle(func(_ *link.Stream, c wire.Clipboard) (link.Empty, error) {
		copies.Add(1)
		if string(c.Text) == "latest" {
			close(latest)
		}
		return link.Empty{}, nil
	}))
	const writes = 200
	text := strings.Repeat("x", 64<<10) // Each takes the link most of a second.
	for range writes {
		r.runTmux(text, "load-buffer", "-w", "-b", "b", "-")
	}
	r.runTmux("", "split-window", "-d", "exec cat")
	r.runTmux("", "set-buffer", "-w", "latest")
	<-latest
	assert.Less(t, copies.Load(), int64(writes/2))
	assert.NotNil(t, r.uplink.current(), "the link was never taken for silent")
}

func TestAStalledForwardGoesWithItsLink(t *testing.T) {
	r := startRig(t, "exec cat")
	near := r.connect("p")
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	forward := wire.DialPort.Open(t.Context(), near.Conn, wire.Address{Host: wire.Loopback, Port: listener.Addr().(*net.TCPAddr).AddrPort().Port()})
	server, err := listener.AcceptTCP()
	require.NoError(t, err)
	defer server.Close()
	// Neither end reads, so the daemon comes to wait in both directions.
	go func() { _, _ = forward.Write(make([]byte, 16*link.Window)) }()
	written := make(chan error)
	go func() {
		_, err := server.Write(make([]byte, 16*link.Window))
		written <- err
	}()
	testrig.Until(t, "a window has been sent", func() bool { return near.end.Written() > link.Window })

	near.cut()
	assert.Contains(t, []syscall.Errno{syscall.ECONNRESET, syscall.EPIPE}, errnoOf(<-written))
}

func errnoOf(err error) syscall.Errno {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno
}

func TestAQuestionEndsWithItsCallerAndItsCallerWithTheLink(t *testing.T) {
	r := startRig(t, "exec cat")
	questions := make(chan *link.Stream)
	near := r.connect("p", wire.OpenURL.Handle(func(s *link.Stream, _ wire.Entry) (wire.DeskReply, error) {
		questions <- s
		_, err := io.Copy(io.Discard, s)
		return wire.DeskReply{}, err
	}))
	browse := wire.Invocation{Argv: []string{"https://example.com/"}}
	caller := r.dial()
	wire.Browse.Open(t.Context(), caller, browse)
	question := <-questions
	r.runTmux("", "split-window", "-d", "exec cat")
	require.NoError(t, question.Context().Err(), "it holds up no other call")
	caller.Close(0)
	<-question.Context().Done()
	require.NoError(t, near.Err())

	call := wire.Browse.Open(t.Context(), r.dial(), browse)
	<-questions
	near.cut()
	_, err := call.Wait()
	assert.ErrorContains(t, err, "was not opened")
}

func TestACallWithVeryManyWordsKeepsTheLink(t *testing.T) {
	r := startRig(t, "exec cat >/dev/null")
	near := r.connect("p")
	r.runTmux("", append([]string{"split-window", "-d", "exec cat", ";", "send-keys"}, slices.Repeat([]string{"a"}, 70_000)...)...)
	assert.NoError(t, near.Err())
}
