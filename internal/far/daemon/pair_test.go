package daemon

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"tethermux/internal/far/connect"
	nearclient "tethermux/internal/near/client" //nolint:depguard // The test joins both sides.
	"tethermux/internal/near/config"            //nolint:depguard // As above.
	"tethermux/internal/near/state"             //nolint:depguard // As above.
	"tethermux/internal/near/transport"         //nolint:depguard // As above.
	"tethermux/internal/near/viewer/pick"       //nolint:depguard // As above.
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/linktest"
	"tethermux/internal/test/testrig"
	near "tethermux/relay/proxy" //nolint:depguard // As above.
)

// pair is a real daemon and a real proxy in this process, with a network between them that the test can break.
type pair struct {
	*rig
	folder   state.Folder
	settings config.Settings
	// sent is given all that a proxy writes to the network.
	sent  func(*proxyRun, []byte)
	links sync.WaitGroup

	// commands is held for reading while a command of the user's has the folder open.
	commands sync.RWMutex

	// mu guards the rest, and the rig's network.
	mu sync.Mutex
	// nearEnd and farEnd are those of the last link. While down is set, a dial waits.
	nearEnd, farEnd *linktest.End
	down            bool
	up              syncutil.Broadcast
	proxy           *proxyRun
}

// proxyRun is one proxy, on a terminal of its own.
type proxyRun struct {
	keyboard *os.File
	signals  chan os.Signal
	// ended is closed once err and stderr are final.
	ended  chan struct{}
	err    error
	stderr strings.Builder
}

func newPair(r *rig, settings config.Settings, sent func(*proxyRun, []byte)) *pair {
	p := &pair{rig: r, folder: state.Folder{Name: r.name, Path: r.t.TempDir()}, settings: settings, sent: sent}
	p.startProxy()
	r.t.Cleanup(func() {
		p.stopProxy()
		p.links.Wait()
	})
	return p
}

func (p *pair) startProxy() {
	blocking, tty, err := pty.Open()
	require.NoError(p.t, err)
	defer blocking.Close()
	require.NoError(p.t, pty.Setsize(tty, &pty.Winsize{Cols: 200, Rows: 50}))
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	require.NoError(p.t, err)
	master := sock.Pollable(fd, "master") // Closing it ends its reads and writes.
	run := &proxyRun{keyboard: master, signals: make(chan os.Signal, 1), ended: make(chan struct{})}
	p.mu.Lock()
	p.proxy = run
	p.mu.Unlock()
	go func() {
		defer close(run.ended)
		var terminal sync.WaitGroup
		terminal.Go(func() { answerProbes(master) })
		_, run.err = near.Run(near.Options{
			Folder: p.folder, Target: transport.Target{Kind: transport.SSH, Dest: "far.invalid"}, Connection: near.Through(p), Settings: p.settings,
			Viewer: pick.Choice{Plain: true}, Stdin: tty, Stdout: tty, Stderr: &run.stderr, Signals: run.signals, Debug: zerolog.Nop(),
		})
		tty.Close()
		master.Close()
		terminal.Wait()
	}()
}

// answerProbes plays a terminal that tells its kind, for which a proxy would otherwise wait as it ends.
func answerProbes(master *os.File) {
	buf := make([]byte, 32<<10)
	for {
		n, err := master.Read(buf)
		if err != nil {
			return
		}
		if bytes.Contains(buf[:n], []byte("\x1b[c")) {
			_, _ = master.WriteString("\x1b[?62c") // The proxy may have ended.
		}
	}
}

func (p *pair) stopProxy() {
	syncutil.TrySend[os.Signal](p.proxy.signals, syscall.SIGTERM)
	<-p.proxy.ended
	assert.NotContains(p.t, p.proxy.stderr.String(), "quarantined")
}

// crashProxy leaves the daemon and the workspace's folder as a proxy does that is killed: what it does as it ends reaches neither.
func (p *pair) crashProxy() {
	p.setDown(true)
	p.withLink(func(nearEnd, _ *linktest.End) { nearEnd.Cut() })
	p.commands.Lock()
	defer p.commands.Unlock()
	left := p.t.TempDir()
	require.NoError(p.t, copyFolder(left, p.folder.Path))
	p.stopProxy()
	require.NoError(p.t, os.RemoveAll(p.folder.Path))
	require.NoError(p.t, syscall.Rename(left, p.folder.Path))
	p.setDown(false)
}

