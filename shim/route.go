package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tethermux/authz"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/lang"
)

// probeTimeout is how long a real server gets to say whether it has a target.
const probeTimeout = 2 * time.Second

// runRouted runs a call that names another server than the workspace's own, or none.
func (sc *script) runRouted(route wire.Route) error {
	main := sc.server
	// What does not parse may be for a newer tmux, and otherwise fails later.
	global, malformed := lang.ParseGlobal(sc.inv.Argv)
	list, _ := (&lang.Parser{Specs: main.specs}).Argv(global.Command)
	commands := slices.Concat(list...)
	switch {
	case route.Sibling:
		return sc.deny(sc.inv.Argv, relay.CodeWorkspaceDenied, "denied: "+route.Socket+" is another workspace's, and a pane reaches only its own")
	case sc.isForRealTmux(route, commands):
		if !global.Version && !main.servers.handedOver[route.Socket] {
			main.servers.handedOver.add(route.Socket)
			sc.record(nil, wire.Entry{What: wire.Server, Outside: true, Detail: "calls for " + route.Socket + " go to " + route.Real + ", which the policy does not cover"})
		}
		sc.status = shimapi.HandOver
		return nil
	case route.Unnamed, global.Version, malformed != nil:
		return sc.commandLine(sc.inv.Argv)
	}
	starts := !global.NoStart && (len(global.Command) == 0 || slices.ContainsFunc(commands, startsServer))
	server := main.servers.private[route.Socket]
	fresh := server == nil
	switch {
	case !fresh:
	case route.Answers:
		return errors.New("a server is running on " + route.Socket + ", but there is no other tmux on PATH to reach it with")
	case !starts && main.servers.ended[route.Socket]:
		return errors.New("no server running on " + route.Socket)
	case !starts:
		return errors.New("error connecting to " + route.Socket + " (No such file or directory)")
	case len(main.servers.private) >= maxServers:
		return fmt.Errorf("too many private servers (the limit is %d)", maxServers)
	default:
		server = main.servers.add(route.Socket, sc.inv.Env)
		sc.record(nil, wire.Entry{What: wire.Server, Detail: "started the private server " + route.Socket})
	}
	sc.server = server
	if starts {
		server.private.starting++
		defer func() { server.private.starting-- }()
	}
	// The call ends with its server, and an attached client learns of that from the model.
	client := sc.ctx
	ctx, cancel := context.WithCancel(client)
	defer cancel()
	defer context.AfterFunc(server.ctx, cancel)()
	sc.ctx = ctx
	defer func() { sc.ctx = client }()
	if fresh {
		sc.configure(global.ConfigFiles)
	}
	return sc.commandLine(sc.inv.Argv)
}

// runForUser runs a call of the user's own. No client has routed it, so its -L or -S must name a server that is running here.
func (sc *script) runForUser() error {
	global, _ := lang.ParseGlobal(sc.inv.Argv) // commandLine reports the error
	name := cmp.Or(global.SocketPath, global.SocketName)
	if name == "" || global.SocketPath == sc.server.config.Socket {
		return sc.commandLine(sc.inv.Argv)
	}
	var sockets []string
	for socket, server := range sc.server.servers.private {
		if socket == global.SocketPath || global.SocketPath == "" && server.label() == name {
			sockets = append(sockets, socket)
		}
	}
	slices.Sort(sockets)
	switch len(sockets) {
	case 0:
		return errors.New("no server running: the workspace has no private server " + name + "\nhint: start one, or reach a real tmux, from a pane")
	case 1:
		return sc.runRouted(wire.Route{Socket: sockets[0]})
	}
	return errors.New("several private servers are named " + name + "\nhint: give -S one of " + strings.Join(sockets, ", "))
}

func startsServer(c *lang.Command) bool {
	return slices.Contains([]string{"new-session", "start-server", "attach-session", "list-keys", "list-commands"}, c.Spec.Name)
}

func (sc *script) isForRealTmux(route wire.Route, commands []*lang.Command) bool {
	switch {
	case route.Real == "":
		return false
	case route.Forced:
		return true
	case route.Unnamed:
		return route.Answers && sc.namesRealTarget(route, commands)
	case sc.server.servers.private[route.Socket] != nil:
		return false
	}
	return route.Answers || sc.server.host.Policy().OtherServers != authz.ServersWorkspace
}

// namesRealTarget reports whether the first command with a target is a bare attach, or names what only the real default server has.
func (sc *script) namesRealTarget(route wire.Route, commands []*lang.Command) bool {
	for _, parsed := range commands {
		c := &call{server: sc.server, script: sc, cmd: sc.server.command(parsed.Spec.Name), parsed: parsed}
		text := c.value('t')
		how := cmp.Or(c.cmd.target, sessionTarget)
		switch {
		case text != "":
		case c.cmd.name == "attach-session":
			return true
		case c.cmd.name == "new-session" && c.has('A') && c.has('s'):
			text = "=" + c.value('s')
		case c.cmd.name == "new-session":
			return false // the commands that follow are about the new session
		case c.cmd.source != 0 && c.has('s'):
			text = c.value('s')
			how = c.cmd.source
		default:
			continue
		}
		_, err := c.find(text, how)
		return err != nil && sc.realServerHas(route, text, how)
	}
	return false
}

func (sc *script) realServerHas(route wire.Route, text string, how lookup) (found bool) {
	if session, _, cut := strings.Cut(text, ":"); cut && how&newIndex != 0 {
		text = session + ":"
	}
	probe := shimapi.Process{Command: []string{route.Real, "-S", route.Socket, "has-session", "-t", text}, Inherited: sc.inv.Env}
	// If the program is a wrapper that calls `tmux`, that must not come back here.
	probe.Env = []string{"TETHERMUX_REAL_TMUX=1"}
	sc.wait(func() {
		ctx, cancel := context.WithTimeout(sc.ctx, probeTimeout)
		defer cancel()
		exit, err := sc.server.host.RunJob(ctx, shimapi.Job{Process: probe, From: sc.origin(nil)})
		found = err == nil && exit.Status() == 0
	})
	return found
}

// configure reads a new server's files, or tmux's usual ones. As in tmux, their commands have
// no client, and their errors go to show-messages.
func (sc *script) configure(files []string) {
	server, env := sc.server, sc.inv.Env
	shell := environ.Get(env, "SHELL")
	usable := false
	sc.onDisk(func() { usable = executable(shell) })
	if usable {
		server.model.SessionOptions.Put("default-shell", shell)
	}
	optional := len(files) == 0
	if optional {
		home := environ.Get(env, "HOME")
		files = []string{"/etc/tmux.conf", home + "/.tmux.conf", cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), home+"/.config") + "/tmux/tmux.conf"}
	}
	client, status := sc.inv, sc.status
	sc.inv = shimapi.Invocation{Caller: client.Caller, Dir: client.Dir, Env: env}
	sc.configuring = true
	defer func() {
		sc.flush() // The files have no client, so this drops their output.
		sc.configuring = false
		sc.inv = client
		sc.status = status
		sc.current = target{}
	}()
	for _, name := range files {
		name = sc.path(name)
		server.private.configFiles = append(server.private.configFiles, name)
		text, err := sc.readFile(name, maxSource)
		if err != nil && optional {
			continue
		}
		var list lang.List
		if err == nil {
			list, err = sc.parser().File(name, text.Head(text.Len))
		}
		sc.report(cmp.Or(err, sc.runList(list)))
	}
}
