package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
)

// releasedFrames has every kind of version 1, with every field of its message set.
func releasedFrames() map[string]Frame {
	const workspace = "0123456789abcdef0123456789abcdef"
	number := func(kind Kind, rest string) Frame {
		return Frame{kind, 2, append(binary.BigEndian.AppendUint64(nil, 258), rest...)}
	}
	size := Size{Cols: 80, Rows: 24}
	open := Open{Surface: 3, Size: size, Since: 9, Credit: 4096, Lead: true}
	kill := Kill{Daemon: "d1", Surface: 3}
	denial := &relay.Error{Code: relay.CodeLimitExceeded, Message: "too many"}
	hello := Hello{
		Version: 1, Intent: IntentAttach, Name: "app", Proxy: "p1", Daemon: "d1", Kills: []Kill{kill}, Claude: "claude", Term: "xterm", Size: size, Viewer: true,
		Rules: Rules{Reads: true, Redact: redact.Rules{Patterns: []string{"x+"}, TypedLength: true}, Policy: authz.Policy{
			MaxPanes: 8, CallsPerSecond: 9, DenyMethods: []relay.Method{relay.MethodClose},
			PaneScope: authz.ScopeDescendants, Clipboard: authz.ClipboardOff, WhenDetached: authz.DetachedDeny,
		}},
		Launch: &Launch{Workspace: workspace, Exclusive: true, View: &open, Spec: launch.Spec{
			Dir: "src", NearHome: "/home/me", Program: "make", Args: []string{"test"},
			Unset: []string{"A"}, Set: []string{"B=1"}, Defaults: []string{"C=2"}, Search: []string{"~/bin"}, Pipes: true,
		}},
	}
	welcome := Welcome{
		Version: 1, Daemon: "d1", Workspace: workspace, Created: true, PTY: true, Warnings: []string{"slow"},
		Held: []Holding{{Surface: 3, Maker: 1, Run: 2, Quarantined: true}},
	}
	pane := Pane{
		ID: 3, Window: 1, Beside: 2, Direction: relay.Right, BorderStyle: "fg=red", ActiveBorderStyle: "fg=blue", WindowStyle: "bg=black",
		Title: "tests", Command: "make", Started: 1700000000, Active: 1700000001, Dead: true, Status: 2,
	}
	window := Window{
		ID: 1, Name: "main", Session: "app", Zoomed: &pane.ID, BorderStatus: "top",
		Layout: &Layout{Stacked: true, Children: []Layout{{Pane: 3, Weight: 12}}},
	}
	status := Status{Name: "app", Daemon: "d1", Attached: true, Started: 1700000000, Panes: []Pane{pane}, Quarantined: []relay.SurfaceID{4}}
	entry := Entry{
		Number: 7, What: Decided, Time: time.Unix(1700000000, 0).UTC(), RequestID: "r1", Method: relay.MethodSplit, Caller: 1, Surface: 3,
		Argv: []string{"split-window"}, Next: 4, Supersedes: 6, Denial: denial, Line: []byte(`{"id":"r1"}`), Status: new(2), Detail: "why",
	}
	return map[string]Frame{
		"hello":      Message(KindHello, 0, hello),
		"welcome":    Message(KindWelcome, 0, welcome),
		"remains":    Message(KindRemains, 0, welcome),
		"caught-up":  {Kind: KindCaughtUp},
		"refusal":    Message(KindRefusal, 0, Refusal{Reason: ReasonGone, Message: "what", Hint: "next"}),
		"exit":       Message(KindExit, 0, Exit{Status: 2}),
		"ping":       number(KindPing, ""),
		"pong":       number(KindPong, ""),
		"listing":    Message(KindListing, 0, []Status{status}),
		"checks":     Message(KindChecks, 0, []Check{{Name: "shell", Detail: "slow", Fix: "trim", Level: CheckFail}}),
		"entry":      entry.Frame(),
		"verdict":    Message(KindVerdict, 0, Verdict{Number: 7, Denial: denial, Surface: 3, Run: 2}),
		"ack":        number(KindAck, ""),
		"quarantine": {Kind: KindQuarantine, Stream: 3},
		"update":     Message(KindUpdate, 0, Update{Panes: []Pane{pane}, Windows: []Window{window}, Focus: &pane.ID}),
		"bell":       {Kind: KindBell, Stream: 3},
		"clipboard":  {KindClipboard, 0, []byte("text")},
		"detach":     {Kind: KindDetach},
		"kill":       Message(KindKill, 0, kill),
		"done":       {KindDone, 0, []byte(KillVoid)},
		"status":     Message(KindStatus, 0, status),
		"traits":     Message(KindTraits, 0, screen.Traits{Foreground: "rgb:ff/ff/ff", Background: "rgb:00/00/00", Cursor: "rgb:ff/00/00", KittyKeys: true}),
		"open":       Message(KindOpen, FirstView, open),
		"shut":       {Kind: KindShut, Stream: 2},
		"resize":     Message(KindResize, 2, size),
		"output":     number(KindOutput, "ok\r\n"),
		"restart":    {Kind: KindRestart, Stream: 2},
		"input":      {KindInput, 0x01020304, []byte("ls")},
		"credit":     number(KindCredit, ""),
		"pipe-data":  number(KindPipeData, "bytes"),
		"pipe-ack":   number(KindPipeAck, ""),
		"stop":       {Kind: KindStop},
		"adopt":      Message(KindAdopt, 0, hello),
		"check-in":   Message(KindCheckIn, 0, CheckIn{Workspace: workspace, Surface: 3, Env: map[string]string{"TMUX_PANE": "%9"}}),
		"show":       {Kind: KindShow, Stream: 3},
		"evict":      {Kind: KindEvict},
		"invoke":     Invocation{Argv: []string{"ls"}, Env: []string{"A=b"}, Dir: "/", Size: size}.Frame(),
		"call":       {Kind: KindCall},
		"stdin":      {KindStdin, 0, []byte("in")},
		"stdout":     {KindStdout, 0, []byte("out")},
		"stderr":     {KindStderr, 0, []byte("err")},
		"raw":        {Kind: KindRaw, Stream: 1},
		"return":     {Kind: KindReturn, Stream: 2},
	}
}

