package forward

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"5173":                        "localhost:5173 -> localhost:5173",
		"8080:80":                     "localhost:8080 -> localhost:80",
		"8080:DB:5432":                "localhost:8080 -> db:5432",
		":1:h:2":                      "*:1 -> h:2",
		"*:1:h:2":                     "*:1 -> h:2",
		"[::1]:1:[fe80::1%eth0]:2":    "[::1]:1 -> [fe80::1%eth0]:2",
		"[127.0.0.1]:1:[localhost]:2": "127.0.0.1:1 -> localhost:2",
	} {
		f, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, f.String())
	}
	for _, text := range []string{"", "0", "65536", "-1", "http", "1:", "1::2", "1:::1:2", "1:[::1:2", "1:/tmp/s", "1:a\x1bb:2", "localhost:80"} {
		_, err := Parse(text)
		assert.NotEmpty(t, fault.Hint(err), "%q", text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[::1]:1:h:2")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := Parse(text); err == nil {
			again, err := Parse(parsed.Near.String() + ":" + parsed.Far.String())
			require.NoError(t, err)
			require.Equal(t, parsed.Near.Port, again.Near.Port)
			require.Equal(t, parsed.Far.Port, again.Far.Port)
		}
	})
}

func TestStopPrefersTheNearPort(t *testing.T) {
	parse := func(text string) wire.Forward {
		f, _ := Parse(text)
		return f
	}
	all := []wire.Forward{parse("1:2"), parse("2:3")}
	assert.Equal(t, all[1:], Matching(all, parse("2")))
	assert.Equal(t, all[1:], Matching(all, parse("3")))
	assert.Empty(t, Matching(all, parse("9:3")))
	assert.Equal(t, all, Matching(all, wire.Forward{}))
}

// fixture is a Set on a link to a host that echoes, and whose listeners last until stopListening is closed.
type fixture struct {
	*Set
	conn          atomic.Pointer[link.Conn]
	denied, full  atomic.Bool
	records       chan audit.Record
	watching      chan struct{}
	stopListening chan struct{}
}

func newFixture(t *testing.T) (f *fixture, cut func()) {
	f = &fixture{records: make(chan audit.Record, 9), watching: make(chan struct{}, 9), stopListening: make(chan struct{})}
	ctx, cancel := context.WithCancel(t.Context())
	f.Set = NewSet(ctx, Options{Workspace: "app", Conn: func() (*link.Conn, error) { return f.conn.Load(), nil }, Permitted: func() bool { return !f.denied.Load() }, Record: func(r audit.Record) error {
		if f.full.Load() {
			return errors.New("disk full")
		}
		f.records <- r
		return nil
	}})
	t.Cleanup(func() {
		cancel()
		f.Wait()
	})
	return f, f.connect(t)
}

func (f *fixture) connect(t *testing.T) (cut func()) {
	a, b := net.Pipe()
	near, far := link.Dial(a, link.Options{}), link.Dial(b, link.Options{Accepted: true})
	far.Handle(
		wire.DialPort.Handle(func(s *link.Stream, _ wire.Address) (none link.Empty, err error) {
			_, err = io.Copy(s, s)
			return none, err
		}),
		wire.ListListeners.Handle(func(*link.Stream, link.Empty) ([]wire.Listener, error) {
			return []wire.Listener{{Address: wire.Address{Host: "\x1b]0;x", Port: 1}, Command: "a\x1b[2J\nb"}}, nil
		}),
		wire.WatchPort.Handle(func(s *link.Stream, _ wire.PortWatch) (none link.Empty, err error) {
			f.watching <- struct{}{}
			select {
			case <-f.stopListening:
			case <-s.Context().Done():
			}
			return none, nil
		}),
	)
	f.conn.Store(near)
	cut = func() { near.Close(0) }
	t.Cleanup(cut)
	return cut
}

func freePort(t *testing.T) wire.Forward {
	address := wire.Address{Host: wire.Loopback, Port: uint16(testrig.FreePort(t))}
	return wire.Forward{Near: address, Far: address}
}

