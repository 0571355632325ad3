package pane

import (
	"errors"
	"testing"
	"time"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/saved"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/test/keepertest"
	"tethermux/internal/test/testrig"
	"tethermux/relay"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePinnedPaneIsLoaded(t *testing.T) {
	status := agentstate.Status{State: agentstate.Blocked, Since: 1}
	agent := agents.Saved{
		Name: "agent", Status: status, Latest: map[agentstate.State]agentstate.Status{agentstate.Blocked: status}, Ended: true, Quit: "quit",
		RangAt: time.Unix(1e9, 0).UTC(), Shown: agentstate.Idle, Finished: true, Turns: 2, Prompts: 3, Transcript: "/t.jsonl",
	}
	agent.Told.Turns, agent.Told.At = 4, time.Unix(1e9, 5).UTC()
	agent.Seen.Turns, agent.Seen.At = 6, time.Unix(1e9, 7).UTC()
	// Each record has other flags of its run set, so that no two can change places.
	records := []record{{
		size: size{80, 24}, historyLimit: 100, name: "name", title: "title", reports: []string{"state=idle"}, agent: agent,
		activity: time.Unix(1e9, 1), bell: time.Unix(1e9, 2), typed: time.Unix(1e9, 3),
		run: &runRecord{
			number: 4, child: "process a", pid: 5, command: "sh", tty: "/dev/pts/6", started: time.Unix(1e9, 7), exited: true,
			exit: shimapi.Exit{Code: 8, Signal: 9, ForMemory: true, Notice: "notice"},
		},
	}, {run: &runRecord{reported: true}}}
	count := &inputCount{terminal: 10, seen: 11}
	testrig.Filled(t, records, "agentstate.Status") // The daemon's sample has a whole status.
	open := func(keeper saved.Keeper, id int) *saved.Store {
		store, err := saved.Open(keeper, storePrefix+relay.SurfaceID(id).String(), 0)
		require.NoError(t, err)
		return store
	}
	// The queue is not empty, so nothing starts to write from it.
	newInput := func(store *saved.Store) *input {
		return &input{pty: &ptyPair{name: "/dev/pts/6"}, store: store, queue: make([]queuedInput, 1)}
	}
	today := keepertest.Stores{}
	open(today, 1).Write(saved.Archived(recordKey, records[1].archive))
	store := open(today, 0)
	in := newInput(store)
	require.NoError(t, errors.Join(in.write([]byte("first"), typed, nil), in.write([]byte("\xff"), pressed, nil)))
	in.delivered = 2
	store.Write(
		saved.Archived(recordKey, records[0].archive), saved.Archived(keysKey, count.archive), saved.Archived(in.deliveredKey(), in.archiveDelivered),
		saved.Change{Key: screenKey, Value: []byte("screen")}, saved.Change{Key: staleKey, Value: []byte{1}},
		saved.Change{Key: folderKey, Value: []byte("/src")},
	)

	for _, keeper := range today.AndPinned(t, "pane-1.json") {
		for id, want := range records {
			var got record
			_, err := open(keeper, id).Load(recordKey, got.archive)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
		store, gotCount := open(keeper, 0), &inputCount{}
		_, err := store.Load(keysKey, gotCount.archive)
		require.NoError(t, err)
		assert.Equal(t, count, gotCount)
		assert.Equal(t, "screen", string(store.Get(screenKey)))
		assert.NotNil(t, store.Get(staleKey))
		assert.Equal(t, "/src", string(store.Get(folderKey)))
		in := newInput(store)
		in.resume()
		assert.Equal(t, []queuedInput{{data: []byte("rst"), from: typed}, {data: []byte("\xff"), from: pressed}}, in.queue[1:])
	}
}