// A running daemon outlives an upgrade, so the samples, which the first release wrote, never change.
func TestFramesMatchTheFirstRelease(t *testing.T) {
	samples, err := os.ReadFile("testdata/v1-frames.txt")
	require.NoError(t, err)
	frames := releasedFrames()
	require.Equal(t, len(frames), bytes.Count(samples, []byte("\n")))
	for line := range strings.Lines(string(samples)) {
		name, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		t.Run(name, func(t *testing.T) {
			sample, err := strconv.Unquote(quoted)
			require.NoError(t, err)
			want, err := ReadFrame(strings.NewReader(sample), nil)
			require.NoError(t, err)
			got := frames[name]
			got.Payload = withoutNewKeys(got.Payload, want.Payload)
			assert.Equal(t, sample, string(got.Append(nil)))
		})
	}
}

// withoutNewKeys returns old if the two are JSON and differ only by keys that old lacks, since a
// released reader skips those. Otherwise it returns current.
func withoutNewKeys(current, old []byte) []byte {
	var currentObject, oldObject map[string]json.RawMessage
	var currentList, oldList []json.RawMessage
	same := func(a, b []byte) bool { return bytes.Equal(withoutNewKeys(a, b), b) }
	switch {
	case json.Unmarshal(current, &currentObject) == nil && json.Unmarshal(old, &oldObject) == nil:
		for key, value := range oldObject {
			if !same(currentObject[key], value) {
				return current
			}
		}
		return old
	case json.Unmarshal(current, &currentList) == nil && json.Unmarshal(old, &oldList) == nil && len(currentList) == len(oldList):
		for i, value := range oldList {
			if !same(currentList[i], value) {
				return current
			}
		}
		return old
	}
	return current
}
