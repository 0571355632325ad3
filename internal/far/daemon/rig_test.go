package daemon

import (
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/far/connect"
	"tethermux/internal/far/proc"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/linktest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

var children = sync.OnceValue(func() *proc.Children { return proc.NewChildren(keepertest.Start()) })

// rig is a whole daemon in this process, with a real lead.
type rig struct {
	*Daemon
	t testing.TB
	// network and rules are those of the next link.
	network linktest.Network
	rules   wire.Rules
}

// startRig starts a workspace whose lead runs a script, with no proxy attached.
func startRig(t testing.TB, script string) *rig {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("TETHERMUX_TMPDIR", testrig.ShortDir(t))
	r := &rig{t: t, rules: wire.Rules{Policy: authz.DefaultPolicy()}}
	d, err := start(&connect.Offer{
		Hello: &wire.Hello{Name: "w", Rules: r.rules, Launch: &wire.Launch{Workspace: relay.NewWorkspaceID()}},
		Lead:  &wire.Invocation{Argv: []string{"/bin/sh", "-c", script}, Env: []string{"PATH=/usr/bin:/bin", "SHELL=/bin/sh"}, Dir: "/"},
	}, children())
	require.NoError(t, err)
	r.Daemon = d
	d.configure(r.rules)
	d.startReading()
	go socketServer{d}.accept(d.upkeep.listener, func() {})
	go func() {
		defer close(d.ended)
		defer d.cleanUp()
		d.runUntilEmpty()
	}()
	t.Cleanup(func() {
		_ = d.kill(relay.NoSurface)
		<-d.ended
	})
	return r
}

// proxy is the near end of a link. It allows every request, and acknowledges no entry.
type proxy struct {
	*link.Conn
	t       testing.TB
	end     *linktest.End
	attach  link.Call[wire.Exit]
	welcome wire.Welcome
	serving sync.WaitGroup
}

// connect attaches a proxy that serves these methods too.
func (r *rig) connect(id string, handlers ...link.Handler) *proxy {
	r.t.Helper()
	nearEnd, farEnd := r.network.Pipe()
	p := &proxy{Conn: link.New(nearEnd, link.Options{Paced: true}), t: r.t, end: nearEnd}
	p.Handle(append(handlers, wire.Journal.Handle(allowAll))...)
	p.KeepAlive(wire.Heartbeat)
	hello := wire.Hello{Name: r.name, Proxy: id, Rules: r.rules}
	s, err := r.connections.attach(link.New(farEnd, link.Options{Accepted: true, Paced: true, Compress: true}), connect.Offer{Hello: &hello})
	require.NoError(r.t, err)
	p.serving.Go(s.serve)
	p.serving.Go(func() { _ = p.Serve() })
	r.t.Cleanup(p.cut)
	p.attach = wire.Attach.Open(r.t.Context(), p.Conn, hello)
	p.welcome, err = link.Receive[wire.Welcome](p.attach.Stream)
	require.NoError(r.t, err)
	return p
}

func allowAll(s *link.Stream, _ wire.JournalRequest) (link.Empty, error) {
	for {
		e, err := link.Receive[wire.Entry](s)
		if err != nil {
			return link.Empty{}, err
		}
		if e.What == wire.Asked {
			link.Post(s, wire.Answer{Verdict: &wire.Verdict{Number: e.Number, Surface: e.Next, Run: 1}})
		}
	}
}

// cut returns once both ends have let go of the link.
func (p *proxy) cut() {
	p.end.Cut()
	p.serving.Wait()
}

// dial connects to the daemon's socket, as a program on the host does.
func (r *rig) dial() *link.Conn {
	r.t.Helper()
	socket, err := sock.Dial(r.socket)
	require.NoError(r.t, err)
	conn := link.Dial(socket, link.Options{})
	r.t.Cleanup(func() { conn.Close(0) })
	return conn
}

// runTmux runs a tmux command that must succeed, and returns its output.
func (r *rig) runTmux(stdin string, argv ...string) string {
	r.t.Helper()
	conn := r.dial()
	defer conn.Close(0)
	call := wire.Invoke.Open(r.t.Context(), conn, wire.Invocation{Argv: argv})
	_, _ = io.WriteString(call, stdin) // A command that reads nothing may have ended by now.
	_ = call.CloseWrite()
	out, err := io.ReadAll(call)
	require.NoError(r.t, err)
	code, err := call.Wait()
	require.NoError(r.t, err)
	require.Zero(r.t, code, "tmux %q", argv)
	return string(out)
}

// awaitText reads a stream until its bytes, or one of its events, hold the text.
func awaitText(t *testing.T, s *link.Stream, text string) {
	t.Helper()
	for seen := ""; !strings.Contains(seen, text); {
		m, err := s.Next()
		require.NoError(t, err, "%q did not come in %q", text, seen)
		seen += string(m.Payload)
	}
}
