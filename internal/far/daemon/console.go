package daemon

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// prefixKey is tmux's default prefix, Ctrl-b.
const prefixKey = 0x02

// console is the terminal of a `tmux attach-session`.
type console struct {
	daemon *daemon
	caller *caller
	pid    int
	env    []string

	mu   sync.Mutex
	size wire.Size
	// queue holds output; a nil item is a restart.
	queue [][]byte
	ready chan struct{}
}

// Describe implements shimapi.Console.
func (c *console) Describe() shimapi.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	tty, err := os.Readlink("/proc/" + strconv.Itoa(c.pid) + "/fd/0")
	if err != nil {
		tty = "client-" + strconv.Itoa(c.pid)
	}
	return shimapi.Client{TTY: tty, Term: environ.Get(c.env, "TERM"), Cols: c.size.Cols, Rows: c.size.Rows}
}

func (c *console) output(data []byte, _ screen.Mark) { c.enqueue(append([]byte{}, data...)) }
func (c *console) restart()                          { c.enqueue(nil) }

func (c *console) enqueue(item []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, item)
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

// Show implements shimapi.Console.
func (c *console) Show(ctx context.Context, id relay.SurfaceID) error {
	from := shimapi.Origin{Caller: c.daemon.children.caller(c.pid), Argv: []string{"attach-session"}}
	t := c.daemon.terminal(id)
	if t == nil {
		return nil
	}
	if from.Caller == id {
		return fmt.Errorf("can't show pane %s inside itself", id)
	}
	// The keys that follow are a terminal's and go unrecorded, so the right to type is asked for once.
	grant, err := c.daemon.Admit(from, relay.NewRequest("", c.daemon.workspace, id, relay.SendText{}))
	if err != nil {
		return err
	}
	grant.Done(nil)

	c.mu.Lock()
	c.queue, c.ready = nil, make(chan struct{}, 1)
	size := c.size
	c.mu.Unlock()
	// The pane's queries are answered by its own screen, and must not reach the caller's too.
	allowed := filter.New(filter.Options{Clipboard: true})
	_ = c.caller.send(wire.Frame{Kind: wire.KindRaw, Stream: 1}, false)
	c.write([]byte(strings.Repeat("\n", size.Rows-1) + screen.Clear))
	c.caller.wantStdin()
	v := &view{sink: c, credit: wire.MaxChunk}
	defer func() {
		t.detach(v)
		c.write(append(allowed.Cleanup(), "\r\n"...))
		_ = c.caller.send(wire.Frame{Kind: wire.KindRaw}, true)
	}()
	if !t.attach(v, size) {
		return nil
	}
	for prefixed := false; ; {
		select {
		case <-c.ready:
			t.grant(v, c.drain(allowed))
		case keys := <-c.caller.stdin:
			var leave bool
			if keys, prefixed, leave = scanPrefix(keys, prefixed); leave {
				return shimapi.ErrDetached
			}
			t.press(keys, func(int) {})
		case size := <-c.caller.sizes:
			c.mu.Lock()
			c.size = size
			c.mu.Unlock()
			t.fitViewer(size)
		case <-t.gone:
			c.drain(allowed)
			return nil
		case <-ctx.Done():
			if c.caller.gone.Err() != nil {
				return shimapi.ErrDetached
			}
			return nil
		}
	}
}

// drain writes the queue to the client, and returns how much credit that frees.
func (c *console) drain(allowed *filter.Filter) (n int) {
	c.mu.Lock()
	queue := c.queue
	c.queue = nil
	c.mu.Unlock()
	var out []byte
	for _, item := range queue {
		if item == nil {
			allowed.Reset()
			out = append(out, allowed.Cleanup()...)
		}
		out, n = allowed.Append(out, item), n+len(item)
	}
	c.write(out)
	return n
}

func (c *console) write(data []byte) {
	_ = c.caller.send(wire.Frame{Kind: wire.KindStdout, Payload: data}, true) // a client that left ends the context
}

// scanPrefix removes the prefix key from input. The end of input, or the prefix and d, means leave.
func scanPrefix(keys []byte, prefixed bool) (rest []byte, stillPrefixed, leave bool) {
	if !prefixed && bytes.IndexByte(keys, prefixKey) < 0 {
		return keys, false, len(keys) == 0
	}
	for _, key := range keys {
		switch {
		case prefixed && key == 'd':
			return rest, false, true
		case prefixed && key != prefixKey:
			rest = append(rest, prefixKey, key)
		case prefixed || key != prefixKey:
			rest = append(rest, key)
		}
		prefixed = !prefixed && key == prefixKey
	}
	return rest, prefixed, len(keys) == 0
}
