package shim

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/shimapi"
	"tethermux/shim/internal/workspace"
)

func TestStalledBlocksDelayOtherChangesOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newModelLock(), time.Now()
		change := func(block time.Duration) {
			l.Lock()
			defer l.Unlock()
			assert.True(t, l.takeTurnLocked(t.Context()))
			l.withoutTurn(func() { time.Sleep(block) }, func() {})
			l.releaseTurn()
		}
		for range 10 {
			go change(time.Minute)
		}
		synctest.Wait()
		change(0)
		assert.Equal(t, turnGrace, time.Since(began))
		time.Sleep(time.Hour)
		assert.Zero(t, l.stalled.Load())
	})
}

func TestWaitChannelsKeepOnlyWhatIsInUse(t *testing.T) {
	h := newHost(t)
	gone, leave := context.WithCancel(t.Context())
	leave()
	h.source("wait -S a; wait a")
	_, _, status := h.invoke(gone, shimapi.Invocation{Argv: []string{"wait", "a"}})
	assert.Equal(t, 1, status, "an earlier signal counts once")
	assert.Empty(t, h.channels)

	h.source("wait -L b")
	require.ErrorIs(t, h.channels.use("b", func(ch *channel) error {
		wake := make(chan struct{})
		ch.lockers = append(ch.lockers, wake)
		ch.unlock()
		return ch.leave(true, wake, errGone)
	}), errGone)
	assert.Empty(t, h.channels, "a lock that was passed to a client that had gone is free")
}

func TestHookQueueIsBoundedAndHasOneRunner(t *testing.T) {
	var q hookQueue
	assert.False(t, q.claim())
	for range maxQueuedHooks + 5 {
		q.push(dueHook{})
	}
	require.True(t, q.claim())
	ran := 0
	q.drain(func(dueHook) {
		ran++
		if ran == 1 {
			q.push(dueHook{})
			assert.False(t, q.claim())
		}
	})
	assert.Equal(t, maxQueuedHooks+1, ran)
}

func TestClientsOfASessionThatEnds(t *testing.T) {
	model, panes := workspace.New(), []*workspace.Pane{workspace.NewPane(0), workspace.NewPane(1)}
	for _, pane := range panes {
		model.NewSession("", "/", time.Now()).LinkWindow(model.NewWindow(pane, "", 80, 24, time.Now()), 0)
	}
	viewer, attached := &client{}, &client{Client: shimapi.Client{TTY: "/dev/pts/1"}}
	s := &Server{model: model, clients: clientSet{viewer: viewer}}
	set := &s.clients
	set.add(viewer, model.Session(1))
	set.add(attached, model.Session(1))
	assert.Same(t, attached, set.named("pts/1"))
	assert.Same(t, attached, set.newest(model.Session(0)))

	panes[1].Close()
	s.moveOrphans()
	assert.Equal(t, []*client{viewer}, set.list)
	assert.Equal(t, "exited", attached.exitMessage)
	assert.True(t, set.watching(model.Session(0).Current))
}

func TestATerminalStartsOneRunAtATime(t *testing.T) {
	term := &terminal{Terminal: &fakeTerminal{host: &fakeHost{}}, run: 1, died: time.Now()}
	direct := func(block func()) { block() }
	require.Error(t, term.start(2, shimapi.Process{Dir: "/missing"}, direct))
	assert.True(t, term.dead())
	require.NoError(t, term.start(3, shimapi.Process{}, func(block func()) {
		require.ErrorContains(t, term.start(4, shimapi.Process{}, direct), "being started")
		block()
	}))
	assert.True(t, term.running())
	assert.EqualValues(t, 3, term.run)
}

func TestTheMessageLogKeepsTheLatest(t *testing.T) {
	var log messageLog
	for _, text := range []string{"a", "b", "c"} {
		log.add(text, 2)
	}
	assert.Equal(t, "b,c", joined(log, func(m message) string { return m.text }))
}
