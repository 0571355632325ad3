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
)

// Run runs a multiplexer's own command and returns what it printed. The error carries its complaint.
func Run(ctx context.Context, stdin, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	// The proxy's terminal is the lead's: neither its signals nor its input are for this process.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// tmux passes the pipes to its server, which may be too stuck to close them.
	cmd.WaitDelay = 500 * time.Millisecond
	err := cmd.Run()
	name := filepath.Base(program)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case ctx.Err() != nil:
		return stdout.String(), fmt.Errorf("%s did not answer: %w", name, ctx.Err())
	}
	return stdout.String(), fmt.Errorf("%s: %s", name, cmp.Or(Text(strings.TrimSpace(stderr.String())), err.Error()))
}
