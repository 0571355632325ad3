package shim

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const testWorkspace = "0123456789abcdef0123456789abcdef"

// fakeHost is a daemon with real screens and no processes. The parity test covers the real one.
type fakeHost struct {
	*Server
	t testing.TB

	mu          sync.Mutex
	next        relay.SurfaceID
	runs        map[relay.SurfaceID]relay.Run
	terminals   map[relay.SurfaceID]*fakeTerminal
	requests    []relay.Request
	caller      relay.SurfaceID // of the last request
	granted     int
	outcomes    []error
	unsupported []string
	detached    int
	denied      []relay.Method
	policy      authz.Policy
	entries     []wire.Entry
	panics      []any
	// saved is what the server last gave Save. Its lock guards that.
	saved []byte
	// onStart, if set, is called by each Start.
	onStart func(shimapi.Process)
	// stall, if set, receives when a gated request arrives and again before it is answered.
	stall chan struct{}
}

func newHost(t testing.TB) *fakeHost {
	h := &fakeHost{t: t, policy: authz.DefaultPolicy(), next: 1, runs: map[relay.SurfaceID]relay.Run{0: 1}, terminals: map[relay.SurfaceID]*fakeTerminal{}}
	h.Server = NewServer(shimapi.Config{Host: h, Save: h.save, Name: "main", Workspace: testWorkspace, Socket: "/socket", Env: []string{"SHELL=/bin/sh"}})
	require.NoError(t, h.StartLead(shimapi.Process{Command: []string{"lead"}, Dir: "/"}, 200, 50))
	t.Cleanup(h.Close)
	return h
}

func (h *fakeHost) invoke(ctx context.Context, inv shimapi.Invocation) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	inv.Stdout = &out
	inv.Stderr = &errs
	inv.Dir = "/"
	status = h.Run(ctx, inv)
	return out.String(), errs.String(), status
}

func (h *fakeHost) try(argv ...string) (stdout, stderr string, status int) {
	return h.invoke(h.t.Context(), shimapi.Invocation{Argv: argv})
}

// tmux runs a call from the lead that must succeed.
func (h *fakeHost) tmux(argv ...string) string {
	h.t.Helper()
	out, errs, status := h.try(argv...)
	require.Empty(h.t, errs, "%q", argv)
	require.Zero(h.t, status, "%q", argv)
	return strings.TrimSuffix(out, "\n")
}

// fails runs a call that must fail, and returns its error.
func (h *fakeHost) fails(argv ...string) string {
	h.t.Helper()
	_, errs, status := h.try(argv...)
	require.Equal(h.t, 1, status, "%q", argv)
	return strings.TrimSuffix(errs, "\n")
}

// asked returns the methods requested since it was last called.
func (h *fakeHost) asked() (methods []relay.Method) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, request := range h.requests {
		methods = append(methods, request.Method)
	}
	h.requests = nil
	return methods
}

