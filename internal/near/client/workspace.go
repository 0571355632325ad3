package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Workspace is where the user's commands go. They fence nobody and show nothing, and the policy does not apply to them.
// Their errors are wire.Unreachable if the daemon was not reached or was lost, and wire.Gone if it has ended.
type Workspace struct {
	Folder state.Folder
	Stored state.Workspace
	// Settings is called only by commands that put something on record.
	Settings func() *config.Settings
	// Connect returns a connection on which the daemon serves commands, and on which begin has started the first of them.
	// begin may also be called on a stand-in before that, and must then make the same calls. Neither happens unless the host is reached.
	Connect func(ctx context.Context, begin func(*link.Conn)) (Joined, error)
}

// Joined is a connection to a daemon.
type Joined struct {
	*link.Conn
	// Refusal waits to learn whether the daemon has taken the connection, and returns why not. It is nil if that is known.
	Refusal func() error
	// Leave ends the command's use of the connection.
	Leave func()
}

// Named returns a workspace that was opened from this machine. Its commands take the link of its proxy, if
// one runs, and otherwise a connection of their own, for which the console may be asked for a login.
func Named(name string, console transport.Console) (Workspace, error) {
	folder, err := state.For(name)
	if err != nil {
		return Workspace{}, err
	}
	stored, err := folder.Find()
	if err != nil {
		return Workspace{}, err
	}
	if stored.Daemon == "" {
		return Workspace{}, wire.Gone.Because(fault.New("`tethermux status` shows those that are; one from another machine is known here after `tethermux ls DEST`",
			"no workspace named %s is running", name))
	}
	target := wire.Target{Name: name, Daemon: stored.Daemon}
	dialer := transport.NewDialer(stored.Target, console)
	notice := func(string) {} // With no console, nobody is asked or told.
	if console != nil {
		notice = console.Notice
	}
	connect := func(ctx context.Context, begin func(*link.Conn)) (Joined, error) {
		if joined, err := joinProxy(ctx, target); err == nil {
			begin(joined.Conn)
			return joined, nil
		}
		if err := stored.Dialable(name); err != nil {
			return Joined{}, err
		}
		j := &joiner{target: target, begin: begin}
		if _, _, isDue := undeliveredConfig(folder); !isDue {
			return j.joinAhead(ctx, dialer, stored.AheadKey)
		}
		return j.join(ctx, dialer, func(conn *link.Conn) {
			if err := DeliverConfig(ctx, conn, folder); err != nil && !errors.Is(err, wire.Gone) {
				notice(err.Error())
			}
		})
	}
	settings := func() *config.Settings {
		loaded, err := stored.LoadConfig()
		if err != nil { // These commands give the host no rules, so a typo need not stop them.
			notice("going on without the configuration, so no text of this command is recorded: " + err.Error())
			loaded = config.Fallback(stored.Policies.Given).HidingAllText()
		}
		return &loaded
	}
	return Workspace{Folder: folder, Stored: stored, Settings: settings, Connect: connect}, nil
}

func joinProxy(ctx context.Context, target wire.Target) (Joined, error) {
	conn, err := DialProxy(target.Name)
	if err != nil {
		return Joined{}, err
	}
	if _, err := wire.Join.Call(ctx, conn, target); err != nil {
		conn.Close(0)
		return Joined{}, err
	}
	return Joined{Conn: conn, Leave: func() { conn.Close(0) }}, nil
}

// Join returns a connection that the daemon is known to have taken, for a command that makes many calls.
func (w Workspace) Join(ctx context.Context) (Joined, error) {
	conn, err := w.Connect(ctx, func(*link.Conn) {})
	if err != nil || conn.Refusal == nil {
		return conn, err
	}
	if err := cmp.Or(conn.Refusal(), ctx.Err(), conn.Err()); err != nil {
		defer conn.Leave()
		return Joined{}, cmp.Or(conn.Refusal(), wire.Unreachable.Because(err))
	}
	return conn, nil
}

// Streams are a command's standard streams. A nil one is something that the daemon may not ask for or send.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Change and Progress take those events.
	Change   func(wire.Change) error
	Progress func(wire.Progress)
}

// Call runs one command in a workspace. An error that is link.Lost or link.Cancelled means that it may have been carried out.
func Call[Request, Reply any](ctx context.Context, w Workspace, method link.Method[Request, Reply], request Request, streams Streams) (reply Reply, err error) {
	var call link.Call[Reply]
	conn, err := w.Connect(ctx, func(conn *link.Conn) { call = method.Open(ctx, conn, request) })
	if err != nil {
		return reply, err
	}
	defer conn.Leave()
	defer call.Close()
	if err = streams.follow(call.Stream); errors.Is(err, io.EOF) {
		return call.Wait()
	}
	return reply, conn.explain(err)
}

// explain gives the error that ended a call the reason by which commands tell failures apart.
func (conn Joined) explain(err error) error {
	if conn.Refusal != nil {
		err = cmp.Or(conn.Refusal(), err)
	}
	switch {
	case errors.Is(err, link.ErrProtocol):
	case errors.Is(err, link.Lost):
		err = wire.Unreachable.Because(fmt.Errorf("the connection to the host was lost: %w", err))
	case errors.Is(err, wire.NoLink):
		err = wire.Unreachable.Because(err)
	}
	return err
}

// follow returns io.EOF once the daemon has replied.
func (s *Streams) follow(call *link.Stream) error {
	for {
		m, err := call.Next()
		switch {
		case err != nil:
		case m.IsEvent:
			err = s.takeEvent(call, m.Payload)
		case s.Stdout != nil:
			_, err = s.Stdout.Write(m.Payload)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Streams) takeEvent(call *link.Stream, payload []byte) error {
	event, err := link.Decode[wire.CallEvent](payload)
	switch {
	case err != nil:
	case event.Change != nil && s.Change == nil:
		err = errOverreach
	case event.Change != nil:
		err = s.Change(*event.Change)
	case event.Progress != nil && s.Progress != nil:
		s.Progress(*event.Progress)
	case event.WantStdin && s.Stdin != nil:
		go func(stdin io.Reader) { // It ends with the call, or with the process if stdin stays silent.
			_, _ = io.Copy(call, stdin) // Input that cannot be read ends there.
			_ = call.CloseWrite()
		}(s.Stdin)
		s.Stdin = nil
	case s.Stderr != nil:
		_, err = s.Stderr.Write(event.Stderr)
	}
	return err
}
