package side

import (
	"fmt"
	"io"

	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// exchange is one command under way. A field that is nil is something that the daemon may not ask for or send.
type exchange struct {
	// expect says whether the command can lead to a request. The host words that, and may lie.
	expect   func(relay.Request) bool
	record   func(Change) (receipt string, err error)
	progress func(wire.Progress)

	stdin          io.Reader
	stdout, stderr io.Writer
}

// run sends the command and follows it to its exit status.
func (e *exchange) run(c *conn, command wire.Frame) (int, error) {
	c.send(command)
	for {
		f, err := c.receive(wire.DeadAfter)
		if err != nil {
			return 1, err
		}
		if f.Kind == wire.KindReturn {
			return int(min(f.Stream, 255)), nil
		}
		err = e.handle(c, f)
		if err != nil {
			return 1, err
		}
	}
}

func (e *exchange) handle(c *conn, f wire.Frame) (err error) {
	switch {
	case f.Kind == wire.KindStdout && e.stdout != nil:
		_, err = e.stdout.Write(f.Payload)
	case f.Kind == wire.KindStderr && e.stderr != nil:
		_, err = e.stderr.Write(f.Payload)
	case f.Kind == wire.KindStdin && e.stdin != nil:
		go sendStdin(c, e.stdin) // it ends with the connection, or with the process if stdin stays silent
		e.stdin = nil
	case f.Kind == wire.KindEntry:
		err = e.approve(c, f)
	case f.Kind == wire.KindProgress && e.progress != nil:
		var progress wire.Progress
		progress, err = wire.ParseFar[wire.Progress](f, maxStatus)
		if err == nil {
			e.progress(progress)
		}
	}
	return err
}

func (e *exchange) approve(c *conn, f wire.Frame) error {
	entry, err := wire.ParseEntry(f)
	if err != nil {
		return err
	}
	request := relay.Decode(entry.Line)
	if request.Fault != nil || e.expect == nil || !e.expect(request) {
		return fmt.Errorf("%w: the host asked to do more than the command says", wire.ErrProtocol)
	}
	receipt, err := e.record(Change{Request: request, Argv: entry.Argv, Next: entry.Next})
	if err != nil {
		return fmt.Errorf("refused, since it cannot be put on record: %w", err)
	}
	c.send(wire.Message(wire.KindApproval, 0, wire.Approval{Receipt: receipt}))
	return nil
}

func sendStdin(c *conn, stdin io.Reader) {
	buf := make([]byte, wire.MaxChunk)
	for {
		n, err := stdin.Read(buf)
		if n > 0 && !c.send(wire.Frame{Kind: wire.KindStdin, Payload: buf[:n]}) {
			return
		}
		if err != nil {
			c.send(wire.Frame{Kind: wire.KindStdin})
			return
		}
	}
}
