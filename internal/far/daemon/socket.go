package daemon

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"tethermux/internal/far/connect"
	"tethermux/internal/far/keeper"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// acceptPause follows a failed accept, which mostly means that descriptors have run out.
const acceptPause = 50 * time.Millisecond

// socketServer serves the programs on the host that connect to the daemon's socket.
type socketServer struct{ daemon *Daemon }

// accept calls stopped once the listener is closed, and every connection that it gave is counted among the callers.
func (s socketServer) accept(listener *sock.Listener, stopped func()) {
	defer stopped()
	interpreter, closed := make(worker), make(chan struct{})
	defer close(closed)
	go interpreter.work(closed)
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		default:
			go s.serve(conn, interpreter, s.daemon.callers.begin())
		}
	}
}

// client is one connection to the daemon's socket.
type client struct {
	daemon      *Daemon
	socket      *sock.Receiver
	pid         int
	interpreter worker
	// uncount takes the connection out of the daemon's callers, for which a hand-over waits.
	uncount func()
}

// peeked is a socket whose first bytes have been looked at.
type peeked struct {
	*sock.Receiver
	reader *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.reader.Read(b) }

func (s socketServer) serve(socket *net.UnixConn, interpreter worker, uncount func()) {
	d := s.daemon
	defer uncount()
	defer socket.Close()
	defer d.log.recoverFrom("ended a call")
	pid, err := sock.Peer(socket)
	if err != nil {
		return
	}
	c := client{daemon: d, socket: &sock.Receiver{UnixConn: socket}, pid: pid, interpreter: interpreter, uncount: uncount}
	defer c.socket.DropFiles()
	reader := bufio.NewReader(c.socket)
	if first, _ := reader.Peek(1); string(first) == keeper.GreetingStart[:1] {
		uncount()
		c.answerGreeting(reader)
		return
	}
	if isRealClient(reader) {
		c.refuseRealClient(reader)
		return
	}
	conn := link.New(peeked{c.socket, reader}, link.Options{Accepted: true, Unbuffered: true, Panicked: d.log.panicked})
	conn.Handle(
		wire.Invoke.Handle(c.invoke),
		wire.CallRelay.Handle(c.callRelay),
		wire.Browse.Handle(c.browse),
		wire.Describe.Handle(commands{d}.describe),
		wire.Watch.Handle(c.watch),
		wire.AnswerPrompt.Handle(c.answer),
		wire.KillPanes.Handle(d.serveKill),
		wire.DeliverRules.Handle(c.deliverRules),
		connect.Adopt.Handle(c.adopt),
		connect.RestartLead.Handle(c.restartLead),
	)
	_ = conn.Serve() // Every client leaves in the end.
}

// origin returns who is calling, or a denial, which is on record, if that is a process of another workspace.
func (c client) origin(argv []string) (shimapi.Origin, error) {
	d := c.daemon
	from := shimapi.Origin{Caller: d.spawner.PaneOf(c.pid)}
	if from.Caller != relay.NoSurface {
		return from, nil
	}
	for ancestor := range procinfo.Ancestors(c.pid) {
		if ancestor == os.Getppid() {
			break
		}
		if socket := procinfo.Getenv(ancestor, wire.DaemonVariable); socket != "" && socket != d.socket {
			denial := &relay.Error{Code: relay.CodeWorkspaceDenied, Message: "denied: the caller is in the workspace at " + socket + ", and a pane reaches only its own"}
			shimHost{d}.Record(shimapi.Origin{Caller: from.Caller, Argv: argv}, wire.Entry{What: wire.Decided, Denial: denial})
			return from, errors.New(denial.Message)
		}
	}
	return from, nil
}

// checkUser refuses the programs of a workspace what skips the policy.
func (c client) checkUser() error {
	from, err := c.origin(nil)
	if from.Caller != relay.NoSurface {
		return fault.New("use tmux here", "a pane of this workspace cannot act as its user")
	}
	return err
}

func (c client) watch(s *link.Stream, target wire.Target) (link.Empty, error) {
	c.uncount()
	return commands{c.daemon}.watch(s, target)
}

func (c client) adopt(s *link.Stream, offer connect.Offer) (none link.Empty, err error) {
	c.uncount()
	offer.Lead = nil
	if offer.Hello == nil {
		err = c.checkUser()
	}
	if err == nil {
		err = c.daemon.connections.adopt(s, c.socket, offer)
	}
	return none, err
}