// copyFolder leaves out a file that goes while it is copied.
func copyFolder(to, from string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o700)
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if os.IsNotExist(err) {
			return nil
		}
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, name), data, 0o600)
	})
}

// awaitAttached starts another proxy if the first link of this one was broken, which is reported and not tried again.
func (p *pair) awaitAttached() {
	p.t.Helper()
	testrig.Until(p.t, "the proxy is attached", func() bool {
		if syncutil.IsClosed(p.proxy.ended) {
			require.ErrorContains(p.t, p.proxy.err, "outcome unknown", p.proxy.stderr.String())
			p.startProxy()
		}
		status, _ := nearclient.ProxyStatus(p.name) // It may have yet to listen.
		return status.Attached
	})
}

func (p *pair) setDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
	p.up.Notify()
}

func (p *pair) setNetwork(network linktest.Network) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.network = network
}

// withLink calls change with the ends of the last link, if there has been one.
func (p *pair) withLink(change func(nearEnd, farEnd *linktest.End)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nearEnd != nil {
		change(p.nearEnd, p.farEnd)
	}
}

func (p *pair) press(keys string) {
	p.mu.Lock()
	keyboard := p.proxy.keyboard
	p.mu.Unlock()
	_, _ = keyboard.WriteString(keys) // The proxy may have ended.
}

// Dial implements the proxy's dialer.
func (p *pair) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.down && ctx.Err() == nil {
		up := p.up.Next()
		p.mu.Unlock()
		select {
		case <-up:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	nearEnd, farEnd := p.network.Pipe()
	p.nearEnd, p.farEnd = nearEnd, farEnd
	context.AfterFunc(p.t.Context(), farEnd.Cut)
	p.links.Go(func() { p.handOver(farEnd) })
	run := p.proxy
	return tapped{nearEnd, func(data []byte) { p.sent(run, data) }}, nil
}

func (*pair) LoginAge() time.Duration { return 0 }
func (*pair) Route() transport.Route  { return transport.Route{} }

type tapped struct {
	*linktest.End
	sent func([]byte)
}

func (t tapped) Write(p []byte) (int, error) {
	t.sent(p)
	return t.End.Write(p)
}

// handOver plays the link process, which reads up to the hello and then gives the daemon its connection.
func (p *pair) handOver(end *linktest.End) {
	first := link.New(end, link.Options{Accepted: true, Unbuffered: true})
	first.Handle(wire.Attach.Handle(func(call *link.Stream, hello wire.Hello) (wire.Exit, error) {
		replayed := struct {
			io.Reader
			io.WriteCloser
		}{io.MultiReader(bytes.NewReader(call.Surrender(wire.CloseTimeout)), end), end}
		s, err := p.connections.attach(link.New(replayed, link.Options{Accepted: true, Paced: true, Compress: true}), connect.Offer{Hello: &hello})
		if err == nil {
			s.serve()
			end.Close() // The reply below is not the daemon's.
		}
		return wire.Exit{}, err
	}).Inline())
	_ = first.Serve() // Every link ends.
}

// userTmux runs `tethermux tmux`, through the proxy.
func (p *pair) userTmux(argv ...string) (int, error) {
	p.commands.RLock()
	defer p.commands.RUnlock()
	stored, err := p.folder.Load()
	if err != nil {
		return 1, err
	}
	w := nearclient.Workspace{
		Folder: p.folder, Stored: stored, Settings: func() *config.Settings { return &p.settings },
		Connect: func(_ context.Context, begin func(*link.Conn)) (nearclient.Joined, error) {
			conn, err := nearclient.DialProxy(p.name)
			if err == nil {
				begin(conn)
			}
			return nearclient.Joined{Conn: conn, Leave: func() { conn.Close(0) }}, err
		},
	}
	return w.Tmux(context.Background(), argv, nearclient.Streams{})
}

// teamTmux runs tmux as a program on the host does, and returns its status and what it has complained of.
func (p *pair) teamTmux(argv ...string) (wire.ExitCode, string) {
	socket, err := sock.Dial(p.socket)
	if !assert.NoError(p.t, err) {
		return 1, ""
	}
	conn := link.Dial(socket, link.Options{})
	defer conn.Close(0)
	call := wire.Invoke.Open(context.Background(), conn, wire.Invocation{Argv: argv})
	var stderr []byte
	for event := (wire.CallEvent{}); err == nil; event, err = link.Receive[wire.CallEvent](call.Stream) {
		stderr = append(stderr, event.Stderr...)
	}
	code, err := call.Wait()
	assert.NoError(p.t, err)
	return code, string(stderr)
}