func (h *fakeHost) Admit(from shimapi.Origin, request relay.Request) (shimapi.Grant, error) {
	if h.stall != nil && request.Method.Kind() == relay.Gated {
		h.stall <- struct{}{}
		h.stall <- struct{}{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// The proxy sees only what survives the wire.
	request = relay.Decode(relay.Encode(request))
	h.requests = append(h.requests, request)
	h.caller = from.Caller
	switch {
	case request.Fault != nil:
		return shimapi.Grant{}, request.Fault
	case slices.Contains(h.denied, request.Method), request.Method.NeedsSurface() && request.Surface == relay.NoSurface:
		return shimapi.Grant{}, &relay.Error{Code: relay.CodeMethodDenied, Message: "denied by policy"}
	}
	h.granted++
	id := request.Surface
	switch request.Method {
	case relay.MethodSplit, relay.MethodCreate:
		id = h.next
		h.next++
		h.runs[id]++
	case relay.MethodRespawn:
		h.runs[id]++
	}
	return shimapi.Grant{Surface: id, Run: h.runs[id], Done: func(err error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.outcomes = append(h.outcomes, err)
	}}, nil
}

func (h *fakeHost) Unsupported(_ shimapi.Origin, reason string) {
	h.unsupported = append(h.unsupported, reason)
}

func (h *fakeHost) NewTerminal(id relay.SurfaceID, cols, rows, historyLimit int) shimapi.Terminal {
	h.terminals[id] = &fakeTerminal{host: h, screen: screen.New(cols, rows, historyLimit)}
	return h.terminals[id]
}

func (h *fakeHost) Record(from shimapi.Origin, e wire.Entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.Caller = from.Caller
	h.entries = append(h.entries, e)
}

func (h *fakeHost) Policy() authz.Policy { return h.policy }

// InScope has the lead as the maker of every other pane.
func (h *fakeHost) InScope(from shimapi.Origin, id relay.SurfaceID) bool {
	return h.policy.PaneScope == authz.ScopeWorkspace || from.Caller == relay.Lead || from.Caller == id
}

func (h *fakeHost) Allows(_ shimapi.Origin, _ relay.SurfaceID, params relay.Params) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !slices.Contains(h.denied, params.Method())
}

// RunJob knows "true", "false", "hang", and a real tmux whose server has the session "theirs".
func (h *fakeHost) RunJob(ctx context.Context, job shimapi.Job) (shimapi.Exit, error) {
	switch job.Command[0] {
	case "true":
		return shimapi.Exit{}, nil
	case "/real/tmux":
		if job.Command[len(job.Command)-1] == "theirs" {
			return shimapi.Exit{}, nil
		}
	case "hang":
		<-ctx.Done()
	}
	return shimapi.Exit{Code: 1}, nil
}

func (h *fakeHost) save(fields func(*archive.Archive)) {
	h.saved = archive.Save(h.saved[:0], nil, fields)
}

func (h *fakeHost) KeptTerminal(id relay.SurfaceID) (shimapi.Terminal, relay.Run) {
	if t := h.terminals[id]; t != nil && !t.closed {
		return t, h.runs[id]
	}
	return nil, 0
}

func (h *fakeHost) AdoptJob(job shimapi.Job) func(context.Context) (shimapi.Exit, error) {
	job.Command = []string{"hang"}
	return func(ctx context.Context) (shimapi.Exit, error) { return h.RunJob(ctx, job) }
}

func (h *fakeHost) Clipboard(shimapi.Origin, []byte) {}
func (h *fakeHost) Panicked(_ string, value any)     { h.panics = append(h.panics, value) }
func (h *fakeHost) Changed()                         {}
func (h *fakeHost) DetachViewer()                    { h.detached++ }

type fakeTerminal struct {
	host     *fakeHost
	screen   *screen.Screen
	process  shimapi.Process
	info     shimapi.TerminalInfo
	typed    string
	closed   bool
	observer shimapi.Observer
}

func (t *fakeTerminal) Start(_ relay.Run, process shimapi.Process) error {
	if t.host.onStart != nil {
		t.host.onStart(process)
	}
	if process.Dir == "/missing" {
		return errors.New("no such directory")
	}
	t.process = process
	return nil
}

func (t *fakeTerminal) Type(text []byte) error {
	t.typed += string(text)
	return nil
}

func (t *fakeTerminal) Print(output []byte)               { t.screen.Write(output) }
func (t *fakeTerminal) Resize(cols, rows int)             { t.screen.Resize(cols, rows) }
func (t *fakeTerminal) Impose(cols, rows int)             { t.screen.Resize(cols, rows) }
func (t *fakeTerminal) Observe(o shimapi.Observer)        { t.observer = o }
func (t *fakeTerminal) SetTitle(title string)             { t.screen.SetTitle(title) }
func (t *fakeTerminal) Inspect(f func(*screen.Screen))    { f(t.screen) }
func (t *fakeTerminal) Tap() io.ReadCloser                { return io.NopCloser(strings.NewReader("")) }
func (t *fakeTerminal) Info() shimapi.TerminalInfo        { return t.info }
func (t *fakeTerminal) Foreground() (command, dir string) { return "", t.process.Dir }
func (t *fakeTerminal) Close()                            { t.closed = true }
