//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/client"
	"tethermux/internal/near/collect"
	"tethermux/internal/near/config"
	"tethermux/internal/near/doctor"
	"tethermux/internal/near/listing"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/relay/proxy"
)

// reachable returns the state of a workspace that was opened from this machine before.
func reachable(name string) (folder state.Folder, w state.Workspace, err error) {
	folder, err = state.For(name)
	if err == nil {
		w, err = folder.Find()
	}
	switch {
	case err != nil:
	case w.Target.Kind == "":
		err = fault.New("`tethermux ls` lists them; one from another machine is known here after `tethermux ls DEST`",
			"there is no workspace named %s", name)
	case w.Masked:
		err = w.Dialable(name)
	}
	return folder, w, err
}

type attachCmd struct {
	Name string    `arg:"" optional:"" help:"The workspace. Without one, the only one, or the board to choose from."`
	Pane string    `arg:"" optional:"" help:"A pane to go to: an id such as %2, a name, or lead."`
	Near nearFlags `embed:""`
	SSH  sshFlags  `embed:"" group:"SSH"`
}

func (cmd attachCmd) Run(c *call) error {
	if cmd.Name != "" {
		return cmd.attach(c)
	}
	switch names := state.Running(); {
	case len(names) == 0:
		return fault.New("`tethermux claude HOST` starts one, and `tethermux ls HOST` finds one from another machine", "no workspace is running")
	case len(names) == 1:
		cmd.Name = names[0]
		return cmd.attach(c)
	case len(c.flags) > 0 || !isTerminal(os.Stdin) || !isTerminal(os.Stdout):
		return fault.New("name one, as in "+fault.Command(slices.Insert(c.args, 1, names[0])...), "several workspaces are running: %s", strings.Join(names, ", "))
	}
	return statusCmd{Watch: true}.Run()
}

func (cmd attachCmd) attach(c *call) error {
	id, err := findPane(c, cmd.Name, cmd.Pane)
	if err != nil {
		return err
	}
	if id != relay.NoSurface {
		err = client.GoTo(cmd.Name, id)
		if !errors.Is(err, client.ErrNoProxy) {
			for _, flag := range c.flags {
				reportUnused(flag, cmd.Name+" is attached in another terminal")
			}
			return err
		}
	}
	folder, w, err := reachable(cmd.Name)
	if err != nil {
		return err
	}
	target, err := cmd.SSH.over(c, w.Target)
	if err != nil {
		return err
	}
	cmd.Near.Config = cmp.Or(cmd.Near.Config, w.Config)
	o, err := cmd.Near.options(folder, target)
	if err != nil {
		return err
	}
	if id != relay.NoSurface {
		o.Focus = &id
	}
	return cmd.Near.run(c, o)
}

type killCmd struct {
	Name          string `arg:"" whole:"" help:"The workspace, by its whole name."`
	Pane          string `arg:"" optional:"" help:"An id such as %2, a name, or lead. Without one, all of them."`
	WhenReachable bool   `help:"If the host cannot be reached, keep the order for the next connection to this workspace."`
}

func (cmd killCmd) Run(c *call) error {
	if cmd.Pane != "" {
		return cmd.kill(c)
	}
	undo := forgetLead(cmd.Name)
	err := cmd.kill(c)
	// A workspace that is known to have ended has nothing left to kill but its claim on the name and its last screens.
	folder, w, _ := reachable(cmd.Name)
	if err != nil && w.Daemon != "" {
		undo()
	} else if folder.Path != "" {
		err = errors.Join(err, folder.SaveScreens(nil))
	}
	return err
}

// kill puts the order on record first. A log that cannot be written does not stop it.
func (cmd killCmd) kill(c *call) error {
	id, err := findPane(c, cmd.Name, cmd.Pane)
	if err != nil {
		return err
	}
	folder, w, _ := reachable(cmd.Name) // deliver reports a failure.
	if w.Daemon == "" {
		return cmd.deliver(c, id)
	}
	settings, err := w.LoadConfig()
	if err != nil {
		settings = config.Fallback(w.Policies.Given)
	}
	order := audit.Record{Method: audit.MethodKill, SurfaceID: id.String()}
	if err := client.RecordAct(folder, &settings, order); err != nil {
		ttyConsole{}.Notice("the kill is not on record as yours: " + err.Error())
	}
	err = cmd.deliver(c, id)
	if err != nil {
		order.Event, order.What, order.Detail = audit.Outcome, audit.Failed, err.Error()
		_ = client.RecordAct(folder, &settings, order) // The kill's own error matters more.
	}
	return err
}

