package shim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
)

// This file moves the calls that may last for ever to the daemon that replaces this one: a wait-for, an attached
// terminal and a control client. Each ends with shimapi.Again and leaves a movedCall in what is saved, and its
// client then calls the next daemon with Resumes set. Any other call is given time to end by itself.

// returnTimeout is how long a moved call is waited for. Its client may have been killed meanwhile.
const returnTimeout = 5 * time.Second

// errMoved ends a script that goes on in the next daemon.
var errMoved = errors.Join(errReported, errGone)

// movedCall is where a call stood when its daemon was replaced.
type movedCall struct {
	pid int
	// client is nil for a wait-for, which is the command at this position among the call's own.
	client   *client
	position int
	channel  string
	locks    bool
	wake     chan struct{}
}

// workCount counts the scripts that could not move to another daemon now.
type workCount struct {
	scripts int
	changed syncutil.Broadcast
}

func (w *workCount) add(change int) {
	w.scripts += change
	if w.scripts == 0 {
		w.changed.Notify()
	}
}

// AwaitMovable returns once no script is under way that MoveCalls would cut short, or when ctx ends.
func (s *Server) AwaitMovable(ctx context.Context) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for work := &s.servers.work; work.scripts > 0 && ctx.Err() == nil; {
		changed := work.changed.Next()
		s.lock.without(func() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		})
	}
}

// MoveCalls has every call that can go on in the next daemon end with shimapi.Again.
func (s *Server) MoveCalls() { s.servers.startMoving() }

// Freeze waits for the change that is under way, unless ctx ends, and saves the servers for the last time.
// The server cannot be used afterwards.
func (s *Server) Freeze(ctx context.Context) {
	s.lock.Lock()
	s.lock.takeTurnLocked(ctx)
	s.config.Save(s.servers.archive)
}

// movably runs block, during which the script loses nothing if the daemon is replaced.
func (sc *script) movably(block func()) {
	sc.server.servers.work.add(-1)
	defer sc.server.servers.work.add(1)
	block()
}

// move notes where the call stands, and has it end.
func (sc *script) move(m *movedCall) error {
	m.pid = sc.inv.PID
	sc.server.moved = append(sc.server.moved, m)
	sc.hasMoved, sc.unsaved = true, true
	return errMoved
}

func (sc *script) mustMove() bool {
	return sc.inv.EndInput != nil && sc.server.servers.moving.Err() != nil
}

// awaitChannel is await for a wait-for. Only one among the call's own arguments can be found again, and so move.
func (sc *script) awaitChannel(name string, locks bool, wake chan struct{}) (err error) {
	if sc.inv.EndInput == nil || sc.nested > 1 || sc.control != nil || sc.attached != nil || sc.configuring {
		return sc.await(wake)
	}
	sc.movably(func() {
		sc.wait(func() {
			select {
			case <-wake:
			case <-sc.ctx.Done():
			case <-sc.server.servers.moving.Done():
			}
		})
	})
	switch {
	case sc.ctx.Err() != nil:
		return errGone
	case syncutil.IsClosed(wake):
		return nil
	}
	return sc.move(&movedCall{position: sc.position, channel: name, locks: locks, wake: wake})
}

// awaitAgain puts a call that has been loaded back where it stood, so that it misses nothing until its client returns.
func (s *Server) awaitAgain(m *movedCall, isWaiting bool) {
	if m.client != nil {
		m.client.showing = relay.NoSurface
		s.clients.list = append(s.clients.list, m.client)
		return
	}
	m.wake = make(chan struct{})
	if !isWaiting {
		close(m.wake)
		return
	}
	_ = s.channels.use(m.channel, func(ch *channel) error { // it returns no error
		*ch.queue(m.locks) = append(*ch.queue(m.locks), m.wake)
		return nil
	})
}

// expectMovedCalls gives control clients their panes' output again, and gives up the calls that do not return.
func (set *serverSet) expectMovedCalls() {
	for _, s := range set.all() {
		for _, m := range s.moved {
			if c := m.client; c != nil && c.control != nil {
				c.interrupt = c.control.cancel
				maps.DeleteFunc(c.control.streams, func(t *terminal, _ *controlStream) bool { return t.observer == nil })
				s.setFlags(c, c.flags)
			}
		}
		if expected := slices.Clone(s.moved); len(expected) > 0 {
			time.AfterFunc(returnTimeout, func() { s.giveUp(expected) })
		}
	}
}

func (s *Server) giveUp(expected []*movedCall) {
	_ = s.ungated(relay.NoSurface, func(*script) error { // fails only once the server is closed
		for _, m := range filtered(s.moved, func(m *movedCall) bool { return slices.Contains(expected, m) }) {
			s.moved = except(s.moved, m)
			if m.client == nil {
				_ = s.channels.use(m.channel, func(ch *channel) error { return ch.leave(m.locks, m.wake, errGone) })
				continue
			}
			if m.client.control != nil {
				m.client.control.dropStreams()
			}
			s.detachClient(m.client)
		}
		return nil
	})
}

// resume goes on with the call that the script's process has moved here.
func (sc *script) resume() error {
	for _, s := range sc.server.servers.all() {
		at := slices.IndexFunc(s.moved, func(m *movedCall) bool { return m.pid == sc.inv.PID })
		if at < 0 {
			continue
		}
		m := s.moved[at]
		s.moved = except(s.moved, m)
		sc.server = s
		sc.unsaved = true
		if m.client != nil {
			sc.resumeClient(m.client)
			return nil
		}
		sc.position = m.position
		err := s.channels.use(m.channel, func(ch *channel) error {
			return ch.leave(m.locks, m.wake, sc.awaitChannel(m.channel, m.locks, m.wake))
		})
		if err != nil {
			return err
		}
		sc.position, sc.skipped = 0, m.position
		return sc.commandLine(sc.inv.Argv)
	}
	return errors.New("the workspace's daemon was replaced, and this call was lost")
}

func (sc *script) resumeClient(c *client) {
	sc.attached = c
	if c.control != nil {
		global, _ := lang.ParseGlobal(sc.inv.Argv) // it was parsed before
		sc.connectControl(c.control, global.NoEcho)
	}
}
