package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/ports"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/far/view"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// session is one proxy's attachment, over one link.
type session struct {
	daemon  *Daemon
	conn    *link.Conn
	proxy   string
	welcome wire.Welcome
	feed    *admit.Feed
	views   *view.Set
	// ctx ends when the session stops being the current one. Nothing that comes on its link counts from then on.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// viewer is nil if near shows nothing. It belongs to the goroutine that reads the link.
	viewer *shimapi.Client
	// updateDue has a value when there are changes to send, and exit has the workspace's end.
	updateDue chan struct{}
	exit      chan wire.Exit
	// copies has the latest text for the user's clipboard. One that has not left yet gives way to a newer one.
	copies chan wire.Clipboard
	// told is closed once near has been sent the end of the workspace or of the session.
	told    chan struct{}
	workers sync.WaitGroup
}

// handlers has all that a proxy can ask of its daemon.
func (s *session) handlers() []link.Handler {
	d := s.daemon
	return append(commands{d}.handlers(),
		wire.Attach.Handle(s.serveAttach),
		wire.ViewPane.Handle(s.serveView),
		wire.Pipe.Handle(d.pipes.Serve),
		wire.StopLead.Handle(func(*link.Stream, link.Empty) (none link.Empty, err error) {
			d.pipes.Stop()
			return none, nil
		}),
		wire.SetRules.Handle(s.setRules),
		wire.KillPanes.Handle(d.serveKill),
		wire.WatchPort.Handle(ports.Watch),
		wire.UploadFile.Handle(d.uploads.Serve),
	)
}

// serve reads the link until it ends.
func (s *session) serve() {
	s.conn.Handle(s.handlers()...)
	s.conn.LimitSilence(wire.DeadAfter)
	detached := make(chan struct{})
	// The team's calls must not wait until every handler has returned.
	context.AfterFunc(s.conn.Context(), func() {
		defer close(detached)
		s.daemon.connections.detach(s)
	})
	err := s.conn.Serve()
	s.daemon.log.debugf("a link ended: %v", err)
	<-detached
	s.workers.Wait()
}

// serveAttach welcomes the proxy, and tells it of each change until the workspace or the session ends.
func (s *session) serveAttach(stream *link.Stream, _ wire.Hello) (wire.Exit, error) {
	d := s.daemon
	context.AfterFunc(stream.Context(), func() { close(s.told) })
	defer context.AfterFunc(s.ctx, func() { stream.Fail(context.Cause(s.ctx)) })()
	s.conn.Ping() // Views that open need to know whether the network is slow.
	link.Post(stream, s.welcome)
	d.connections.setViewer(s, s.viewer)
	stream.Push(func(m link.Message) error {
		stream.Release(m.Cost())
		return s.takeTraits(m)
	})
	s.work("stopped sending the journal", func() { s.feed.Run(func() { d.updates.resend(s) }) })
	s.work("stopped asking what is in view", s.views.FollowVisibility)
	s.work("stopped sending warnings", func() { d.uplink.sendWarnings(s) })
	s.work("stopped sending to the clipboard", s.sendCopies)
	for {
		select {
		case <-s.updateDue:
			d.updates.send(s, stream)
		case exit := <-s.exit:
			s.views.AwaitNone()
			return exit, nil
		case <-stream.Context().Done():
			return wire.Exit{}, nil
		}
	}
}

// work runs a job that ends with the session. consequence says what a panic in it costs the user.
func (s *session) work(consequence string, job func()) {
	s.workers.Go(func() {
		defer s.daemon.log.recoverFrom(consequence)
		job()
	})
}

func (s *session) takeTraits(m link.Message) error {
	traits, err := link.Decode[screen.Traits](m.Payload)
	if err != nil || s.ctx.Err() != nil {
		return err
	}
	s.daemon.panes.SetTraits(traits)
	if s.viewer != nil {
		s.viewer.TermType = traits.Name
		s.daemon.connections.setViewer(s, s.viewer)
	}
	return nil
}

func (s *session) serveView(stream *link.Stream, open wire.Open) (link.Empty, error) {
	attached := func() {}
	switch {
	case open.First && !s.welcome.Created:
		return link.Empty{}, errors.New("the workspace was running already")
	case open.First:
		attached = s.daemon.startReading
		if lead := s.daemon.panes.Get(relay.Lead); lead != nil && open.Size.Cols > 0 {
			lead.ExpectTraits()
		}
	}
	return link.Empty{}, s.views.Serve(stream, open, attached)
}

func (s *session) setRules(_ *link.Stream, rules wire.Rules) (wire.Position, error) {
	d := s.daemon
	d.connections.attaching.Lock()
	defer d.connections.attaching.Unlock()
	if s.ctx.Err() != nil {
		return wire.Position{}, context.Cause(s.ctx)
	}
	last, _ := d.configure(rules)
	return wire.Position{Last: last}, nil
}

func (s *session) sendCopies() {
	for {
		select {
		case text := <-s.copies:
			_, _ = wire.Copy.Call(s.ctx, s.conn, text) // The proxy tells the user of a copy that it refuses.
		case <-s.ctx.Done():
			return
		}
	}
}

// finish tells the proxy of the workspace's end, and reports whether it has put that on record.
func (s *session) finish(exit wire.Exit) (acknowledged bool) {
	s.exit <- exit
	select {
	case <-s.told:
	case <-s.ctx.Done():
	case <-time.After(wire.VerdictTimeout): // The lead's last output may take long on a slow network.
	}
	acknowledged = s.feed.AwaitAcknowledged(wire.AnswerTimeout)
	s.conn.Close(wire.CloseTimeout)
	return acknowledged
}
