package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/gate"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
)

// Record puts an act of the user's into the workspace's audit log, and returns once that is on disk.
func (w Workspace) Record(record audit.Record) error {
	return RecordAct(w.Folder, w.Settings(), record)
}

// Process is a program that runs on the host. Reading gives its standard output, and io.EOF only if that is whole.
type Process struct {
	id     string
	conn   Joined
	call   link.Call[wire.ExitCode]
	stderr io.Writer
	unread []byte
	// err is why nothing more can be read.
	err error
}

// Exec starts a program in a pane's folder. It is hung up on when ctx ends, which it must. Streams.Stdout is not used.
func (w Workspace) Exec(ctx context.Context, pane string, argv []string, streams Streams, record audit.Record) (*Process, error) {
	request := wire.ExecRequest{ID: rand.Text(), Pane: pane, Stdin: streams.Stdin != nil}
	for _, word := range argv {
		request.Argv = append(request.Argv, []byte(word))
	}
	recordOnce := sync.OnceValue(func() error { return w.Record(record) })
	var call link.Call[wire.ExitCode]
	conn, err := w.Connect(ctx, func(conn *link.Conn) {
		if err := recordOnce(); err == nil {
			call = wire.Exec.Open(ctx, conn, request)
		}
	})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Leave)
	if err := recordOnce(); err != nil {
		return nil, fmt.Errorf("refused, since it cannot be put on record: %w", err)
	}
	p := &Process{id: request.ID, conn: conn, call: call, stderr: streams.Stderr}
	if streams.Stdin != nil {
		go p.send(streams.Stdin) // It ends with the call, or with this process if stdin stays silent.
	}
	return p, nil
}

func (p *Process) send(stdin io.Reader) {
	buffer := make([]byte, link.MaxChunk)
	for {
		n, err := stdin.Read(buffer)
		if _, ended := p.call.Write(buffer[:n]); ended != nil {
			return
		}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, syscall.EBADF): // nohup leaves an input that cannot be read.
			_ = p.call.CloseWrite() // The next read reports a failure.
			return
		case err != nil: // The program must not take part of its input for the whole.
			p.call.Fail(err)
			return
		}
	}
}

func (p *Process) Read(into []byte) (int, error) {
	if err := p.fill(); err != nil {
		return 0, err
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *Process) fill() error {
	for len(p.unread) == 0 && p.err == nil {
		m, err := p.call.Next()
		switch {
		case err != nil:
			p.err = p.conn.explain(err)
		case m.IsEvent:
			p.err = p.takeEvent(m.Payload)
		default:
			p.unread = m.Payload
		}
	}
	return p.err
}

func (p *Process) takeEvent(payload []byte) error {
	event, err := link.Decode[wire.CallEvent](payload)
	if err != nil {
		return err
	}
	if _, err := p.stderr.Write(event.Stderr); err != nil {
		p.stderr = io.Discard
		go p.Steer(wire.ExecSteering{StderrClosed: true}) //nolint:errcheck // It fails only if the program or the link has ended.
	}
	return nil
}

// Steer passes on a signal or a closed pipe, and waits until the host has it. It may be called during a read.
func (p *Process) Steer(steering wire.ExecSteering) error {
	steering.ID = p.id
	_, err := wire.SteerExec.Call(context.Background(), p.conn.Conn, steering)
	return err
}

// Wait skips the rest of the output. It returns an error if the exit status is not known.
func (p *Process) Wait() (status int, err error) {
	for err == nil {
		p.unread = nil
		err = p.fill()
	}
	if !errors.Is(err, io.EOF) {
		return 1, err
	}
	code, err := p.call.Wait()
	return gate.ExitStatus(new(int(code))), err
}
