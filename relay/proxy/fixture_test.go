package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"tethermux/internal/near/audit"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	workspaceID relay.WorkspaceID = "0123456789abcdef0123456789abcdef"
	foreignID   relay.WorkspaceID = "ffffffffffffffffffffffffffffffff"
	daemonID                      = "dddddddddddddddddddddddddddddddd"
	otherDaemon                   = "eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func welcomeWith(panes ...relay.SurfaceID) wire.Welcome {
	w := wire.Welcome{Version: wire.Version, Daemon: daemonID, Workspace: workspaceID, PTY: true}
	for _, id := range panes {
		w.Held = append(w.Held, wire.HeldPane{Surface: id, Maker: relay.NoSurface, Run: 1})
	}
	return w
}

func span(from, to relay.SurfaceID) (ids []relay.SurfaceID) {
	for id := from; id < to; id++ {
		ids = append(ids, id)
	}
	return ids
}

// asked is a request of the lead's, as a daemon relays it.
func asked(number uint64, surface relay.SurfaceID, params relay.Params) wire.Entry {
	request := relay.NewRequest(fmt.Sprint("r", number), workspaceID, surface, params)
	return wire.Entry{
		Number: number, What: wire.Asked, RequestID: request.ID, Method: request.Method,
		Surface: surface, Line: relay.Encode(request),
	}
}

// split asks for a pane beside the lead, and proposes its id.
func split(number uint64, next relay.SurfaceID, command ...string) wire.Entry {
	e := asked(number, relay.Lead, relay.Split{Launch: relay.Launch{Command: command}})
	e.Next = next
	return e
}

func decided(e wire.Entry) wire.Entry {
	e.What = wire.Decided
	return e
}

// again is a request that got no verdict, under a new number.
func again(number uint64, e wire.Entry) wire.Entry {
	if e.Supersedes == 0 {
		e.Supersedes = e.Number
	}
	e.Number = number
	return e
}

func happened(number uint64, what wire.What, id relay.SurfaceID) wire.Entry {
	return wire.Entry{Number: number, What: what, Caller: relay.NoSurface, Surface: id}
}

func ended(number uint64, status int) wire.Entry {
	e := happened(number, wire.Ended, relay.NoSurface)
	e.Status = &status
	return e
}

// logDir is the folder of an audit log.
type logDir string

func (d logDir) path() string { return filepath.Join(string(d), audit.FileName) }

func (d logDir) text(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile(d.path())
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	return data[:bytes.LastIndexByte(data, '\n')+1]
}

func (d logDir) records(t *testing.T) (records []audit.Record) {
	t.Helper()
	for line := range bytes.Lines(d.text(t)) {
		var r audit.Record
		require.NoError(t, json.Unmarshal(line, &r))
		records = append(records, r)
	}
	return records
}

// summary has a few words for each record, but for those of the link itself. A flag shows as "!".
func (d logDir) summary(t *testing.T) (lines []string) {
	t.Helper()
	for _, r := range d.records(t) {
		if r.Event == audit.Lifecycle && r.What != audit.Quarantine {
			continue
		}
		line := fmt.Sprintf("%d %s%s %s %s", r.Number, r.Decision, r.What, r.SurfaceID, r.Code)
		if r.DecidedBy == audit.ByHost {
			line += " by host"
		}
		if r.Flag != "" {
			line += " !"
		}
		lines = append(lines, strings.Join(strings.Fields(strings.TrimPrefix(line, "0 ")), " "))
	}
	return lines
}

// block puts a folder in the log's place, which stops root too.
func (d logDir) block(t *testing.T) (unblock func()) {
	t.Helper()
	aside := d.path() + ".aside"
	existed := os.Rename(d.path(), aside) == nil
	require.NoError(t, os.MkdirAll(d.path(), 0o700))
	return func() {
		require.NoError(t, os.Remove(d.path()))
		if existed {
			require.NoError(t, os.Rename(aside, d.path()))
		}
	}
}

func journal() []wire.Entry {
	return []wire.Entry{decided(split(1, 1)), happened(2, wire.Started, 1), decided(asked(3, 1, relay.SendText{Text: "hi"}))}
}

var journalSummary = []string{"1 allow %1 by host", "2 started %1", "3 allow %1 by host"}
