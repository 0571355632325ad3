package link

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"tethermux/internal/test/linktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	instant = linktest.Network{}
	// slow is 1 Mbit/s.
	slow = linktest.Network{RTT: 100 * time.Millisecond, Rate: 125e3}
)

var (
	echo = Method[string, string]{Name: "echo", Class: Command, Limit: 4 << 20}
	// hold lasts until its caller leaves, and reads nothing.
	hold = Method[Empty, Empty]{Name: "hold"}
	// flood sends bytes without end, in the class that is asked for.
	flood = Method[Class, Empty]{Name: "flood"}
	// mirror sends back each message until the caller ends its bytes, and replies with their count.
	mirror = Method[Empty, int]{Name: "mirror", Class: Bulk}
	// custom is for a test to serve.
	custom = Method[Empty, Empty]{Name: "custom"}
)

func serveHold(s *Stream, _ Empty) (Empty, error) {
	<-s.Context().Done()
	return Empty{}, nil
}

func serveFlood(s *Stream, class Class) (none Empty, err error) {
	s.SetClass(class)
	for chunk := make([]byte, 16<<10); err == nil; {
		_, err = s.Write(chunk)
	}
	return none, err
}

func serveMirror(s *Stream, _ Empty) (count int, err error) {
	for ; err == nil; count++ {
		var m Message
		m, err = s.Next()
		if err != nil || !m.IsEvent && len(m.Payload) == 0 {
			break
		}
		err = s.send(m.kind(), m.Payload)
	}
	return count, err
}

// start serves one end of a connection until the test ends.
func start(t *testing.T, transport io.ReadWriteCloser, o Options, handlers ...Handler) *Conn {
	c := New(transport, o)
	c.Handle(append(handlers, echo.Handle(func(_ *Stream, text string) (string, error) { return text, nil }),
		hold.Handle(serveHold), flood.Handle(serveFlood), mirror.Handle(serveMirror))...)
	served := make(chan error)
	go func() { served <- c.Serve() }()
	t.Cleanup(func() {
		c.Close(0)
		assert.ErrorIs(t, <-served, Lost)
	})
	return c
}

// pair is both ends of a connection. Each serves the methods above, and the same handlers.
type pair struct {
	near, far       *Conn
	nearEnd, farEnd *linktest.End
}

func connect(t *testing.T, network linktest.Network, o Options, handlers ...Handler) (p pair) {
	p.nearEnd, p.farEnd = network.Pipe()
	p.near = start(t, p.nearEnd, o, handlers...)
	o.Accepted = true
	p.far = start(t, p.farEnd, o, handlers...)
	return p
}

// connectPaced returns a link whose ends have measured the empty network, as they do when a proxy attaches.
func connectPaced(t *testing.T, network linktest.Network) pair {
	p := connect(t, network, Options{Paced: true})
	p.near.Ping()
	p.far.Ping()
	return p
}

// open returns both ends of a new call of custom. It replaces the callee's other methods.
func (p pair) open() (caller, callee *Stream) {
	called := make(chan *Stream)
	p.far.Handle(custom.Handle(func(s *Stream, _ Empty) (Empty, error) {
		called <- s
		return serveHold(s, Empty{})
	}))
	return custom.Start(p.near, Empty{}, Window).Stream, <-called
}

// requireWorking makes a call, and returns how long that took.
func requireWorking(t *testing.T, c *Conn) time.Duration {
	t.Helper()
	began := time.Now()
	reply, err := echo.Call(t.Context(), c, "hello")
	require.NoError(t, err)
	require.Equal(t, "hello", reply)
	return time.Since(began)
}

// simulate runs a test on a simulated clock.
func simulate(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func streamCount(c *Conn) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.streams)
}
