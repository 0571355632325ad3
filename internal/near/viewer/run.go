package viewer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/shared/fault"
)

// Tool is a multiplexer's own command.
type Tool struct {
	Path  string
	Stdin string
	// Env is added to the proxy's environment.
	Env []string
}

// Run returns what the tool printed. The error carries its error output.
func (t Tool) Run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, t.Path, args...)
	cmd.Env = append(cmd.Environ(), t.Env...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if t.Stdin != "" {
		cmd.Stdin = strings.NewReader(t.Stdin)
	}
	// The proxy's terminal is the lead's: neither its signals nor its input are for this process.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// tmux passes the pipes to its server, which may be too stuck to close them.
	cmd.WaitDelay = 500 * time.Millisecond
	err := cmd.Run()
	name := filepath.Base(t.Path)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case ctx.Err() != nil:
		return stdout.String(), fmt.Errorf("%s did not answer: %w", name, ctx.Err())
	}
	return stdout.String(), fmt.Errorf("%s: %s", name, cmp.Or(fault.Short(strings.TrimSpace(stderr.String())), err.Error()))
}
