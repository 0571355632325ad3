package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// lyingHost returns a workspace whose host serves these methods.
func lyingHost(t *testing.T, handlers ...link.Handler) Workspace {
	return Workspace{
		Folder: state.Folder{Name: "w", Path: t.TempDir()}, Stored: state.Workspace{Daemon: "d"},
		Settings: func() *config.Settings {
			settings := config.Default()
			settings.Audit.Log.MyText = true
			return &settings
		},
		Connect: func(ctx context.Context, begin func(*link.Conn)) (Joined, error) {
			j := joiner{target: wire.Target{Name: "w", Daemon: "d"}, begin: begin}
			return j.join(ctx, pipeDialer(handlers), func(*link.Conn) {})
		},
	}
}

type pipeDialer []link.Handler

func (handlers pipeDialer) Dial(context.Context) (io.ReadWriteCloser, error) {
	near, far := net.Pipe()
	host := link.New(far, link.Options{Accepted: true})
	host.Handle(handlers...)
	go func() { _ = host.Serve() }()
	return near, nil
}

var joins = wire.Join.Handle(func(*link.Stream, wire.Target) (none link.Empty, err error) { return none, nil })

// claims serves a method by saying that it has made some changes to pane 1.
func claims[Request, Reply any](method link.Method[Request, Reply], changes ...relay.Params) link.Handler {
	return method.Handle(func(s *link.Stream, _ Request) (reply Reply, err error) {
		for i, params := range changes {
			line := relay.Encode(relay.NewRequest("r", relay.NewWorkspaceID(), 1, params))
			link.Post(s, wire.CallEvent{Change: &wire.Change{Entry: uint64(i + 1), Pane: 1, Line: line}})
		}
		return reply, nil
	})
}

// recorded returns the lines of the audit log.
func recorded(t *testing.T, w Workspace) []string {
	text, err := os.ReadFile(filepath.Join(w.Folder.Path, audit.FileName))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	return slices.Collect(strings.Lines(string(text)))
}

func TestAHostCannotAddToWhatTheUserAsked(t *testing.T) {
	typed := relay.SendText{Text: "hi"}
	for name, changes := range map[string][]relay.Params{"a new pane": {relay.Split{}}, "twice": {typed, typed}, "no word": nil} {
		w := lyingHost(t, joins, claims(wire.Send, changes...))
		_, err := w.Send(t.Context(), wire.SendRequest{Pane: "%1", Text: "hi"})
		assert.ErrorIs(t, err, link.ErrProtocol, name)
		assert.Len(t, recorded(t, w), len(changes)/2, name)
	}
	w := lyingHost(t, joins, claims(wire.Read, relay.Split{}))
	assert.ErrorIs(t, w.Read(t.Context(), wire.ReadRequest{Pane: "%1"}, io.Discard, io.Discard), link.ErrProtocol)
	assert.Empty(t, recorded(t, w))
	w = lyingHost(t, joins, claims(wire.RunTmux, relay.Split{Direction: relay.Right}))
	_, err := w.Tmux(t.Context(), []string{"list-panes"}, Streams{})
	assert.ErrorIs(t, err, link.ErrProtocol)
	assert.Empty(t, recorded(t, w))
}

func TestTheTextOnRecordIsTheUsersOwn(t *testing.T) {
	w := lyingHost(t, joins, claims(wire.Send, relay.SendText{Text: "forged"}))
	_, err := w.Send(t.Context(), wire.SendRequest{Pane: "%1", Text: "hi"})
	require.NoError(t, err)
	require.Len(t, recorded(t, w), 1)
	assert.Contains(t, recorded(t, w)[0], `"text":"hi"`)
}

func TestAHostsRefusalToJoinIsTheCommandsError(t *testing.T) {
	w := lyingHost(t, wire.Join.Handle(func(*link.Stream, wire.Target) (none link.Empty, err error) { return none, wire.Replaced }))
	_, err := w.Send(t.Context(), wire.SendRequest{Pane: "lead", Text: "hi"})
	assert.ErrorIs(t, err, wire.Replaced)
}

func hangsUp[Request, Reply any](s *link.Stream, _ Request) (reply Reply, err error) {
	s.Conn().Close(time.Minute)
	return reply, nil
}

func TestACommandThatIsCutSaysThatItMayHaveRun(t *testing.T) {
	w := lyingHost(t, joins, wire.Send.Handle(hangsUp), wire.RunTmux.Handle(hangsUp))
	_, err := w.Send(t.Context(), wire.SendRequest{Pane: "lead", Text: "hi"})
	assert.ErrorIs(t, err, ErrUntyped)
	_, err = w.Tmux(t.Context(), []string{"split-window"}, Streams{})
	assert.ErrorIs(t, err, ErrMayHaveRun)
}

func TestAWaitGoesOnWhereItWasCutAndNothingIsSentAgain(t *testing.T) {
	var sends atomic.Int32
	w := lyingHost(t, joins,
		wire.Send.Handle(func(s *link.Stream, request wire.SendRequest) (wire.Progress, error) {
			sends.Add(1)
			link.Post(s, wire.CallEvent{Progress: &wire.Progress{Pane: 3, From: 7}})
			return hangsUp[wire.SendRequest, wire.Progress](s, request)
		}),
		wire.Wait.Handle(func(_ *link.Stream, request wire.WaitRequest) (wire.Progress, error) {
			assert.Equal(t, "%3 7", fmt.Sprint(request.Pane, " ", request.From))
			return wire.Progress{State: agentstate.Idle}, nil
		}))
	met, err := w.Send(t.Context(), wire.SendRequest{Pane: "tester", Text: "hi", Until: []agentstate.State{agentstate.Idle}})
	require.NoError(t, err)
	assert.Equal(t, agentstate.Idle, met)
	assert.EqualValues(t, 1, sends.Load())
}

func TestWhatIsReadStaysText(t *testing.T) {
	const hostile = "a\x1b]52;c;YQ==\a\x1b[31mb\x1b[>4;2m\x1b[6n\r\u009b\u202e\x1bP+q\x1b\\\tc\n"
	for ansi, want := range map[bool]string{false: "ab\ufffd\tc\n", true: "a\x1b[31mb\ufffd\tc\n\x1b[m"} {
		w := lyingHost(t, joins, wire.Read.Handle(func(s *link.Stream, _ wire.ReadRequest) (none link.Empty, err error) {
			s.Post([]byte(hostile[:4]))
			s.Post([]byte(hostile[4:]))
			return none, nil
		}))
		var out strings.Builder
		require.NoError(t, w.Read(t.Context(), wire.ReadRequest{Pane: "lead", ANSI: ansi}, &out, io.Discard))
		assert.Equal(t, want, out.String())
	}
}
