//go:build unix

// Command tethermux runs agent teams on a remote host, and shows their panes in the local terminal.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"

	farcli "tethermux/internal/far/cli"
	"tethermux/internal/near/manual"
	"tethermux/internal/near/self"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport/prompt"
	"tethermux/internal/near/work"
	"tethermux/internal/shared/fault"
)

const statusUsage = 2

const description = `Run an agent team on a remote host, with each teammate in a pane of your own terminal.

The host needs sshd and sh. The team keeps working while you are away; Ctrl-] d detaches.

  tethermux claude devbox -C src/app    start a Claude Code team, or return to it
  tethermux ssh devbox                  a shell whose tmux opens panes here
  tethermux status                      who needs you
  tethermux audit devbox-app            what the agents did`

// cli is the grammar. A command with the tag "words" takes words after "--".
type cli struct {
	Claude  claudeCmd  `cmd:"" words:"" help:"Start a Claude Code team lead on a host, or return to it."`
	SSH     sshCmd     `cmd:"" words:"" name:"ssh" help:"Open a workspace on an SSH host, or attach to it if it is running."`
	Local   localCmd   `cmd:"" words:"" help:"The same on this machine, with no SSH."`
	Via     viaCmd     `cmd:"" words:"" help:"The same through any pipe, such as 'kubectl exec -i pod --'."`
	Attach  attachCmd  `cmd:"" help:"Return to a workspace, or go to one of its panes."`
	Status  statusCmd  `cmd:"" help:"Show which agents need you, on every host."`
	Answer  answerCmd  `cmd:"" words:"" help:"Answer what an agent asks: a permission, a question or a plan."`
	Send    sendCmd    `cmd:"" words:"" help:"Type a text into a pane, and press Enter."`
	Read    readCmd    `cmd:"" help:"Print what a pane shows."`
	Wait    waitCmd    `cmd:"" help:"Wait until a pane's agent is done or needs you, or until it prints something."`
	Diff    diffCmd    `cmd:"" words:"" help:"Show what an agent has not committed, new files included."`
	Get     getCmd     `cmd:"" help:"Copy files and folders from the host."`
	Exec    execCmd    `cmd:"" words:"" help:"Run a program on the host, in a pane's folder."`
	Tmux    tmuxCmd    `cmd:"" words:"" help:"Run a tmux command in a workspace."`
	Shell   shellCmd   `cmd:"" help:"Open a login shell on the host, beside the team."`
	Resume  resumeCmd  `cmd:"" words:"" help:"Start a crashed or lost lead again, in its conversation."`
	Ls      lsCmd      `cmd:"" help:"List workspaces and their panes."`
	Kill    killCmd    `cmd:"" help:"End a workspace, or one of its panes."`
	Prune   pruneCmd   `cmd:"" help:"Delete what ended workspaces have left, here and on their hosts."`
	Forward forwardCmd `cmd:"" help:"Reach a port of the host from this machine, or list the ports."`
	Audit   auditCmd   `cmd:"" help:"Show what the agents of a workspace did."`
	Doctor  doctorCmd  `cmd:"" help:"Check this machine and a host, and say what to fix."`

	Completion completionCmd `cmd:"" help:"Print the completion script for a shell."`
	Complete   completeCmd   `cmd:"" words:"" hidden:"" help:"Print the candidates for the last word."`
	Man        manCmd        `cmd:"" hidden:"" help:"Print the manual page."`

	Version kong.VersionFlag `help:"Print the version and the commit."`
}

// call is one run of a command.
type call struct {
	// words follow "--". They are split off before kong sees them, so that none is taken for a flag or a host.
	words []string
	// args come before "--", and flags are the flags among them.
	args   []string
	flags  []*kong.Flag
	status int
}

func main() {
	switch {
	case farcli.Named(os.Args[0]):
		os.Exit(farcli.Main(os.Args))
	case filepath.Base(os.Args[0]) == prompt.AskpassName:
		os.Exit(prompt.Askpass(os.Args))
	case filepath.Base(os.Args[0]) == work.RemoteHelper:
		os.Exit(runRemoteHelper(os.Args[1:]))
	case len(os.Args) > 1 && os.Args[1] == "ssh-pty-attach":
		os.Exit(runBridge(os.Args[2:]))
	}
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	var c call
	if at := slices.Index(args, "--"); at >= 0 {
		c.words = args[at+1:]
		args = args[:at]
	}
	if len(args) == 0 || args[0] == "help" {
		args = slices.Concat(args[min(len(args), 1):], []string{"--help"})
	}
	c.args = args
	ctx, err := newParser().Parse(args)
	if err != nil {
		err = explainUsage(err, &c)
	} else {
		err = checkWords(ctx, &c)
	}
	if err != nil {
		report(err)
		return statusUsage
	}
	nameTerminal()
	c.flags = givenFlags(ctx)
	c.reportIdleFlags(ctx.Selected())
	state.ExpireScreens()
	err = resolveNames(ctx, &c)
	if err == nil {
		err = commandOf(ctx)(&c)
	}
	if err != nil {
		report(err)
		return max(c.status, 1)
	}
	return c.status
}

// commandOf returns the chosen command. If that has no use for the parser, it does not keep the parser's
// model, about a MiB, in memory for as long as it runs.
func commandOf(ctx *kong.Context) func(*call) error {
	if cmd, ok := ctx.Selected().Target.Interface().(interface{ Run(c *call) error }); ok {
		return cmd.Run
	}
	return func(c *call) error { return ctx.Run(c) }
}

func newParser() *kong.Kong {
	return kong.Must(&cli{}, kong.Name("tethermux"), kong.Description(description),
		kong.Vars{"version": "tethermux " + self.Release().String()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}))
}

func report(err error) { fault.Print(os.Stderr, "tethermux", err) }

type manCmd struct{}

func (manCmd) Run(ctx *kong.Context) error {
	_, err := fmt.Print(manual.Page(ctx.Model, self.Release().String()))
	return err
}
