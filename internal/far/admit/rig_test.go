package admit

import (
	"io"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/linktest"
	"tethermux/relay"
)

// rig is an admitter with no pane or shim.
type rig struct {
	*Admitter
	t    *testing.T
	path string
	// network is that of the next link.
	network linktest.Network
}

// withRig runs a test on a simulated clock.
func withRig(t *testing.T, test func(t *testing.T, g *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g := &rig{t: t, path: filepath.Join(t.TempDir(), "state", "w.journal")}
		g.Admitter = New(Options{
			Identity: wire.Welcome{Workspace: relay.NewWorkspaceID()}, Rules: wire.Rules{Policy: authz.DefaultPolicy()},
			JournalPaths: []string{g.path}, HeldChanged: func() {},
		})
		t.Cleanup(func() {
			g.Close()
			synctest.Wait()
		})
		test(t, g)
	})
}

// proxy is the near end of a link.
type proxy struct {
	t       *testing.T
	end     *linktest.End
	feed    *Feed
	welcome wire.Welcome
	journal *link.Stream
	running sync.WaitGroup
}

func (g *rig) connect(id string) *proxy {
	nearEnd, farEnd := g.network.Pipe()
	near := link.New(nearEnd, link.Options{})
	far := link.Dial(farEnd, link.Options{Accepted: true, Paced: true})
	called := make(chan *link.Stream)
	near.Handle(wire.Journal.Handle(func(s *link.Stream, _ wire.JournalRequest) (link.Empty, error) {
		called <- s
		<-s.Context().Done()
		return link.Empty{}, nil
	}), wire.Copy.Handle(func(s *link.Stream, _ wire.Clipboard) (none link.Empty, err error) {
		_, err = io.Copy(io.Discard, s)
		return none, err
	}))
	near.KeepAlive(wire.Heartbeat)
	p := &proxy{t: g.t, end: nearEnd}
	p.feed, p.welcome = g.Attach(far, id)
	p.running.Go(func() { _ = near.Serve() })
	p.running.Go(func() {
		p.feed.Run(func() {})
		p.feed.Detach()
	})
	g.t.Cleanup(p.cut)
	p.journal = <-called
	return p
}

// cut returns once the admitter has seen the link end.
func (p *proxy) cut() {
	p.end.Cut()
	p.running.Wait()
}

// entry returns the next entry, which must be of this kind. It skips the mark of the live ones unless that is wanted.
func (p *proxy) entry(what wire.What) wire.Entry {
	p.t.Helper()
	e, err := link.Receive[wire.Entry](p.journal)
	require.NoError(p.t, err)
	if e.What == wire.Live && what != wire.Live {
		return p.entry(what)
	}
	require.Equal(p.t, what, e.What)
	return e
}

// answer returns once the admitter has taken the answer, if the network is one that takes no time.
func (p *proxy) answer(answer wire.Answer) {
	link.Post(p.journal, answer)
	synctest.Wait()
}

func (p *proxy) allow(asked wire.Entry) {
	p.answer(wire.Answer{Verdict: &wire.Verdict{Number: asked.Number, Surface: asked.Next, Run: 1}})
}

type admission struct {
	shimapi.Grant
	err error
}

// split returns once the request is settled, or waits for its verdict.
func (g *rig) split() <-chan admission {
	result := make(chan admission, 1)
	go func() {
		req := relay.NewRequest("", g.identity.Workspace, relay.Lead, relay.Split{Direction: relay.Right})
		grant, err := g.Admit(shimapi.Origin{Caller: relay.Lead}, req)
		result <- admission{grant, err}
	}()
	synctest.Wait()
	return result
}

func (g *rig) open() []relay.SurfaceID {
	open, _ := g.Held()
	return open
}
