//go:build unix

package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/relay"
)

// sshFlags are ssh's own, by the same letters.
type sshFlags struct {
	SSHConfig    string   `name:"ssh-config" short:"F" placeholder:"FILE" help:"Read this ssh_config."`
	Identity     []string `short:"i" placeholder:"KEY" sep:"none" help:"Log in with this key."`
	Port         uint16   `short:"p" placeholder:"PORT" help:"Connect to this port."`
	Login        string   `short:"l" placeholder:"USER" help:"Log in as this user."`
	Jump         string   `short:"J" placeholder:"JUMP" help:"Go through these jump hosts."`
	Option       []string `short:"o" placeholder:"OPTION" sep:"none" help:"Set an ssh_config option."`
	ForwardAgent bool     `short:"A" help:"Forward the SSH agent."`
	Transport    string   `enum:"auto,builtin,openssh" default:"auto" help:"SSH client: auto, builtin or openssh."`
}

func (f sshFlags) target(dest string) transport.Target {
	return transport.Target{
		Kind: transport.SSH, Dest: dest, ConfigFile: f.SSHConfig, Identities: f.Identity, Port: int(f.Port), User: f.Login,
		Jump: f.Jump, Options: f.Option, ForwardAgent: f.ForwardAgent, Transport: transport.Transport(f.Transport),
	}
}

// over returns a stored way to a host with these flags laid over it. They may not lead to another account.
func (f sshFlags) over(c *call, stored transport.Target) (transport.Target, error) {
	if stored.Kind != transport.SSH {
		c.reportUnusedSSHFlags("the workspace is not reached by SSH")
		return stored, nil
	}
	t := stored
	t.ConfigFile = cmp.Or(f.SSHConfig, t.ConfigFile)
	t.Jump = cmp.Or(f.Jump, t.Jump)
	t.User = cmp.Or(f.Login, t.User)
	t.Port = cmp.Or(int(f.Port), t.Port)
	t.ForwardAgent = t.ForwardAgent || f.ForwardAgent
	if len(f.Identity) > 0 {
		t.Identities = f.Identity
	}
	// ssh keeps the first value that it gets for an option.
	t.Options = slices.Concat(f.Option, slices.DeleteFunc(slices.Clone(t.Options), func(o string) bool { return slices.Contains(f.Option, o) }))
	if slices.ContainsFunc(c.flags, func(flag *kong.Flag) bool { return flag.Name == "transport" }) {
		t.Transport = transport.Transport(f.Transport)
	}
	if !t.Same(stored) {
		return t, fault.New(fault.Command(append([]string{"ls"}, t.Words()...)...)+" lists the workspaces there",
			"-l and -p would lead to another account than the one that the workspace is in")
	}
	return t, nil
}

// anyHost names a host in any of the three ways.
type anyHost struct {
	Via string   `placeholder:"'CMD'" help:"Reach the host through this pipe, in place of DEST."`
	SSH sshFlags `embed:"" group:"SSH"`
}

// target has no Kind if no host was named.
func (h anyHost) target(dest string) (transport.Target, error) {
	switch {
	case dest != "" && h.Via != "":
		return transport.Target{}, fault.New("give one of them; words for the program on the host go after `--`", "both %s and --via name a host", dest)
	case h.Via != "":
		return transport.Target{Kind: transport.Via, Dest: h.Via}, nil
	case dest == "local":
		return transport.Target{Kind: transport.Local}, nil
	case dest != "":
		return h.SSH.target(dest), nil
	}
	return transport.Target{}, nil
}

// nearFlags say how this machine treats a workspace.
type nearFlags struct {
	Viewer string `enum:",auto,tmux,iterm2,herdr,zellij,kitty,wezterm,command,plain,none" default:"" idle:"detach,headless" placeholder:"KIND" help:"Where panes open: auto, tmux, iterm2, herdr, zellij, kitty, wezterm, command, plain (one at a time) or none (the lead alone)."`
	Config string `placeholder:"FILE" help:"Read this in place of ~/.config/tethermux/config.toml."`

	Forward []string `short:"L" sep:"none" placeholder:"[BIND:]PORT:HOST:HOSTPORT" help:"Forward a port of this machine to one that the host can reach."`

	HostBinary string `placeholder:"FILE" help:"Send this build of tethermux-host to the host."`
	Debug      bool   `help:"Log to debug.log in the workspace's state folder."`
}

// openFlags are those of every command that can start a workspace.
type openFlags struct {
	Name   string    `placeholder:"NAME" help:"Name of the workspace. The default is the host, plus the last part of -C."`
	Dir    string    `name:"directory" short:"C" placeholder:"DIR" help:"Start in this directory on the host."`
	Detach bool      `help:"Start the workspace and return."`
	Near   nearFlags `embed:""`
}

// parsePane reads "%3" or "3"; "" is NoSurface.
func parsePane(text string) (relay.SurfaceID, error) {
	if text == "" {
		return relay.NoSurface, nil
	}
	id, err := relay.ParseSurfaceID("%" + strings.TrimPrefix(text, "%"))
	if err != nil {
		return relay.NoSurface, fault.New("`tethermux ls` lists them, as %1, %2 and so on", "%q is not a pane", text)
	}
	return id, nil
}
