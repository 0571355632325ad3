package alert

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"time"

	"tethermux/internal/shared/agentstate"
	"tethermux/relay"
)

// Test returns the alert that `doctor` sends.
func Test() Alert {
	return Alert{Pane: relay.Lead, Status: agentstate.Status{State: agentstate.Done, Message: "this is a test"}}
}

// Run gives a notifier the event, on standard input only, so that no text of the host's is ever an argument. A nil env is this process's.
func Run(ctx context.Context, argv, env []string, event Event) error {
	ctx, cancel := context.WithTimeout(ctx, CommandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = env
	cmd.Stdin = bytes.NewReader(event.JSON())
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s failed: %w", argv[0], err)
	}
	return nil
}
