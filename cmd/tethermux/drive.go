//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"tethermux/relay/proxy"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tethermux/internal/near/client"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// statusTimeout is the exit status of timeout(1).
const statusTimeout = 124

// onePane names the pane that a command is for.
type onePane struct {
	Name string `arg:"" help:"The workspace."`
	Pane string `arg:"" help:"An id such as %2, a pane's name, or lead."`
}

// leadOrPane is onePane for a command that takes the lead unless it is given another.
type leadOrPane struct {
	Name string `arg:"" help:"The workspace."`
	Pane string `arg:"" optional:"" help:"An id such as %2, or a pane's name. The default is the lead."`
}

func (t leadOrPane) pane() string { return cmp.Or(t.Pane, wire.LeadName) }

// waitFlags say what ends a wait.
type waitFlags struct {
	Until   []agentstate.State `enum:"blocked,error,done,working,idle,unknown" placeholder:"STATE" help:"Wait for one of these states. The default is idle, done, blocked or error."`
	Timeout time.Duration      `placeholder:"D" help:"Give up after this long, such as 90s or 10m, with status 124."`
}

func (f waitFlags) Validate() error {
	if f.Timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	return nil
}

func (f waitFlags) states() []agentstate.State {
	if len(f.Until) > 0 {
		return f.Until
	}
	return []agentstate.State{agentstate.Idle, agentstate.Done, agentstate.Blocked, agentstate.Error}
}

// drive runs a command in a workspace, and turns its failure into an exit status.
func drive(c *call, name string, timeout time.Duration, command func(context.Context, client.Workspace) error) error {
	workspace, err := client.Named(name, ttyConsole{})
	if err != nil {
		return err
	}
	ctx := context.Background()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err = command(ctx, workspace)
	switch {
	case err == nil:
	case errors.Is(err, client.ErrUntyped) && ctx.Err() != nil:
		c.status = statusTimeout
		return fault.New(fault.Hint(err), "timed out after %s; %w", timeout, client.ErrUntyped)
	case ctx.Err() != nil:
		c.status = statusTimeout
		return fmt.Errorf("timed out after %s", timeout)
	case errors.Is(err, wire.Unreachable):
		c.status = proxy.StatusUnreachable
	}
	return err
}

func printState(state agentstate.State, err error) error {
	if err == nil && state != "" {
		_, err = fmt.Println(state)
	}
	return err
}

type sendCmd struct {
	Target  onePane   `embed:""`
	Text    *string   `arg:"" optional:"" help:"The text, or - to read it from stdin. One that starts with a dash goes after --."`
	NoEnter bool      `help:"Do not press Enter after it."`
	Force   bool      `help:"Type it even at a dialog or a menu, beside a draft, or after the agent has ended."`
	Wait    bool      `help:"Then wait as the wait command does, for a state that comes after the text."`
	Waiting waitFlags `embed:""`
}

func (cmd sendCmd) Run(c *call) error {
	if (cmd.Text == nil) == (len(c.words) == 0) || len(c.words) > 1 {
		c.status = statusUsage
		return cmd.explainWords(c)
	}
	text, err := cmd.text(c.words)
	if err != nil {
		return err
	}
	order := wire.SendRequest{Pane: cmd.Target.Pane, Text: text, Enter: !cmd.NoEnter, Force: cmd.Force}
	if order.Typed() == "" {
		return errors.New("the text is empty, and with --no-enter that leaves nothing to send")
	}
	if cmd.Wait || len(cmd.Waiting.Until) > 0 {
		order.Until = cmd.Waiting.states()
	}
	return drive(c, cmd.Target.Name, cmd.Waiting.Timeout, func(ctx context.Context, w client.Workspace) error {
		return printState(w.Send(ctx, order))
	})
}

// explainWords is for a command line that does not have a pane and exactly one text.
func (cmd sendCmd) explainWords(c *call) error {
	word := cmd.Target.Pane
	switch {
	case len(c.words) > 0:
		return fault.New("put it in quotes; see `tethermux send --help`", "send takes one text")
	case slices.Contains(paneWords(cmd.Target.Name), word) || strings.HasPrefix(word, "%"):
		return fault.New("give it after the pane, or - to read it from stdin", "the text is missing")
	}
	args := slices.Insert(c.args, slices.Index(c.args[2:], word)+2, wire.LeadName)
	return fault.New("to send it to the lead: "+fault.Command(args...), "the pane is missing")
}

func (cmd sendCmd) text(words []string) (text string, err error) {
	switch {
	case cmd.Text == nil:
		text = words[0]
	case *cmd.Text != "-":
		text = *cmd.Text
	default:
		text, err = readText(os.Stdin)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("read stdin: %w", err)
	case len(text) > wire.MaxSend:
		return "", fault.New("put it in a file on the host, and send its path", "the text is longer than %d KiB", wire.MaxSend>>10)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", fault.New("convert it, as with iconv", "the text is not UTF-8")
	}
	return text, nil
}

