package shim

import (
	"maps"
	"slices"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
	"tethermux/shim/internal/keyname"
)

// save has the host keep the servers for the next daemon, if the script may have changed them.
// It comes before any output, so that a client is never told of a change that a crash could undo.
func (sc *script) save() {
	if sc.unsaved {
		sc.unsaved = sc.hasTurn
		sc.server.config.Save(sc.server.servers.archive)
	}
}

// Restore takes the place of StartLead in a daemon that follows another. load must load what Config.Save was last given.
// It returns the panes that the servers have; the host must close any other terminal that it has kept.
func (s *Server) Restore(load func(fields func(*archive.Archive)) error) (panes []relay.SurfaceID, err error) {
	err = s.ungated(relay.NoSurface, func(sc *script) error {
		if err := load(s.servers.archive); err != nil {
			sc.unsaved = false // a later release may be able to read what is there
			return err
		}
		for _, sc.server = range s.servers.all() {
			sc.reconnect()
			sc.publishChanges()
			panes = slices.AppendSeq(panes, maps.Keys(sc.server.terminals))
		}
		sc.server = s
		s.servers.expectMovedCalls()
		return nil
	})
	return panes, err
}

// reconnect joins a loaded server to the terminals that the host has kept. After a crash the two may differ
// by the change that was under way, and then the terminals are right.
func (sc *script) reconnect() {
	s := sc.server
	for id, t := range s.terminals {
		pane, popup := s.model.Pane(id), s.popups.find(id)
		kept, run := s.host.KeptTerminal(id)
		if kept == nil || pane == nil && popup == nil {
			delete(s.terminals, id)
			s.popups = except(s.popups, popup)
			continue
		}
		t.Terminal = kept
		if run > t.run {
			t.run, t.empty, t.died = run, false, time.Time{}
		}
		t.observer = &observer{server: s, id: id, popup: popup != nil}
		t.Observe(t.observer)
	}
	for _, pane := range s.model.Panes() {
		if t := s.terminals.of(pane); t == nil {
			pane.Close()
		} else if t.pipe != nil {
			sc.reconnectPipe(pane)
		}
	}
	s.startPolling()
}

func (set *serverSet) archive(a *archive.Archive) {
	set.main.archive(a)
	archive.Int(a, &set.privateWindows)
	a.Bool(&set.ending)
	sockets := slices.Collect(maps.Keys(set.private))
	archive.Slice(a, &sockets, func(socket *string) {
		a.String(socket)
		if a.Loading {
			set.add(*socket, nil)
		}
		s := set.private[*socket]
		archive.Slice(a, &s.private.configFiles, a.Text)
		archive.Int(a, &s.private.nextPane)
		s.archive(a)
	})
}

func (s *Server) archive(a *archive.Archive) {
	a.Time(&s.started)
	s.model.Archive(a)
	archive.Int(a, &s.unattachedBy)
	interests := s.interests.bits.Load()
	archive.Int(a, &interests)
	s.interests.bits.Or(interests)
	archive.Map(a, &s.terminals, func(id *relay.SurfaceID, t **terminal) {
		archive.Int(a, id)
		archive.Pointer(a, t, (*terminal).archive)
	})
	archive.Map(a, &s.channels, func(name *string, ch **channel) {
		a.String(name)
		archive.Pointer(a, ch, func(ch *channel, a *archive.Archive) { a.Bool(&ch.signalled, &ch.locked) })
	})
	archive.Map(a, &s.bindings.byName, func(name *string, table *keyTable) {
		a.String(name)
		if a.Loading {
			*table = keyTable{}
		}
		archive.Map(a, table, func(key *keyname.Key, b *binding) {
			b.archive(a)
			*key = b.key
		})
	})
	// A popup on a terminal of the host goes with that terminal's call.
	shown := filtered(s.popups, func(p *popup) bool { return p.shown })
	archive.Pointers(a, &shown, s.archivePopup)
	if a.Loading {
		s.popups = shown
	}
	archive.Pointers(a, &s.moved, s.archiveMovedCall)
}

