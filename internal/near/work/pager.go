package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"tethermux/internal/shared/fault"
)

// statusNotFound is the shell's, for a program that it cannot find.
const statusNotFound = 127

// pager is the user's pager. It starts with the first byte, so that a login or an error has the terminal until then.
type pager struct {
	terminal io.Writer
	cmd      *exec.Cmd
	input    io.WriteCloser
}

// pagerCommand returns shell text: what git on this machine would use.
func pagerCommand() string {
	out, _ := exec.CommandContext(context.Background(), "git", "var", "GIT_PAGER").Output() // git may be missing
	command := cmp.Or(strings.TrimSpace(string(out)), os.Getenv("PAGER"), "less")
	if command != "less" && command != "pager" { // git's defaults, which may not be installed
		return command
	}
	if _, err := exec.LookPath(command); err != nil {
		return "cat"
	}
	return command
}

func (p *pager) start() (err error) {
	cmd := exec.CommandContext(context.Background(), "sh", "-c", `trap : INT; eval "$0"`, pagerCommand())
	// As git sets them: show colours, and skip the pager for one screenful.
	cmd.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...)
	cmd.Stdout, cmd.Stderr = p.terminal, os.Stderr
	p.input, err = cmd.StdinPipe()
	if err != nil {
		return err
	}
	// Ctrl-C is the pager's. If this process or sh ended first, the user's shell and the pager would share the terminal.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd = cmd
	return nil
}

func (p *pager) Write(text []byte) (int, error) {
	if p.cmd == nil {
		if err := p.start(); err != nil {
			return 0, fmt.Errorf("start the pager: %w", err)
		}
	}
	return p.input.Write(text)
}

// Close waits until the user has left the pager.
func (p *pager) Close() error {
	if p.cmd == nil {
		return nil
	}
	_ = p.input.Close()
	if exit, ok := errors.AsType[*exec.ExitError](p.cmd.Wait()); ok && exit.ExitCode() == statusNotFound {
		return fault.New("set PAGER, or git's core.pager", "the pager %q was not found", p.cmd.Args[3])
	}
	return nil
}