func (cmd killCmd) deliver(c *call, id relay.SurfaceID) error {
	before, _ := client.ProxyStatus(cmd.Name) // Without a proxy, the host tells what it has ended.
	_, err := client.AskProxy(cmd.Name, wire.KillPanes, wire.KillRequest{Kill: wire.Kill{Surface: id}})
	if err == nil && id == relay.NoSurface {
		collect.TellEnded(ttyConsole{}, cmd.Name, before.Panes)
	}
	sent := errors.Is(err, link.Lost)
	if !sent && !errors.Is(err, client.ErrNoProxy) && !errors.Is(err, wire.NoLink) {
		return err
	}
	folder, w, err := reachable(cmd.Name)
	if err != nil {
		return err
	}
	o := lastKnown(folder, w)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err = collect.Kill(ctx, o, id, cmd.WhenReachable)
	if errors.Is(err, wire.Unreachable) {
		c.status = proxy.StatusUnreachable
	}
	if sent && c.status == proxy.StatusUnreachable {
		return fault.New("check with "+fault.Command(append([]string{"ls"}, o.Target.Words()...)...)+"; "+fault.Hint(err), "%w; outcome unknown: the kill was sent before the connection failed", err)
	}
	return err
}

type lsCmd struct {
	Dest string  `arg:"" optional:"" help:"Ask this host, or local. Without one, list what this machine knows."`
	JSON bool    `name:"json" help:"Print a JSON array."`
	Host anyHost `embed:""`
}

func (cmd lsCmd) Run(c *call) error {
	target, err := cmd.Host.target(cmd.Dest)
	if err != nil {
		return err
	}
	var workspaces []listing.Workspace
	if target.Kind == "" {
		workspaces, err = listing.Known(report)
	} else {
		workspaces, err = listing.On(context.Background(), target, ttyConsole{})
	}
	switch {
	case err != nil && namesOnlyAWorkspace(cmd.Dest):
		c.status = statusUsage
		return fault.New(fault.Command("status", cmd.Dest)+" lists its panes", "%s is a workspace, and ls takes a host", cmd.Dest)
	case err != nil && target.Kind != "":
		c.status = proxy.StatusUnreachable
		return err
	case err != nil:
		return err
	case cmd.JSON:
		return listing.WriteJSON(os.Stdout, workspaces)
	case len(workspaces) == 0:
		fmt.Fprintln(os.Stderr, "No workspace is running. `tethermux ssh HOST` starts one.")
		return nil
	}
	return listing.WriteTable(os.Stdout, workspaces, time.Now())
}

// namesOnlyAWorkspace reports whether a word stands for a workspace, and is not that workspace's host too.
func namesOnlyAWorkspace(word string) bool {
	names := state.Matching(word)
	return word != "" && len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		_, w, _ := reachable(name) // Even a workspace that cannot be dialled has its target.
		return word == w.Target.Host() || word == w.Target.Account()
	})
}

type doctorCmd struct {
	Dest       string  `arg:"" optional:"" help:"[user@]host as for ssh, or local. Without one, only this machine is checked."`
	Viewer     string  `placeholder:"KIND" help:"Check this viewer."`
	Config     string  `placeholder:"FILE" help:"Check this config file."`
	HostBinary string  `placeholder:"FILE" help:"Send this build of tethermux-host to the host."`
	Alert      bool    `help:"Send a test alert here and, with a host, through host_command."`
	Host       anyHost `embed:""`
}

func (cmd doctorCmd) Run(c *call) error {
	target, err := cmd.Host.target(cmd.Dest)
	if err != nil {
		return err
	}
	if target.Kind == "" && cmd.HostBinary != "" {
		fmt.Fprintln(os.Stderr, "tethermux: --host-binary was not used: no host is named")
	}
	target.HostBinary = cmd.HostBinary
	options := doctor.Options{Target: target, Console: ttyConsole{}, ConfigFile: cmd.Config, Viewer: cmd.Viewer}
	options.Alert = cmd.Alert
	options.TerminalName = terminalName
	options.Pass = func(sequence string) bool {
		if !isTerminal(os.Stderr) {
			return false
		}
		_, err := os.Stderr.WriteString(sequence)
		return err == nil
	}
	healthy := doctor.Run(context.Background(), os.Stdout, options)
	if !healthy {
		c.status = 1
	}
	return nil
}

// ttyConsole is the terminal of a command that shows no pane.
type ttyConsole struct{}

func (ttyConsole) Notice(line string) { fmt.Fprintln(os.Stderr, "tethermux:", fault.Text(line)) }

func (ttyConsole) Borrow() (*os.File, func(), error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	return tty, func() { tty.Close() }, err
}

// lastKnown returns the options for a command that gives the host no rules, and so must work whatever the config is like.
// Without a usable one it has the policy that the daemon was last given.
func lastKnown(folder state.Folder, w state.Workspace) collect.Options {
	settings, err := w.LoadConfig()
	if err != nil {
		ttyConsole{}.Notice("going on without the configuration: " + err.Error())
		settings = config.Fallback(w.Policies.Given)
	}
	return collect.Options{Folder: folder, Target: w.Target, Settings: settings, Console: ttyConsole{}}
}
