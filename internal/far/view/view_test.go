package view

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/pane"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/linktest"
)

func TestAnEchoPassesBusyPanesButAFloodDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := linktest.Network{RTT: 100 * time.Millisecond, Rate: 125e3}
		nearEnd, farEnd := network.Pipe()
		near, far := link.Dial(nearEnd, link.Options{}), link.Dial(farEnd, link.Options{Accepted: true, Paced: true})
		defer near.Close(0)
		defer far.Close(0)
		views := make(chan *view)
		far.Handle(wire.ViewPane.Handle(func(s *link.Stream, _ wire.Open) (link.Empty, error) {
			views <- &view{stream: s}
			<-s.Context().Done()
			return link.Empty{}, nil
		}))
		far.Ping()
		for range 30 {
			wire.ViewPane.Open(t.Context(), near, wire.Open{})
			busy := <-views
			busy.Admit(pane.Seen, link.Window)
			go func() { _, _ = busy.stream.Write(make([]byte, link.Window)) }()
		}
		shown := wire.ViewPane.Open(t.Context(), near, wire.Open{})
		typedIn := <-views
		timeOutput := func(size int) time.Duration {
			began := time.Now()
			require.True(t, typedIn.Admit(pane.Seen, size))
			typedIn.Output(make([]byte, size), screen.Place{})
			_, err := shown.Next()
			require.NoError(t, err)
			return time.Since(began)
		}
		typedIn.echoLeft.Store(echoAllowance)
		assert.Less(t, timeOutput(100), network.RTT*3/2)
		assert.Greater(t, timeOutput(echoAllowance), 3*network.RTT)
	})
}
