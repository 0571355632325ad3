//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"tethermux/internal/shared/keys"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"tethermux/internal/near/config"
	"tethermux/internal/near/self"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/near/viewer/pick"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/launch"
	"tethermux/internal/shared/sock"
	"tethermux/relay"
	"tethermux/relay/proxy"
)

const commandHelp = "After `--` come the program to run on the host and its arguments. The default is your login shell."

type sshCmd struct {
	Dest string    `arg:"" help:"[user@]host, as for ssh."`
	Open openFlags `embed:""`
	SSH  sshFlags  `embed:"" group:"SSH"`
}

func (sshCmd) Help() string          { return commandHelp }
func (cmd sshCmd) Run(c *call) error { return cmd.Open.command(c, cmd.SSH.target(cmd.Dest)) }

type localCmd struct {
	Open openFlags `embed:""`
}

func (localCmd) Help() string { return commandHelp }
func (cmd localCmd) Run(c *call) error {
	return cmd.Open.command(c, transport.Target{Kind: transport.Local})
}

type viaCmd struct {
	Pipe string    `arg:"" name:"cmd" help:"A command that runs the word after it on the host, such as 'docker exec -i box'."`
	Open openFlags `embed:""`
}

func (viaCmd) Help() string { return commandHelp }
func (cmd viaCmd) Run(c *call) error {
	return cmd.Open.command(c, transport.Target{Kind: transport.Via, Dest: cmd.Pipe})
}

type claudeCmd struct {
	Dest     string    `arg:"" optional:"" help:"[user@]host as for ssh, or local."`
	Open     openFlags `embed:""`
	Headless bool      `help:"Take a turn from each line of stdin, and print Claude's events as JSON lines."`
	Fresh    bool      `help:"Start a new conversation, even if the last lead was lost in one."`
	NoAPIKey bool      `name:"no-api-key" help:"Remove ANTHROPIC_API_KEY, so that the subscription is billed."`
	Host     anyHost   `embed:""`
}

func (claudeCmd) Help() string { return "Words after `--` go to claude as they are." }

func (cmd claudeCmd) Run(c *call) error {
	target, err := cmd.Host.target(cmd.Dest)
	switch {
	case err != nil:
		return err
	case target.Kind == "":
		return fault.New("name an SSH host, or `local`, or give --via", "there is no host to start claude on")
	case cmd.Headless && cmd.Open.Detach:
		return fault.New("leave one of them out", "a --headless run ends with this command, so it cannot --detach")
	}
	lead := state.Lead{Kind: launch.KindClaude, Dir: cmd.Open.Dir, Words: c.words, NoAPIKey: cmd.NoAPIKey, Fresh: cmd.Fresh}
	if cmd.Headless || cmd.Open.redirected() && !agent.NeedsTerminal(c.words) {
		return cmd.Open.openOnPipes(c, target, lead, cmd.Headless)
	}
	return cmd.Open.open(c, target, lead)
}

// redirected reports whether the lead is to have this command's standard streams, which are not both a terminal.
func (f openFlags) redirected() bool {
	return !f.Detach && (!isTerminal(os.Stdin) || !isTerminal(os.Stdout))
}

// openOnPipes starts a lead that has no terminal. Such a lead is never returned to, and cannot be resumed.
func (f openFlags) openOnPipes(c *call, target transport.Target, lead state.Lead, headless bool) (err error) {
	var defaultFolder state.Folder
	if f.Name == "" { // A name of its own lets a script run beside other scripts, and beside the interactive team.
		defaultFolder, err = state.For(f.defaultName(target))
		if err != nil {
			return err
		}
		f.Name = defaultFolder.Name + "-" + string(relay.NewWorkspaceID())[:6]
	}
	o, err := f.options(target)
	if err != nil {
		return err
	}
	setLead(&o, lead, headless)
	o.Launch.Pipes = true
	o.Lead = nil
	o.Exclusive = true
	o.SharedLog = defaultFolder.Path
	return f.Near.run(c, o)
}

// command opens a workspace with the words after "--", or a login shell.
func (f openFlags) command(c *call, target transport.Target) error {
	if len(c.words) > 0 && c.words[0] == "" {
		return fault.New("leave out `--` for a login shell", "the command after -- is empty")
	}
	lead := state.Lead{Kind: launch.KindShell, Dir: f.Dir, Words: c.words}
	if f.redirected() && (len(c.words) > 0 || f.Name == "" && hasScript(os.Stdin)) {
		return f.openOnPipes(c, target, lead, false)
	}
	return f.open(c, target, lead)
}

