package shim

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

const roundTrip = time.Second

// farHost takes a round trip for each verdict.
type farHost struct{ *fakeHost }

func (h farHost) Admit(from shimapi.Origin, request relay.Request) (shimapi.Grant, error) {
	if request.Method.Kind() == relay.Gated {
		time.Sleep(roundTrip)
	}
	return h.fakeHost.Admit(from, request)
}

// together starts calls a millisecond apart over a slow link. It returns their errors, and the round trips that they took.
func (h *fakeHost) together(lines ...string) (stderr []string, trips int) {
	h.host = farHost{h}
	began := time.Now()
	stderr = make([]string, len(lines))
	var calls sync.WaitGroup
	for i, line := range lines {
		calls.Go(func() { _, stderr[i], _ = h.try(strings.Fields(line)...) })
		time.Sleep(time.Millisecond)
	}
	calls.Wait()
	return stderr, int(time.Since(began) / roundTrip)
}

func TestVerdictsAreInFlightTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := populated(t)
		stderr, trips := h.together("splitw -d cat", "splitw -d cat", "neww -d cat", "new -d -s x cat", "send -t %1 a", "killp -t %2", "respawnp -k -t %3")
		assert.Empty(t, strings.Join(stderr, ""))
		assert.Equal(t, 1, trips)
		assert.Len(t, h.model.Panes(), 7)
	})
}

func TestACallThatIsOvertakenChecksItsTargets(t *testing.T) {
	for _, c := range [][3]string{
		{"killp -t %1", "splitw -d -t %1 cat", "can't find pane: %1"},
		{"killp -t %1", "send -t %1 a", "can't find pane: %1"},
		{"killp -t %1", "respawnp -k -t %1", "can't find pane: %1"},
		{"killp -t %1", "killp -t %1", "can't find pane: %1"},
		{"killp -t %3", "neww -d -t other: cat", "create window failed: can't find session: other"},
		{"neww -d -t :7 cat", "neww -d -t :7 cat", "create window failed: index 7 in use"},
		{"new -d -s x cat", "new -d -s x cat", "create window failed: duplicate session: x"},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := populated(t)
			stderr, _ := h.together(c[0], c[1])
			assert.Equal(t, []string{"", c[2] + "\n"}, stderr)
			assert.Len(t, h.outcomes, h.granted)
			assert.Len(t, h.Server.terminals, len(h.model.Panes()))
		})
	}
}

func TestNoKeysComeBetweenThoseOfOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := populated(t)
		line := "send -t %%1 %[1]s ; send -t %%1 %[1]s ; send -t %%2 %[1]s"
		h.together(fmt.Sprintf(line, "a"), fmt.Sprintf(line, "b"), "send -t %2 c ; send -t %1 c")
		assert.Contains(t, h.terminals[1].typed, "aa")
		assert.Contains(t, h.terminals[1].typed, "bb")
	})
}

func TestAnExitWaitsForTheCallThatStartedThePane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		var exit sync.WaitGroup
		exit.Go(func() {
			time.Sleep(roundTrip * 3 / 2)
			h.Exited(1, 1, shimapi.Exit{Code: 3})
		})
		h.together("splitw -d false ; splitw -d cat ; set -w remain-on-exit on")
		exit.Wait()
		assert.Equal(t, "3", h.tmux("display", "-p", "-t", "%1", "#{pane_dead_status}"))
	})
}