// readText reads a little more than may be sent. The line end that closes a file is not part of its text.
func readText(r io.Reader) (string, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, 2*wire.MaxSend+3))
	return strings.TrimSuffix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n"), err
}

type readCmd struct {
	Target leadOrPane `embed:""`
	Lines  uint32     `placeholder:"N" help:"Print the last N lines, with history. The default is the screen."`
	ANSI   bool       `name:"ansi" help:"Keep the colours."`
	Last   bool       `help:"Print the agent's last message, whole, from its transcript."`
}

func (cmd readCmd) Validate() error {
	if cmd.Last && (cmd.Lines > 0 || cmd.ANSI) {
		return errors.New("--last prints a message, and so takes neither --lines nor --ansi")
	}
	return nil
}

func (cmd readCmd) Run(c *call) error {
	err := drive(c, cmd.Target.Name, 0, func(ctx context.Context, w client.Workspace) error {
		return w.Read(ctx, wire.ReadRequest{Pane: cmd.Target.pane(), Lines: int(cmd.Lines), ANSI: cmd.ANSI, Last: cmd.Last}, os.Stdout, os.Stderr)
	})
	if errors.Is(err, wire.Gone) && !cmd.Last {
		return cmd.readEnded()
	}
	return err
}

type waitCmd struct {
	Target  leadOrPane     `embed:""`
	Any     bool           `help:"Wait for whichever pane comes first, and print its name after the state."`
	Match   *regexp.Regexp `placeholder:"REGEXP" help:"Wait until the pane's history, screen or output matches this."`
	Waiting waitFlags      `embed:""`
}

func (waitCmd) Help() string {
	return "Prints the state. The status is 0 when the wait is met, 124 on a time-out, and 1 if the pane ends first."
}

func (cmd waitCmd) Validate() error {
	if cmd.Any && cmd.Target.Pane != "" {
		return errors.New("--any waits for every pane, and so takes none")
	}
	return nil
}

func (cmd waitCmd) Run(c *call) error {
	order := wire.WaitRequest{Pane: cmd.Target.pane(), Any: cmd.Any, Until: cmd.Waiting.states()}
	if cmd.Match != nil {
		order.Until = cmd.Waiting.Until
		order.Match = "(?m)" + cmd.Match.String()
	}
	return drive(c, cmd.Target.Name, cmd.Waiting.Timeout, func(ctx context.Context, w client.Workspace) error {
		met, err := w.Wait(ctx, order)
		if err != nil || !cmd.Any {
			return printState(met.State, err)
		}
		_, err = fmt.Println(met.State, cmp.Or(met.Name, met.Pane.String()))
		return err
	})
}

type tmuxCmd struct {
	Name string `arg:"" help:"The workspace."`
}

func (tmuxCmd) Help() string {
	return "After `--` comes the tmux command. Its output and status are this command's."
}

func (cmd tmuxCmd) Run(c *call) error {
	if len(c.words) == 0 {
		c.status = statusUsage
		return fault.New("as in `tethermux tmux "+cmd.Name+" -- list-panes`", "no tmux command follows --")
	}
	return drive(c, cmd.Name, 0, func(ctx context.Context, w client.Workspace) (err error) {
		c.status, err = w.Tmux(ctx, c.words, client.Streams{Stdin: os.Stdin, Stdout: textOnTerminal(os.Stdout), Stderr: &client.TextWriter{Out: os.Stderr}})
		return err
	})
}

// textOnTerminal keeps the host's bytes from acting on a terminal. A pipe or a file gets them as they are.
func textOnTerminal(out *os.File) io.Writer {
	if isTerminal(out) {
		return &client.TextWriter{Out: out}
	}
	return out
}

type shellCmd struct {
	Name string    `arg:"" help:"The workspace."`
	Near nearFlags `embed:""`
}

func (cmd shellCmd) Run(c *call) error {
	attached := client.Attached(cmd.Name)
	if !attached && !isTerminal(os.Stdin) {
		return fault.New("`tethermux tmux "+cmd.Name+" -- split-window` opens one without showing it", "there is no terminal to show a shell on")
	}
	var id relay.SurfaceID
	err := drive(c, cmd.Name, 0, func(ctx context.Context, w client.Workspace) error {
		opened, err := w.Shell(ctx, relay.NoSurface)
		id = opened.Pane
		return err
	})
	if err != nil {
		return err
	}
	if attached {
		fmt.Fprintf(os.Stderr, "The shell is pane %s, in the terminal where %s is attached.\n", id, cmd.Name)
	}
	return attachCmd{Name: cmd.Name, Pane: id.String(), Near: cmd.Near}.attach(c)
}

// findPane returns the pane that a word means; "" is NoSurface. Only a name needs the workspace to be asked.
func findPane(c *call, name, word string) (relay.SurfaceID, error) {
	id, err := parsePane(word)
	if err == nil {
		return id, nil
	}
	err = drive(c, name, 0, func(ctx context.Context, w client.Workspace) (err error) {
		id, err = w.Find(ctx, word)
		return err
	})
	return id, err
}
