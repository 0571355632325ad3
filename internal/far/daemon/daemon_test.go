//go:build unported

package daemon

import (
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/far/login"
	"tethermux/internal/far/proc"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

var children = sync.OnceValue(func() *proc.Children { return proc.NewChildren(keepertest.Start()) })

// daemonRig is a whole daemon in this process, with a real lead, and the near end of its first link.
type daemonRig struct {
	*Daemon
	*nearEnd
}

func startDaemonRig(t *testing.T, lead string) daemonRig {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("TETHERMUX_TMPDIR", testrig.ShortDir(t))
	env := []string{"PATH=/usr/bin:/bin", "SHELL=/bin/sh"}
	offer := linkOffer{Hello: wire.Hello{
		Name: "w", Proxy: "p", Rules: wire.Rules{Policy: authz.DefaultPolicy()},
		Launch: &wire.Launch{Workspace: relay.NewWorkspaceID(), View: &wire.Open{Credit: 1 << 20, Lead: true}},
	}}
	d, err := newDaemon(&offer, env, children())
	require.NoError(t, err)
	listener, err := sock.NewListener(d.socket)
	require.NoError(t, err)
	d.upkeep = startUpkeep(identity{Name: d.name, Daemon: d.id, Socket: d.socket}, listener, d.log)
	require.NoError(t, d.startLead(wire.Invocation{Argv: []string{"/bin/sh", "-c", lead}, Env: env, Dir: "/"}, wire.Purpose{}, wire.Size{}))
	near, far := net.Pipe()
	r := daemonRig{d, &nearEnd{t: t, conn: near, link: newLink(far)}}
	d.attachFirstLink(r.link, offer)
	go d.accept(listener)
	go func() {
		d.runUntilEmpty()
		d.upkeep.stop()
		close(d.ended)
	}()
	t.Cleanup(func() {
		near.Close()
		d.kill(wire.Kill{Daemon: d.id, Surface: relay.NoSurface})
		<-d.ended
	})
	return r
}

// awaitFrame skips frames up to one of this kind that holds the text.
func awaitFrame(t *testing.T, conn net.Conn, kind wire.Kind, text string) wire.Frame {
	t.Helper()
	for {
		f, err := wire.ReadFrame(conn, nil)
		require.NoError(t, err, "before frame %d with %q", kind, text)
		if f.Kind == kind && strings.Contains(string(f.Payload), text) {
			return f
		}
	}
}

func (r daemonRig) dial(first wire.Frame) net.Conn {
	r.t.Helper()
	conn, err := sock.Dial(r.socket)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	require.NoError(r.t, wire.WriteFrame(conn, first))
	return conn
}

func TestLinkCarriesKeysOutputTitlesAndTheEnd(t *testing.T) {
	r := startDaemonRig(t, `read line; printf '\033]2;%s\a' "$line"; read line; exit 3`)
	awaitFrame(t, r.conn, wire.KindCaughtUp, "")
	require.NoError(t, wire.WriteFrame(r.conn, wire.Frame{Kind: 255}), "an unknown kind is skipped")
	require.NoError(t, wire.WriteFrame(r.conn, wire.Frame{Kind: wire.KindInput, Stream: wire.FirstView, Payload: []byte("hello\r")}))
	awaitFrame(t, r.conn, wire.KindUpdate, `"title":"hello"`)
	require.NoError(t, wire.WriteFrame(r.conn, wire.Frame{Kind: wire.KindStatus, Stream: 9}))
	assert.EqualValues(t, 9, awaitFrame(t, r.conn, wire.KindStatus, `"attached":true`).Stream)

	require.NoError(t, wire.WriteFrame(r.conn, wire.Frame{Kind: wire.KindInput, Stream: wire.FirstView, Payload: []byte("\r")}))
	awaitFrame(t, r.conn, wire.KindExit, `"status":3`)
	r.conn.Close()
	<-r.ended
	assert.Len(t, filesIn(login.StateDirs(), key("w"), journalSuffix), 1, "nothing was acknowledged")
	assert.Empty(t, readMarkers(login.StateDirs(), ""))
	assert.NoFileExists(t, r.socket)
}

func TestKillIsVoidUnlessItNamesThisDaemon(t *testing.T) {
	r := startDaemonRig(t, "exec cat")
	r.conn.Close()
	other := r.dial(wire.Message(wire.KindKill, 0, wire.Kill{Daemon: "other", Surface: relay.NoSurface}))
	assert.Equal(t, wire.KillVoid, string(awaitFrame(t, other, wire.KindDone, "").Payload))
	listing, err := listWorkspaces()
	require.NoError(t, err)
	require.Len(t, listing, 1)
	assert.Len(t, listing[0].Panes, 1)

	own := r.dial(wire.Message(wire.KindKill, 0, wire.Kill{Daemon: r.id, Surface: relay.NoSurface}))
	assert.Empty(t, awaitFrame(t, own, wire.KindDone, "").Payload)
	<-r.ended
}

func TestOfferOfALinkProcessThatGaveUpFencesNothing(t *testing.T) {
	r := startDaemonRig(t, "exec cat")
	process, gone := net.Pipe()
	gone.Close()
	_, err := r.acceptLink(process, newLink(quiet{}), linkOffer{Hello: wire.Hello{Proxy: "stale"}})
	require.Error(t, err)
	assert.Same(t, r.link, r.uplink.current())
}

func TestConsoleWithNoRowsShowsThePaneAndDetaches(t *testing.T) {
	r := startDaemonRig(t, "echo shown; exec cat")
	r.conn.Close()
	console := r.dial(wire.Invocation{Argv: []string{"attach"}, Size: wire.Size{Cols: 80}}.Frame())
	awaitFrame(t, console, wire.KindStdout, "shown")
	require.NoError(t, wire.WriteFrame(console, wire.Message(wire.KindResize, 0, wire.Size{})))
	require.NoError(t, wire.WriteFrame(console, wire.Frame{Kind: wire.KindStdin, Payload: []byte("\x02d")}))
	assert.Zero(t, awaitFrame(t, console, wire.KindReturn, "").Stream)
}
