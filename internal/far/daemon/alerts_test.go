package daemon

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/internal/test/testrig"
)

// alertOnHost has failed panes alerted, on the host if need be. It returns a function that lists the panes alerted there.
func (r *rig) alertOnHost() (panes func() []string) {
	path := filepath.Join(r.t.TempDir(), "alerts")
	r.rules.Notify = alert.Rules{On: []agentstate.State{agentstate.Error}, HostCommand: []string{"/bin/sh", "-c", `cat >>"$0"`, path}}
	pane := regexp.MustCompile(`"surface_id":"(.*?)"`)
	return func() (panes []string) {
		text, _ := os.ReadFile(path) // There is none before the first alert.
		for _, match := range pane.FindAllSubmatch(text, -1) {
			panes = append(panes, string(match[1]))
		}
		return panes
	}
}

// takeAlerts passes on the pane of each alert, and then answers with the result of confirm.
func takeAlerts(panes chan<- string, confirm func(*link.Stream) error) link.Handler {
	return wire.GiveAlert.Handle(func(s *link.Stream, a wire.Alert) (link.Empty, error) {
		panes <- a.Pane.String()
		return link.Empty{}, confirm(s)
	})
}

func atOnce(*link.Stream) error { return nil }

func never(s *link.Stream) error {
	<-s.Context().Done()
	return nil
}

func (r *rig) failAPane() { r.runTmux("", "split-window", "-d", "exit 3") }

func TestEachAlertIsGivenOnceByTheProxyOrElseOnTheHost(t *testing.T) {
	r := startRig(t, "exec cat")
	onHost := r.alertOnHost()
	given := make(chan string, 8)
	awaitOnHost := func(count int) { testrig.Until(t, "the host alerts", func() bool { return len(onHost()) >= count }) }

	answers := make(chan error, 2)
	answers <- nil
	answers <- errors.New("the user is leaving")
	near := r.connect("p", takeAlerts(given, func(*link.Stream) error { return <-answers }))
	for _, want := range []string{"%1", "%2"} {
		r.failAPane()
		assert.Equal(t, want, <-given)
	}
	awaitOnHost(1)
	near.cut()

	near = r.connect("p", takeAlerts(given, never))
	r.failAPane()
	assert.Equal(t, "%3", <-given)
	near.cut()
	awaitOnHost(2)

	r.connect("p", takeAlerts(given, atOnce))
	r.failAPane()
	assert.Equal(t, "%4", <-given)
	assert.Equal(t, []string{"%2", "%3"}, onHost())
}

func TestWithNoHostCommandAnUnconfirmedAlertWaitsForTheProxy(t *testing.T) {
	r := startRig(t, "exec cat")
	r.rules.Notify.On = []agentstate.State{agentstate.Error}
	given := make(chan string, 8)
	near := r.connect("p", takeAlerts(given, never))
	r.failAPane()
	assert.Equal(t, "%1", <-given)
	near.cut()

	r.connect("p", takeAlerts(given, atOnce))
	assert.Equal(t, "%1", <-given)
	r.failAPane()
	assert.Equal(t, "%2", <-given)
}

func TestALeadThatFailsAsTheLidClosesIsAlertedOnTheHost(t *testing.T) {
	trigger := filepath.Join(t.TempDir(), "fail")
	require.NoError(t, syscall.Mkfifo(trigger, 0o600))
	r := startRig(t, "cat "+trigger+"; exit 3")
	onHost := r.alertOnHost()
	near := r.connect("p", takeAlerts(make(chan string, 8), atOnce))
	near.end.Freeze()
	require.NoError(t, os.WriteFile(trigger, nil, 0o600))
	r.panes.Wait()
	near.cut()
	<-r.ended
	assert.Equal(t, []string{"%0"}, onHost())
}
