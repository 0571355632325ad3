//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"tethermux/internal/near/client"
	"tethermux/internal/near/unpack"
	"tethermux/internal/near/work"
	"tethermux/internal/shared/fault"
)

type execCmd struct {
	Name string `arg:"" help:"The workspace."`
	Pane string `help:"Run it in this pane's folder. The default is the lead's."`
}

func (execCmd) Help() string {
	return "After `--` come the program and its arguments, which no shell reads. Its input, output and status are this command's."
}

func (cmd execCmd) Run(c *call) error {
	if len(c.words) == 0 || c.words[0] == "" {
		c.status = statusUsage
		return fault.New("as in "+fault.Command("exec", cmd.Name, "--", "make", "test"), "no program follows --")
	}
	return drive(c, cmd.Name, 0, func(ctx context.Context, w client.Workspace) (err error) {
		command := work.Command{Pane: cmd.Pane, Argv: c.words, Stdin: os.Stdin, Stderr: textOnTerminal(os.Stderr)}
		c.status, err = work.Exec(ctx, work.On(w), command, textOnTerminal(os.Stdout))
		return err
	})
}

type getCmd struct {
	Name   string   `arg:"" help:"The workspace."`
	Path   []string `arg:"" help:"Files and folders on the host, from the lead's folder."`
	Output string   `short:"o" placeholder:"DEST" help:"What one path becomes. For several, or if it ends with a slash, the folder that gets them."`
	Force  bool     `help:"Replace files that exist here."`
}

func (cmd getCmd) Run(c *call) error {
	var progress io.Writer
	if isTerminal(os.Stderr) {
		progress = os.Stderr
	}
	request := unpack.Request{Paths: cmd.Path, Dest: cmd.Output, Force: cmd.Force}
	return drive(c, cmd.Name, 0, func(ctx context.Context, w client.Workspace) error {
		ctx, stop := untilSignal(ctx) // Catching signals lets the copy remove its partial files.
		defer stop()
		err := work.Get(ctx, work.On(w), request, os.Stderr, progress)
		if stopped, ok := errors.AsType[signalError](context.Cause(ctx)); ok && err != nil {
			c.status = stopped.status()
			return fmt.Errorf("nothing was copied: %w", stopped)
		}
		return err
	})
}

type diffCmd struct {
	Name string `arg:"" help:"The workspace."`
	Pane string `arg:"" optional:"" help:"An id such as %2, a pane's name, or lead, which is the default."`
}

func (diffCmd) Help() string {
	return "Words after `--` are for git diff, such as --stat, a commit or paths."
}

func (cmd diffCmd) Run(c *call) error {
	return drive(c, cmd.Name, 0, func(ctx context.Context, w client.Workspace) (err error) {
		c.status, err = work.Diff(ctx, work.On(w), work.DiffOptions{
			Pane: cmd.Pane, GitArgs: c.words, Stdout: os.Stdout, Stderr: &client.TextWriter{Out: os.Stderr}, OnTerminal: isTerminal(os.Stdout),
		})
		return err
	})
}

// runRemoteHelper is the program as git runs it: with the remote's name, and what follows "tethermux::" in its URL.
func runRemoteHelper(args []string) int {
	if len(args) != 2 {
		report(fault.New("as in `git fetch tethermux::NAME`", "git runs %s itself", work.RemoteHelper))
		return statusUsage
	}
	var c call
	name, err := c.resolveName(strings.Trim(strings.TrimPrefix(args[1], "tethermux://"), "/"), false)
	if err == nil {
		err = drive(&c, name, 0, func(ctx context.Context, w client.Workspace) (err error) {
			c.status, err = work.ServeGit(ctx, work.On(w), os.Stdin, os.Stdout, &client.TextWriter{Out: os.Stderr})
			return err
		})
	}
	if err != nil {
		report(err)
		return cmp.Or(c.status, 1)
	}
	return c.status
}