func (t *terminal) archive(a *archive.Archive) {
	archive.Int(a, &t.run)
	archive.Int(a, &t.historyLimit, &t.imposed[0], &t.imposed[1])
	a.Bool(&t.exec, &t.empty, &t.titled)
	a.Time(&t.died)
	t.exit.Archive(a)
	archive.Pointer(a, &t.pipe, func(p *pipe, a *archive.Archive) {
		a.String(&p.key)
		archive.Int(a, &p.caller)
		archive.Slice(a, &p.argv, a.Text)
	})
}

func (b *binding) archive(a *archive.Archive) {
	a.String(&b.table, &b.key.Name, &b.commands, &b.note)
	archive.Int(a, &b.key.Char)
	a.Bool(&b.key.Ctrl, &b.key.Meta, &b.key.Shift, &b.repeats)
}

func (s *Server) archivePopup(p *popup, a *archive.Archive) {
	if a.Loading {
		p.client = &client{caller: relay.NoSurface, showing: relay.NoSurface}
		p.shown = true
		p.closed = make(chan struct{})
	}
	archive.Int(a, &p.id)
	archive.Int(a, &p.closeLevel, &p.status)
	s.model.ArchivePane(a, &p.over)
	s.model.ArchiveWindow(a, &p.window)
	// The viewer's session may be one of the main server's.
	s.servers.main.model.ArchiveSession(a, &p.client.session)
}

func (s *Server) archiveMovedCall(m *movedCall, a *archive.Archive) {
	archive.Int(a, &m.pid, &m.position)
	a.String(&m.channel)
	a.Bool(&m.locks)
	isWaiting := m.wake != nil && !syncutil.IsClosed(m.wake)
	a.Bool(&isWaiting)
	archive.Pointer(a, &m.client, s.archiveClient)
	if a.Loading {
		s.awaitAgain(m, isWaiting)
	}
}

func (s *Server) archiveClient(c *client, a *archive.Archive) {
	a.String(&c.TTY, &c.Term, &c.TermType)
	archive.Int(a, &c.Cols, &c.Rows, &c.pid)
	archive.Int(a, &c.caller)
	a.Time(&c.created, &c.activity)
	s.model.ArchiveSession(a, &c.session)
	s.model.ArchiveSession(a, &c.last)
	s.model.ArchivePane(a, &c.focus)
	s.model.ArchivePane(a, &c.active)
	a.Bool(&c.unfocused, &c.flags.readOnly, &c.flags.ignoreSize, &c.flags.noOutput, &c.flags.waitExit, &c.flags.pauses)
	archive.Int(a, &c.flags.pauseSeconds)
	archive.Pointer(a, &c.control, func(control *control, a *archive.Archive) {
		if a.Loading {
			control.init(shimapi.Origin{Caller: c.caller, Argv: []string{"-C"}})
		}
		s.archiveControl(control, a)
	})
}

func (s *Server) archiveControl(c *control, a *archive.Archive) {
	archive.Int(a, &c.commands)
	a.String(&c.unfinished)
	archive.Map(a, &c.windowSizes, func(id *int, size *extents) { archive.Int(a, id, &size[0], &size[1]) })
	archive.Map(a, &c.subscriptions, func(name *string, sub **subscription) {
		a.String(name)
		archive.Pointer(a, sub, func(sub *subscription, a *archive.Archive) {
			a.String(&sub.what, &sub.format)
			archive.Map(a, &sub.last, func(subject, value *string) { a.String(subject, value) })
		})
	})
	c.queue.mu.Lock()
	defer c.queue.mu.Unlock()
	archive.Map(a, &c.streams, func(t **terminal, stream **controlStream) {
		archive.Pointer(a, t, (*terminal).archive)
		archive.Pointer(a, stream, func(stream *controlStream, a *archive.Archive) {
			stream.queue = c.queue
			archive.Int(a, &stream.pane)
			a.Bool(&stream.denied, &stream.off, &stream.paused)
		})
	})
}