func echoes(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := conn.Write([]byte("x"))
	require.NoError(t, err)
	got := make([]byte, 1)
	_, err = conn.Read(got)
	require.NoError(t, err)
	assert.Equal(t, "x", string(got))
}

func TestTemporaryForwardEndsWithTheListenerAndNotWithTheLink(t *testing.T) {
	f, cut := newFixture(t)
	forward := freePort(t)
	require.NoError(t, f.StartTemporary(wire.PortWatch{Port: forward.Near.Port}, "%1", "a URL"))
	started := <-f.records
	assert.Equal(t, "allow %1", started.Decision+" "+started.Caller)
	<-f.watching
	cut()
	f.connect(t)
	<-f.watching
	conn, err := net.Dial("tcp", forward.Near.String())
	require.NoError(t, err)
	defer conn.Close()
	echoes(t, conn)

	close(f.stopListening)
	assert.Equal(t, audit.Closed, (<-f.records).What)
	assert.Empty(t, f.List())
	echoes(t, conn)
}

func TestNothingListensUnlessItIsAllowedAndRecorded(t *testing.T) {
	f, _ := newFixture(t)
	forward := freePort(t)
	f.denied.Store(true)
	require.ErrorContains(t, f.Start(forward, ""), "deny_methods")
	assert.Equal(t, audit.Deny, (<-f.records).Decision)
	f.denied.Store(false)
	f.full.Store(true)
	require.ErrorContains(t, f.Start(forward, ""), "disk full")
	f.full.Store(false)
	assert.Empty(t, f.List())
	require.NoError(t, f.Start(forward, ""), "a refusal left the port bound")

	f.denied.Store(true)
	conn, err := net.Dial("tcp", forward.Near.String())
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	assert.ErrorContains(t, err, "reset")
}

func TestPortIsTakenIfEitherLoopbackIs(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		own, err := net.Listen("tcp", host+":0")
		if err != nil {
			t.Skip("IPv6 is off")
		}
		f, _ := newFixture(t)
		assert.ErrorContains(t, f.StartTemporary(wire.PortWatch{Port: uint16(own.Addr().(*net.TCPAddr).Port)}, "%1", ""), "in use")
		require.NoError(t, own.Close())
	}
}

func TestListenersStayText(t *testing.T) {
	f, _ := newFixture(t)
	listeners, err := f.Listeners(t.Context())
	require.NoError(t, err)
	require.Len(t, listeners, 1)
	assert.NotRegexp(t, "[\x1b\n]", listeners[0].Host+listeners[0].Command)
}

func TestAServerOfThisMachineIsFoundWithoutBinding(t *testing.T) {
	own, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := wire.Address{Host: wire.Loopback, Port: uint16(own.Addr().(*net.TCPAddr).Port)}
	assert.True(t, isServed(t.Context(), address))
	require.NoError(t, own.Close())
	assert.False(t, isServed(t.Context(), address))
}

func TestAClashNamesTheWorkspaceThatHasThePort(t *testing.T) {
	first, _ := newFixture(t)
	second, _ := newFixture(t)
	forward := freePort(t)
	require.NoError(t, first.Start(forward, ""))
	require.ErrorContains(t, second.Start(forward, ""), "the workspace app")
	require.NoError(t, first.Stop(first.List()))
	assert.Empty(t, holderOf(forward.Near.Port))
}

func TestAForwardThatLeadsToAPortIsFound(t *testing.T) {
	f, _ := newFixture(t)
	near := freePort(t).Near
	require.NoError(t, f.Start(wire.Forward{Near: near, Far: wire.Address{Host: "127.0.0.1", Port: 5173}}, ""))
	require.NoError(t, f.Start(wire.Forward{Near: freePort(t).Near, Far: wire.Address{Host: "db.example", Port: 5432}}, ""))
	found, _ := f.Leading(5173)
	assert.Equal(t, near, found)
	_, leads := f.Leading(5432)
	assert.False(t, leads, "that is a port of another machine")
}
