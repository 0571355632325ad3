package notify

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/config"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

func paneIn(id relay.SurfaceID, state agentstate.State) []wire.Pane {
	return []wire.Pane{{ID: id, Agent: agentstate.Status{State: state, Change: 1}}}
}

// alerts returns what reaches the terminal, and the warnings, when observe has run.
func alerts(t *testing.T, command []string, observe func(*Alerter)) (panes []relay.SurfaceID, warnings []error) {
	synctest.Test(t, func(t *testing.T) {
		settings := config.Default().Notify
		settings.Command = command
		a := NewAlerter(AlerterOptions{
			Settings: func() config.Notify { return settings },
			Terminal: func(e alert.Event) { panes = append(panes, e.Pane) },
			Warn:     func(err error) { warnings = append(warnings, err) },
		})
		observe(a)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		a.Run(ctx)
	})
	return panes, warnings
}

func TestWhatStoodWhenTheUserCameIsNoAlert(t *testing.T) {
	panes, _ := alerts(t, nil, func(a *Alerter) {
		a.Observe(paneIn(1, agentstate.Blocked), nil, false)
		a.Observe(paneIn(1, agentstate.Blocked), nil, true)
		a.Observe(paneIn(2, agentstate.Blocked), nil, true)
	})
	assert.Equal(t, []relay.SurfaceID{2}, panes)
}

func TestAClosedPaneAlertsOnceThoughItIsToldAgain(t *testing.T) {
	panes, _ := alerts(t, nil, func(a *Alerter) {
		a.Observe(nil, paneIn(1, agentstate.Error), false)
		a.Observe(nil, paneIn(1, agentstate.Error), true)
		a.Observe(nil, paneIn(2, agentstate.Error), true)
		a.Observe(nil, paneIn(2, agentstate.Error), true)
	})
	assert.Equal(t, []relay.SurfaceID{2}, panes)
}

func TestAFailedCommandLeavesTheAlertToTheTerminal(t *testing.T) {
	panes, warnings := alerts(t, []string{"/no/such/notifier"}, func(a *Alerter) { a.Observe(paneIn(1, agentstate.Blocked), nil, true) })
	assert.Equal(t, []relay.SurfaceID{1}, panes)
	require.Len(t, warnings, 1)
	assert.ErrorContains(t, warnings[0], "[notify] command /no/such/notifier failed")
}
