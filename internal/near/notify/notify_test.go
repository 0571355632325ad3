package notify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tethermux/internal/near/viewer"
	"tethermux/internal/near/viewer/tmux"
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/filter"
)

var blocked = alert.Event{Workspace: "w", Pane: 1, Name: "mate", State: "blocked", Kind: "permission", Message: "approve Bash"}

func TestEachTerminalGetsItsOwnSequence(t *testing.T) {
	for name, want := range map[string]string{
		"ghostty 1.2.0":  "\x1b]777;notify;tethermux w;mate needs permission: approve Bash\x1b\\",
		"iTerm2 3.5.0":   "\x1b]9;tethermux w: mate needs permission: approve Bash\x1b\\\a",
		"Zellij(4301)":   "\x1b]777;notify;tethermux w;mate needs permission: approve Bash\x1b\\\a",
		"xterm-256color": "\a",
		"":               "\a",
	} {
		assert.Equal(t, want, sequence(name, blocked), name)
	}
	assert.Regexp(t, `^\x1b]99;i=[\w-]+:d=0:p=title;tethermux w\x1b\\\x1b]99;i=[\w-]+:p=body;%2 is done\x1b\\$`,
		sequence("kitty(0.40.0)", alert.Event{Workspace: "w", Pane: 2, State: "done"}))
}

// What goes straight to a tmux client's terminal does not pass the filter, so it must not need to.
func TestFarTextCannotEndTheSequence(t *testing.T) {
	text := "7;\a\x1b\\\x1b]52;c;?\a\u009c#(id)" + strings.Repeat("本", 5000)
	for _, name := range []string{"kitty", "WezTerm", "iTerm2"} {
		got := sequence(name, alert.Event{Workspace: "7", Name: text, State: "\x1b[6n", Message: text})
		assert.Equal(t, got, string(filter.New(filter.Options{}).Append(nil, []byte(got))))
		assert.NotContains(t, strings.TrimSuffix(got, bell), bell)
	}
}

// deliver returns what the first client's terminal, a file, and a pane got.
func deliver(t *testing.T, clients []tmux.Client, send func(*Terminal)) (toClient, toPane string) {
	tty := filepath.Join(t.TempDir(), "tty")
	require.NoError(t, os.WriteFile(tty, nil, 0o600))
	for i := range clients {
		clients[i].TTY = tty
	}
	synctest.Test(t, func(t *testing.T) {
		terminal := New(Options{
			Clients: func(context.Context) []tmux.Client { return clients },
			Pass:    func(sequence string) bool { toPane += sequence; return true },
			Name:    func() string { return "tmux 3.3a" },
		})
		send(terminal)
		go terminal.Run(t.Context())
		synctest.Wait()
	})
	got, err := os.ReadFile(tty)
	require.NoError(t, err)
	return string(got), toPane
}

func TestAnAlertTakesOneRoute(t *testing.T) {
	send := func(terminal *Terminal) { terminal.Alert(blocked) }
	toClient, toPane := deliver(t, []tmux.Client{{Name: "foot(1.2)"}}, send)
	assert.Equal(t, []string{sequence("foot", blocked), ""}, []string{toClient, toPane})
	toClient, toPane = deliver(t, []tmux.Client{{Control: true}}, send)
	assert.Equal(t, []string{"", sequence("iTerm2", blocked)}, []string{toClient, toPane}, "only tmux writes a control stream")
	toClient, toPane = deliver(t, nil, send)
	assert.Equal(t, []string{"", "\a"}, []string{toClient, toPane})
}

func TestAnAlertWaitsForATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := time.Now().Add(time.Second)
		passed := make(chan string, 2)
		terminal := New(Options{Name: func() string { return "" }, Pass: func(sequence string) bool {
			if time.Now().Before(ready) {
				return false
			}
			passed <- sequence
			return true
		}})
		go terminal.Run(t.Context())
		terminal.Alert(blocked)
		time.Sleep(time.Minute)
		assert.Len(t, passed, 1)
	})
}

func TestAFloodOfNotificationsIsCut(t *testing.T) {
	flood := func(terminal *Terminal) {
		for range 1000 {
			terminal.Relay("x")
		}
	}
	toClient, _ := deliver(t, []tmux.Client{{}}, flood)
	assert.Len(t, toClient, relayBurst)
	toClient, _ = deliver(t, []tmux.Client{{Control: true}}, flood)
	assert.Empty(t, toClient)
}

func TestAlertsAreSpacedAndPromptsGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		shown := make(chan string, 9)
		busyOnce := []error{viewer.ErrBusy, nil, nil, errors.New("turned off")}
		terminal := New(Options{
			Name: func() string { return "" },
			Pass: func(sequence string) bool { shown <- sequence; return true },
			Viewer: func(_ context.Context, e alert.Event) (err error) {
				shown <- fmt.Sprint(e.Pane, " ", time.Since(start))
				err, busyOnce = busyOnce[0], busyOnce[1:]
				return err
			},
		})
		go terminal.Run(t.Context())
		terminal.Alert(alert.Event{Pane: 2, State: "done"})
		synctest.Wait()
		terminal.Alert(alert.Event{Pane: 3, State: "done"})
		terminal.Alert(blocked)
		assert.Equal(t, []string{"%2 0s", "%2 1.1s", "%1 2.2s", "%3 3.3s", bell}, []string{<-shown, <-shown, <-shown, <-shown, <-shown})
	})
}