// hasScript reports whether a login shell would read commands from a pipe or a file, not a terminal or /dev/null.
func hasScript(stdin *os.File) bool {
	info, err := stdin.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// defaultName holds nothing that the user's patterns hide. A broken config is reported later.
func (f openFlags) defaultName(target transport.Target) string {
	settings, _ := config.Load(f.Near.Config, target.Account())
	redactor := settings.Audit.Log.Redactor
	return state.DefaultName(state.Mask(redactor, target).Host(), redactor.Text(f.Dir))
}

func (f openFlags) options(target transport.Target) (proxy.Options, error) {
	folder, err := state.For(cmp.Or(f.Name, f.defaultName(target)))
	if err != nil {
		return proxy.Options{}, err
	}
	stored, err := folder.Load()
	if err != nil {
		return proxy.Options{}, err
	}
	if stored.Daemon != "" && f.Near.Config == "" { // A running team keeps its policy.
		f.Near.Config = stored.Config
	}
	o, err := f.Near.options(folder, target)
	o.Detach = f.Detach
	if err == nil && f.Detach && len(o.Forwards) > 0 {
		return o, fault.New("give -L to `tethermux attach` instead", "-L lasts only while you are attached, so it cannot go with --detach")
	}
	redactor := o.Settings.Audit.Log.Redactor
	if err == nil && stored.Daemon != "" && !state.Mask(redactor, stored.Target).Same(state.Mask(redactor, target.Absolute())) {
		return proxy.Options{}, fault.New(fmt.Sprintf("choose another --name, or end that one with `tethermux kill %s`", folder.Name),
			"the name %s belongs to a workspace on %s", folder.Name, cmp.Or(stored.Target.Dest, "this machine"))
	}
	return o, err
}

func (f nearFlags) options(folder state.Folder, target transport.Target) (o proxy.Options, err error) {
	target.HostBinary = cmp.Or(f.HostBinary, target.HostBinary)
	o = proxy.Options{Folder: folder, Target: target, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Debug: zerolog.Nop()}
	o.Forwards, err = parseForwards(f.Forward)
	if err != nil {
		return o, err
	}
	f.Config = cmp.Or(f.Config, config.Existing())
	o.Settings, err = config.Load(f.Config, target.Account())
	o.Folder.Redactor = o.Settings.Audit.Log.Redactor
	if err == nil && f.Config != "" {
		o.ConfigFile, err = filepath.Abs(f.Config)
	}
	return o, err
}

// run runs the proxy until it detaches or the workspace ends.
func (f nearFlags) run(c *call, o proxy.Options) (err error) {
	headless := o.Launch != nil && o.Launch.Headless
	if o.Launch != nil {
		if colours := os.Getenv("COLORTERM"); colours == "truecolor" || colours == "24bit" {
			o.Launch.Defaults = append(o.Launch.Defaults, "COLORTERM=truecolor")
		}
		if err := resolveDir(o.Launch, o.Target); err != nil {
			return err
		}
	}
	if !o.Detach && !headless {
		o.Viewer, err = f.chooseViewer(o)
		if err != nil {
			return err
		}
	}
	if f.Debug {
		file, err := openDebugLog(o.Folder)
		if err != nil {
			return err
		}
		defer file.Close()
		o.DebugLog = file
		o.Debug = zerolog.New(io.Discard).With().Timestamp().Str("version", self.Release().String()).Logger()
	}
	// A key passes through several goroutines, and waking a thread for each costs more than their work.
	runtime.GOMAXPROCS(1)
	o.Signals = catchSignals()
	o.WatchConfig = true
	o.TrimMemory = true
	c.status, err = proxy.Run(o)
	return err
}

// resolveDir makes a local directory absolute. For another host it notes the home to which the user's shell expanded ~.
func resolveDir(spec *launch.Spec, target transport.Target) (err error) {
	if target.Kind != transport.Local {
		spec.NearHome, _ = os.UserHomeDir() // With no home, the shell has expanded no ~.
	} else if spec.Dir == "" || spec.Dir[0] != '~' {
		spec.Dir, err = filepath.Abs(spec.Dir)
	}
	return err
}

func (f nearFlags) chooseViewer(o proxy.Options) (pick.Choice, error) {
	dir, err := sock.NearDir()
	if err != nil {
		return pick.Choice{}, err
	}
	wanted := pick.Options{Kind: cmp.Or(f.Viewer, o.Settings.Viewer.Kind), Command: o.Settings.Viewer.Command, Dir: dir, Name: o.Folder.Name}
	wanted.Prefix = keys.Name(o.Settings.Viewer.DetachKey)
	if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		wanted.Terminal = os.Stdin
	}
	return pick.Choose(context.Background(), wanted)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func openDebugLog(folder state.Folder) (*os.File, error) {
	if err := os.MkdirAll(folder.Path, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(folder.Path, "debug.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func catchSignals() <-chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A closed stdout then fails the write, and does not kill the proxy.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH)
	return signals
}
