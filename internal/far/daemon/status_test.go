package daemon

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
	"tethermux/relay"
)

func TestAWatchersNextStatusLooksOnlyAtThePanesThatChanged(t *testing.T) {
	repository := t.TempDir()
	require.NoError(t, os.Mkdir(repository+"/.git", 0o700))
	checkOut := func(branch string) {
		require.NoError(t, os.WriteFile(repository+"/.git/HEAD", []byte("ref: refs/heads/"+branch), 0o600))
	}
	r := startRig(t, "exec cat")
	for range 3 {
		r.runTmux("", "new-window", "-c", repository, `read line; printf '\033]7501;state=working\a'; exec cat`)
	}
	var known lookups
	branches := func(age time.Duration) (names []string) {
		for id, l := range known {
			l.at = time.Now().Add(-age)
			known[id] = l
		}
		status, next := r.statusAfter(known)
		known = next
		for _, p := range status.Panes[1:] {
			names = append(names, p.Branch)
		}
		return names
	}
	checkOut("old")
	assert.Equal(t, []string{"old", "old", "old"}, branches(0))

	checkOut("new")
	r.runTmux("", "send-keys", "-t", "%1", "Enter", ";", "respawn-pane", "-k", "-t", "%2", "cat")
	testrig.Until(t, "the first works", func() bool { return r.panes.Agents.Get(1).Status().State == agentstate.Working })
	assert.Equal(t, []string{"new", "new", "old"}, branches(0))
	assert.Equal(t, []string{"new", "new", "new"}, branches(lookupLife))
}

func TestAWatcherIsToldEverythingAndThenOnlyWhatChanged(t *testing.T) {
	r := startRig(t, "exec cat")
	r.runTmux("", "new-window", "cat", ";", "new-window", "cat")
	watch := wire.Watch.Open(t.Context(), r.dial(), wire.Target{Name: r.name})
	news, err := link.Receive[wire.News](watch.Stream)
	require.NoError(t, err)
	assert.False(t, news.Partial)
	assert.Len(t, news.Panes, 3)

	known := news.Status
	r.runTmux("", "kill-pane", "-t", "%1")
	for len(known.Closed) == 0 {
		news, err = link.Receive[wire.News](watch.Stream)
		require.NoError(t, err)
		assert.True(t, news.Partial)
		known = known.After(news)
	}
	require.Len(t, known.Panes, 2)
	assert.Equal(t, []relay.SurfaceID{0, 2, 1}, []relay.SurfaceID{known.Panes[0].ID, known.Panes[1].ID, known.Closed[0].ID})
}

// BenchmarkStatus gives what 50 panes cost a command, and a watcher for which none of them has changed.
func BenchmarkStatus(b *testing.B) {
	r := startRig(b, "exec cat")
	r.runTmux("", strings.Fields(strings.Repeat("new-window -d -c "+b.TempDir()+" cat ; ", 49))...)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			r.status()
		}
	})
	b.Run("next", func(b *testing.B) {
		var known lookups
		for b.Loop() {
			_, known = r.statusAfter(known)
		}
	})
}