func (c client) restartLead(_ *link.Stream, launch connect.LeadLaunch) (none link.Empty, err error) {
	if c.daemon.spawner.PaneOf(c.pid) != relay.NoSurface {
		return none, errors.New("a process in the workspace cannot start its lead")
	}
	return none, c.daemon.restartLead(launch.Purpose, launch.Lead)
}

// invoke carries out one run of `tmux`.
func (c client) invoke(s *link.Stream, args wire.Invocation) (wire.ExitCode, error) {
	d := c.daemon
	d.calls.add(s)
	from, err := c.origin(args.Argv)
	if err != nil {
		return 1, err
	}
	if d.meantForAnother(args.Env) {
		return 1, fmt.Errorf("no server running on %s: this process belongs to an earlier workspace named %s", d.socket, d.name)
	}
	if agent.IsClaudesFirstCall(args.Argv) {
		c.announce(from.Caller)
	}
	call := newCaller(s)
	invocation := shimapi.Invocation{
		Caller: from.Caller, Argv: args.Argv, Dir: args.Dir, Env: args.Env, PID: c.pid, Route: args.Route,
		Stdin: call, Stdout: s, Stderr: stderr{s}, Flush: s.Conn().Flush,
		EndInput: call.endInput, Resumes: environ.Get(args.Env, wire.ResumesVariable) == strconv.Itoa(c.pid),
	}
	if args.Size.Cols > 0 {
		invocation.Console = &console{
			admitter: d.admitter, workspace: d.workspace, panes: d.panes, caller: call, pane: from.Caller, pid: c.pid, env: args.Env, size: args.Size,
		}
	}
	status := 1
	c.interpreter.run(func() {
		defer d.log.recoverFrom("ended a call")
		status = d.tmux.Run(s.Context(), invocation)
	})
	return wire.ExitCode(status), nil
}

// browse carries out one run of $BROWSER.
func (c client) browse(s *link.Stream, args wire.Invocation) (wire.ExitCode, error) {
	d := c.daemon
	d.calls.add(s)
	from, err := c.origin(nil)
	if err != nil || len(args.Argv) != 1 || d.meantForAnother(args.Env) {
		return 1, errors.New("tethermux: the URL was not opened: this process belongs to another workspace")
	}
	reply := d.call(s.Context(), from, relay.NewRequest("", d.workspace, relay.NoSurface, relay.OpenURL{URL: args.Argv[0]}))
	if !reply.OK {
		return 1, errors.New("tethermux: the URL was not opened: " + reply.Error.Message)
	}
	return 0, nil
}

// callRelay carries out one relay request from `tethermux-host call`.
func (c client) callRelay(s *link.Stream, _ wire.Invocation) (wire.ExitCode, error) {
	c.daemon.calls.add(s)
	from, err := c.origin(nil)
	if err != nil {
		return 1, err
	}
	reply, err := c.daemon.answer(s.Context(), from, newCaller(s))
	if err == nil {
		out := json.NewEncoder(s)
		out.SetEscapeHTML(false)
		err = out.Encode(reply)
	}
	if !reply.OK {
		return 1, err
	}
	return 0, err
}

// meantForAnother reports whether a caller's environment is from a workspace that had our socket's path before.
func (d *Daemon) meantForAnother(env []string) bool {
	workspace := environ.Get(env, "TETHERMUX_WORKSPACE_ID")
	return workspace != "" && workspace != string(d.workspace) &&
		(strings.HasPrefix(environ.Get(env, "TMUX"), d.socket+",") || environ.Get(env, wire.SocketVariable) == d.socket)
}

func (d *Daemon) answer(ctx context.Context, from shimapi.Origin, stdin io.Reader) (relay.Reply, error) {
	line, whole, err := d.budget.read(stdin)
	if err != nil {
		return relay.Reply{}, err
	}
	if whole {
		defer d.budget.release(len(line))
		from.Line = line
		return d.call(ctx, from, relay.Decode(from.Line)), nil
	}
	// Only its start was kept, which names the request.
	req := relay.Decode(bytes.TrimRight(line, "}"))
	req.Fault = &relay.Error{
		Code:    relay.CodeInvalidRequest,
		Message: fmt.Sprintf("the request, with others that are waiting, is larger than %d MiB", relay.MaxRequest>>20),
	}
	return relay.Reply{ID: req.ID, Error: d.admitter.RefuseOversized(from, req)}, nil
}
