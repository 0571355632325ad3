package daemon

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/far/connect"
	"tethermux/internal/far/login"
	"tethermux/internal/far/places"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func TestLinkCarriesKeysOutputTitlesAndTheEnd(t *testing.T) {
	r := startRig(t, `read line; printf '\033]2;%s\a<%s>' "$line" "$line"; read line; exit 3`)
	near := r.connect("p")
	_, err := link.Method[link.Empty, link.Empty]{Name: "unknown"}.Call(t.Context(), near.Conn, link.Empty{})
	require.ErrorContains(t, err, "not served here")
	view := wire.ViewPane.Open(t.Context(), near.Conn, wire.Open{Credit: 1 << 20, Lead: true})
	view.Post([]byte("hello\r"))
	awaitText(t, view.Stream, "<hello>")
	awaitText(t, near.attach.Stream, `"title":"hello"`)
	status, err := wire.Describe.Call(t.Context(), near.Conn, link.Empty{})
	require.NoError(t, err)
	assert.True(t, status.Attached)

	view.Post([]byte("\r"))
	exit, err := near.attach.Wait()
	require.NoError(t, err)
	assert.Equal(t, 3, exit.Status)
	near.cut()
	<-r.ended
	assert.Len(t, places.FilesIn(login.StateDirs(), places.Key("w"), places.JournalSuffix), 1, "nothing was acknowledged")
	assert.Empty(t, places.ReadMarkers(login.StateDirs(), ""))
	assert.NoFileExists(t, r.socket)
}

func TestKillIsVoidUnlessItNamesThisDaemon(t *testing.T) {
	r := startRig(t, "exec cat")
	conn := r.dial()
	result, err := wire.KillPanes.Call(t.Context(), conn, wire.KillRequest{Kill: wire.Kill{Daemon: "other", Surface: relay.NoSurface}})
	require.NoError(t, err)
	assert.True(t, result.Void)
	assert.Len(t, r.status().Panes, 1)

	result, err = wire.KillPanes.Call(t.Context(), conn, wire.KillRequest{Kill: wire.Kill{Daemon: r.id, Surface: relay.NoSurface}})
	require.NoError(t, err)
	assert.False(t, result.Void)
	assert.NoFileExists(t, r.socket, "the reply waits for the end")
}

func TestOfferOfALinkProcessThatGaveUpFencesNothing(t *testing.T) {
	r := startRig(t, "exec cat")
	near := r.connect("p")
	current := r.uplink.current()
	process := r.dial()
	offer := connect.Adopt.Open(t.Context(), process, connect.Offer{Hello: &wire.Hello{Proxy: "stale"}})
	_, err := link.Receive[link.Empty](offer.Stream)
	require.NoError(t, err)
	process.Close(0)
	_, err = wire.Describe.Call(t.Context(), near.Conn, link.Empty{})
	require.NoError(t, err)
	assert.Same(t, current, r.uplink.current())
}

func TestAnotherProxyTakesThePlaceOfTheFirst(t *testing.T) {
	r := startRig(t, "exec cat")
	first := r.connect("p")
	r.connect("other")
	_, err := first.attach.Wait()
	require.ErrorIs(t, err, wire.Elsewhere)
	first.cut()
	assert.Equal(t, "other", r.uplink.current().proxy)

	_, err = connect.Adopt.Call(t.Context(), r.dial(), connect.Offer{Hello: &wire.Hello{Proxy: "p", Daemon: r.id}})
	assert.ErrorIs(t, err, wire.Elsewhere, "the first cannot come back by itself")
}

func TestConsoleWithNoRowsShowsThePaneAndDetaches(t *testing.T) {
	r := startRig(t, "echo shown; exec cat")
	console := wire.Invoke.Open(t.Context(), r.dial(), wire.Invocation{Argv: []string{"attach"}, Size: wire.Size{Cols: 80}})
	awaitText(t, console.Stream, "shown")
	link.Post(console.Stream, wire.Size{})
	console.Post([]byte("\x02d"))
	code, err := console.Wait()
	require.NoError(t, err)
	assert.Zero(t, code)
}

func TestAWarningWaitsUntilAProxyHasConfirmedIt(t *testing.T) {
	r := startRig(t, "exec cat")
	r.uplink.warn("early")
	r.uplink.warn("early")
	warned := make(chan string, 4)
	near := r.connect("p", wire.Warn.Handle(func(s *link.Stream, text string) (link.Empty, error) {
		warned <- text
		<-s.Context().Done()
		return link.Empty{}, nil
	}))
	assert.Equal(t, "early", <-warned)
	near.cut()

	r.connect("p", wire.Warn.Handle(func(_ *link.Stream, text string) (link.Empty, error) {
		warned <- text
		return link.Empty{}, nil
	}))
	assert.Equal(t, "early", <-warned)
	r.uplink.warn("late")
	assert.Equal(t, "late", <-warned)
}
