package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// hostCall is a call of the proxy's, which lasts until the test ends it.
type hostCall[Request, Reply any] struct {
	*link.Stream
	request Request
	replies chan Reply
}

func (c hostCall[Request, Reply]) reply(value Reply) { c.replies <- value }

// hostCalls has the calls of one method that the test has yet to look at.
type hostCalls[Request, Reply any] chan hostCall[Request, Reply]

func (calls *hostCalls[Request, Reply]) serve(method link.Method[Request, Reply]) link.Handler {
	*calls = make(hostCalls[Request, Reply], 64)
	return method.Handle(func(s *link.Stream, request Request) (reply Reply, err error) {
		call := hostCall[Request, Reply]{s, request, make(chan Reply, 1)}
		*calls <- call
		select {
		case reply = <-call.replies:
		case <-s.Context().Done():
		}
		return reply, nil
	})
}

// hostEnd is the host's end of the transport. Once it is deaf, it reads nothing more.
type hostEnd struct {
	net.Conn
	deaf   atomic.Bool
	closed chan struct{}
	once   sync.Once
}

func (e *hostEnd) Read(p []byte) (int, error) {
	if e.deaf.Load() {
		<-e.closed
	}
	return e.Conn.Read(p)
}

func (e *hostEnd) Close() error {
	e.once.Do(func() { close(e.closed) })
	return e.Conn.Close()
}

// fakeHost is the far end of one link. Its methods ignore a link that has ended, as the proxy may hang up at any time.
type fakeHost struct {
	t    *testing.T
	end  *hostEnd
	conn *link.Conn

	attaches    hostCalls[wire.Hello, wire.Exit]
	collections hostCalls[wire.Collection, wire.Leftovers]
	views       hostCalls[wire.Open, link.Empty]
	statuses    hostCalls[link.Empty, wire.Status]
	dials       hostCalls[wire.Address, link.Empty]
	portWatches hostCalls[wire.PortWatch, link.Empty]
	uploads     hostCalls[wire.Upload, link.Empty]

	hello   wire.Hello
	attach  hostCall[wire.Hello, wire.Exit]
	journal link.Call[link.Empty]
	// last is the highest entry that has been told.
	last uint64
	// view is the last that awaitView has found.
	view *link.Stream
	// asking is the last request for the desk.
	asking link.Call[wire.DeskReply]
}

func newFakeHost(t *testing.T, far net.Conn) *fakeHost {
	h := &fakeHost{t: t, end: &hostEnd{Conn: far, closed: make(chan struct{})}}
	h.conn = link.New(h.end, link.Options{Accepted: true})
	attach := wire.Attach
	attach.Limit *= 2 // This host can send more than a proxy accepts.
	h.conn.Handle(
		h.attaches.serve(attach), h.collections.serve(wire.Collect), h.views.serve(wire.ViewPane), h.statuses.serve(wire.Describe),
		h.dials.serve(wire.DialPort), h.portWatches.serve(wire.WatchPort), h.uploads.serve(wire.UploadFile),
	)
	h.conn.KeepAlive(wire.Heartbeat)
	go func() { _ = h.conn.Serve() }()
	stuck, cancel := context.WithTimeout(t.Context(), 2*timeout)
	context.AfterFunc(stuck, func() { h.conn.Fail(errors.New("the test is over, or stuck")) })
	t.Cleanup(cancel)
	return h
}

func (h *fakeHost) awaitHello() {
	h.t.Helper()
	h.attach = receive(h.t, "a hello", h.attaches)
	h.hello = h.attach.request
}

func (h *fakeHost) awaitView() wire.Open {
	h.t.Helper()
	call := receive(h.t, "a view", h.views)
	h.view = call.Stream
	return call.request
}

// hangUp closes the link behind what has been sent.
func (h *fakeHost) hangUp() { h.conn.Close(timeout) }

// write sends bytes that need not be frames.
func (h *fakeHost) write(data []byte) { _, _ = h.end.Write(data) }

// rawEvent is sent as it is.
type rawEvent string

func (e rawEvent) MarshalBinary() ([]byte, error) { return []byte(e), nil }

func (h *fakeHost) tell(entries ...wire.Entry) {
	for _, e := range entries {
		h.last = max(h.last, e.Number)
		_ = link.Send(h.journal.Stream, e)
	}
}

func (h *fakeHost) update(u wire.Update) {
	u.Last = h.last
	_ = link.Send(h.attach.Stream, u)
}

func (h *fakeHost) describe(panes ...relay.SurfaceID) {
	var u wire.Update
	for _, id := range panes {
		u.Panes = append(u.Panes, wire.Pane{ID: id})
	}
	h.update(u)
}

func (h *fakeHost) sendJournal(request wire.JournalRequest, entries []wire.Entry) {
	h.journal = wire.Journal.Start(h.conn, request, link.Window)
	h.tell(entries...)
	h.tell(wire.Entry{What: wire.Live, Number: h.last})
}

func (h *fakeHost) welcome(w wire.Welcome, journal ...wire.Entry) {
	_ = link.Send(h.attach.Stream, w)
	h.sendJournal(wire.JournalRequest{}, journal)
	h.describe(0)
}

// remains has the proxy collect the journal of a daemon that has ended. It returns nil once that is on record and the proxy has asked to attach again.
func (h *fakeHost) remains(w wire.Welcome, journal ...wire.Entry) error {
	h.t.Helper()
	h.attach.Fail(wire.Uncollected)
	collection := receive(h.t, "a collection", h.collections)
	h.sendJournal(wire.JournalRequest{Ended: &w}, journal)
	_, err := h.journal.Wait()
	collection.reply(wire.Leftovers{})
	if err == nil {
		h.awaitHello()
	}
	return err
}

// answer skips to the next answer to the journal that is of some kind.
func (h *fakeHost) answer(wanted func(wire.Answer) bool) wire.Answer {
	h.t.Helper()
	for {
		answer, err := link.Receive[wire.Answer](h.journal.Stream)
		require.NoError(h.t, err)
		if wanted(answer) {
			return answer
		}
	}
}

func (h *fakeHost) verdict() wire.Verdict {
	h.t.Helper()
	return *h.answer(func(a wire.Answer) bool { return a.Verdict != nil }).Verdict
}

func (h *fakeHost) acknowledged() uint64 {
	h.t.Helper()
	return h.answer(func(a wire.Answer) bool { return a.Acknowledged > 0 }).Acknowledged
}

func (h *fakeHost) quarantined() []relay.SurfaceID {
	h.t.Helper()
	return h.answer(func(a wire.Answer) bool { return len(a.Quarantine) > 0 }).Quarantine
}

func (h *fakeHost) ask(e wire.Entry) wire.Verdict {
	h.t.Helper()
	h.tell(e)
	verdict := h.verdict()
	require.Equal(h.t, e.Number, verdict.Number)
	return verdict
}

// open has a pane granted and started, with two numbers.
func (h *fakeHost) open(number uint64, id relay.SurfaceID) {
	h.t.Helper()
	require.Equal(h.t, id, h.ask(split(number, id)).Surface)
	h.tell(happened(number+1, wire.Started, id))
	h.describe(id)
}

// output sends text as a whole painting.
func (h *fakeHost) output(text string) {
	h.view.Post(wire.AppendOutput(nil, screen.Place{}, []byte(text)))
	link.Post(h.view, wire.PaintingEnds)
}

func (h *fakeHost) copy(from relay.SurfaceID, text string) {
	h.t.Helper()
	_, err := wire.Copy.Call(h.t.Context(), h.conn, wire.Clipboard{From: from, Text: []byte(text)})
	require.NoError(h.t, err)
}
