package proxy

import (
	"context"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/near/viewer"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

const timeout = 30 * time.Second

func receive[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(timeout):
		require.FailNow(t, "still waiting for "+what)
		panic("unreachable")
	}
}

type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, p...)
	return len(p), nil
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text)
}

// fakeViewer is a viewer that only notes what it is told.
type fakeViewer struct {
	mu      sync.Mutex
	bridges [][]string
	opened  []relay.SurfaceID
	scene   viewer.Scene
}

func (w *fakeViewer) Open(_ context.Context, _ *viewer.Scene, p *viewer.Pane) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bridges, w.opened = append(w.bridges, p.Bridge), append(w.opened, p.ID)
	return "local" + p.ID.String(), nil
}

func (w *fakeViewer) Sync(_ context.Context, s *viewer.Scene) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.scene = *s
	return nil
}

func (*fakeViewer) Home() string                            { return "home" }
func (*fakeViewer) Dismiss(context.Context, []string) error { return nil }
func (*fakeViewer) Close(context.Context) error             { return nil }

func (w *fakeViewer) seen() (opened []relay.SurfaceID, scene *viewer.Scene) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(slices.Values(w.opened)), new(w.scene)
}

// rig is a real proxy on a real terminal, whose host is the test.
type rig struct {
	t       *testing.T
	options Options
	log     logDir
	viewer  fakeViewer
	// screen is all that the terminal got.
	screen, stderr transcript
	keyboard       *os.File
	signals        chan os.Signal
	dials          chan io.ReadWriteCloser

	proxy  *Proxy
	done   chan struct{}
	status int
	err    error
}

func newRig(t *testing.T) *rig {
	t.Setenv("TETHERMUX_TMPDIR", testrig.ShortDir(t))
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	folder, err := state.For("box")
	require.NoError(t, err)
	master, tty, err := pty.Open()
	require.NoError(t, err)
	require.NoError(t, pty.Setsize(master, &pty.Winsize{Cols: 200, Rows: 24}))
	r := &rig{t: t, log: logDir(folder.Path), keyboard: master, signals: make(chan os.Signal, 1), dials: make(chan io.ReadWriteCloser)}
	var reader sync.WaitGroup
	reader.Go(func() { _, _ = io.Copy(&r.screen, master) })
	t.Cleanup(func() {
		tty.Close()
		reader.Wait()
		master.Close()
	})
	r.options = Options{
		Folder: folder, Target: transport.Target{Kind: transport.SSH, Dest: "far.invalid"}, Settings: config.Default(),
		Viewer: pick.Choice{Backend: &r.viewer}, Stdin: tty, Stdout: tty, Stderr: &r.stderr, Signals: r.signals, Debug: zerolog.Nop(),
	}
	return r
}

// Dial implements dialer. It waits until the test answers.
func (r *rig) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	select {
	case stream := <-r.dials:
		return stream, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*rig) LoginAge() time.Duration { return 0 }
func (*rig) Route() transport.Route  { return transport.Route{} }

// start runs a proxy, and returns the far end of its first link.
func (r *rig) start() *fakeHost {
	p, err := newProxy(r.options)
	require.NoError(r.t, err)
	done := make(chan struct{})
	p.connector.dialer = r
	r.proxy, r.done = p, done
	go func() {
		defer close(done)
		r.status, r.err = p.lead.run()
	}()
	r.t.Cleanup(func() {
		p.detach("the test is over")
		receive(r.t, "the proxy's end", done)
	})
	return r.answer()
}

// attach starts a proxy for a running workspace that holds the lead.
func (r *rig) attach() *fakeHost {
	h := r.start()
	h.welcome(welcomeWith(0))
	return h
}

func (r *rig) answer() *fakeHost {
	near, far := net.Pipe()
	select {
	case r.dials <- near:
	case <-r.done:
		require.FailNow(r.t, "the proxy ended, and did not dial", "%v", r.err)
	case <-time.After(timeout):
		require.FailNow(r.t, "the proxy did not dial")
	}
	h := newFakeHost(r.t, far)
	h.awaitHello()
	return h
}

func (r *rig) wait() (int, error) {
	r.t.Helper()
	receive(r.t, "the proxy's end", r.done)
	return r.status, r.err
}

// stop checks that the proxy is still up, and ends on a signal.
func (r *rig) stop() {
	r.t.Helper()
	r.signals <- syscall.SIGTERM
	status, err := r.wait()
	require.NoError(r.t, err)
	require.Equal(r.t, 128+int(syscall.SIGTERM), status)
}

// shows waits for the viewer to open these panes, and checks that it ran nothing but their bridges.
func (r *rig) shows(want ...relay.SurfaceID) {
	r.t.Helper()
	testrig.Until(r.t, "the viewer", func() bool {
		opened, _ := r.viewer.seen()
		return len(opened) >= len(want)
	})
	opened, _ := r.viewer.seen()
	assert.Equal(r.t, want, opened)
	executable, err := os.Executable()
	require.NoError(r.t, err)
	r.viewer.mu.Lock()
	defer r.viewer.mu.Unlock()
	for i, id := range r.viewer.opened {
		assert.Equal(r.t, []string{
			executable, "ssh-pty-attach", "--socket", r.proxy.control.path, "--workspace", string(workspaceID),
			"--surface", id.String(), "--session-id", relay.SessionID(workspaceID, id, 1),
		}, r.viewer.bridges[i])
	}
}

// scene waits for the viewer to be told a scene of some kind.
func (r *rig) scene(wanted func(*viewer.Scene) bool) (scene *viewer.Scene) {
	r.t.Helper()
	testrig.Until(r.t, "a scene", func() bool {
		_, scene = r.viewer.seen()
		return wanted(scene)
	})
	return scene
}

// memory returns the bytes in use, and all that were ever allocated.
func memory() (live, total int64) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), int64(stats.TotalAlloc)
}

func (r *rig) awaitScreen(text string) {
	r.t.Helper()
	testrig.Until(r.t, text, func() bool { return strings.Contains(r.screen.String(), text) }, r.screen.String)
}
