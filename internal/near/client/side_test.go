//go:build unported

package client

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// lyingHost greets as the daemon with this id, and answers any command with the given frames.
func lyingHost(t *testing.T, daemon string, frames ...wire.Frame) (Workspace, *[]Change) {
	var recorded []Change
	return Workspace{
		Name: "w", Daemon: "d",
		Record: func(c Change) (string, error) {
			recorded = append(recorded, c)
			return "receipt", nil
		},
		Dial: func(context.Context) (io.ReadWriteCloser, error) {
			near, far := net.Pipe()
			t.Cleanup(func() { far.Close() })
			go io.Copy(io.Discard, far) //nolint:errcheck // it ends with the pipe
			go func() {
				status := wire.Status{Daemon: daemon, Features: wire.Features{wire.FeatureAgents}, Panes: []wire.Pane{{ID: 0}, {ID: 1}}}
				for _, f := range append(append([]wire.Frame{wire.Message(wire.KindStatus, 0, status)}, frames...), wire.Frame{Kind: wire.KindReturn}) {
					_ = wire.WriteFrame(far, f) // near may have hung up
				}
			}()
			return near, nil
		},
	}, &recorded
}

func asks(pane relay.SurfaceID, params relay.Params) wire.Frame {
	return wire.Entry{Line: relay.Encode(relay.NewRequest("r", relay.NewWorkspaceID(), pane, params))}.Frame()
}

func TestAHostCannotAddToWhatTheUserAsked(t *testing.T) {
	typed := asks(1, relay.SendText{Text: "hi"})
	for name, frames := range map[string][]wire.Frame{
		"other text":   {asks(1, relay.SendText{Text: "rm"})},
		"another pane": {asks(0, relay.SendText{Text: "hi"})},
		"a new pane":   {asks(1, relay.Split{})},
		"twice":        {typed, typed},
		"no word":      nil,
	} {
		w, recorded := lyingHost(t, "d", frames...)
		_, err := w.Send(t.Context(), "%1", wire.Order{Text: "hi"})
		assert.ErrorIs(t, err, link.ErrProtocol, name)
		assert.Len(t, *recorded, len(frames)/2, name)
	}
	w, recorded := lyingHost(t, "d", asks(1, relay.Split{}))
	assert.ErrorIs(t, w.Read(t.Context(), "%1", 0, false, io.Discard), link.ErrProtocol)
	assert.Empty(t, *recorded)
}

func TestAnotherDaemonOfTheNameGetsNoCommand(t *testing.T) {
	w, _ := lyingHost(t, "newer")
	_, err := w.Send(t.Context(), "lead", wire.Order{Text: "hi"})
	assert.ErrorContains(t, err, "another of that name runs now")
}

func TestWhatIsReadStaysText(t *testing.T) {
	const hostile = "a\x1b]52;c;YQ==\a\x1b[31mb\x1b[>4;2m\x1b[6n\r\u009b\u202e\x1bP+q\x1b\\\tc\n"
	for ansi, want := range map[bool]string{false: "ab\ufffd\tc\n", true: "a\x1b[31mb\ufffd\tc\n\x1b[m"} {
		w, _ := lyingHost(t, "d", wire.Frame{Kind: wire.KindStdout, Payload: []byte(hostile[:4])}, wire.Frame{Kind: wire.KindStdout, Payload: []byte(hostile[4:])})
		var out strings.Builder
		require.NoError(t, w.Read(t.Context(), "lead", 0, ansi, &out))
		assert.Equal(t, want, out.String())
	}
}
