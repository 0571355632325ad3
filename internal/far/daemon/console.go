package daemon

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"tethermux/internal/far/pane"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// prefixKey is tmux's default prefix, Ctrl-b.
	prefixKey = 0x02
	// maxScroll bounds the lines that move what a terminal showed into its scrollback.
	maxScroll = 10000
)

// console is the terminal of a `tmux attach-session`.
type console struct {
	pane.NoLink
	admitter *admitter
	panes    *pane.Set
	caller   *caller
	// pane is where the client runs, or NoSurface.
	pane relay.SurfaceID
	pid  int
	env  []string

	mu   sync.Mutex
	size wire.Size
	// queue holds output; a nil item is a restart.
	queue [][]byte
	ready chan struct{}
}

// Describe implements shimapi.Console.
func (c *console) Describe() shimapi.Client {
	tty := cmp.Or(procinfo.Terminal(c.pid), "client-"+strconv.Itoa(c.pid))
	c.mu.Lock()
	defer c.mu.Unlock()
	return shimapi.Client{TTY: tty, Term: environ.Get(c.env, "TERM"), Cols: c.size.Cols, Rows: c.size.Rows}
}

// Output implements pane.Sink.
func (c *console) Output(data []byte, _ screen.Mark) { c.enqueue(append([]byte{}, data...)) }

// Restart implements pane.Sink.
func (c *console) Restart() { c.enqueue(nil) }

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
	from := shimapi.Origin{Caller: c.pane, Argv: []string{"attach-session"}}
	t := c.panes.Get(id)
	if t == nil {
		return nil
	}
	if from.Caller == id {
		return fmt.Errorf("can't show pane %s inside itself", id)
	}
	if err := c.askToType(from, id); err != nil {
		return err
	}

	c.mu.Lock()
	c.queue = nil
	c.ready = make(chan struct{}, 1)
	size := c.size
	c.mu.Unlock()
	// The pane's queries are answered by its own screen, and must not reach the caller's too.
	allowed := filter.New(filter.Options{Clipboard: true})
	_ = c.caller.send(wire.Frame{Kind: wire.KindRaw, Stream: 1}, false)
	c.write([]byte(strings.Repeat("\n", min(max(size.Rows-1, 0), maxScroll)) + screen.Clear))
	c.caller.wantStdin()
	v := pane.NewView(c, wire.Open{Credit: wire.MaxChunk})
	defer func() {
		t.Detach(v)
		c.write(append(allowed.Cleanup(), "\r\n"...))
		_ = c.caller.send(wire.Frame{Kind: wire.KindRaw}, true)
	}()
	open := t.Attach(v, size)
	if !open {
		return nil
	}
	for prefixed := false; ; {
		select {
		case <-c.ready:
			t.Grant(v, c.drain(allowed))
		case keys := <-c.caller.stdin:
			var leave bool
			keys, prefixed, leave = scanPrefix(keys, prefixed)
			if leave {
				return shimapi.ErrDetached
			}
			// The user may have left, or the policy changed, since the last keys.
			if !c.admitter.allows(c.admitter.policy(), from, id, relay.SendText{}) {
				if err := c.askToType(from, id); err != nil {
					return err
				}
			}
			t.Press(keys, func(int) {})
		case size := <-c.caller.sizes:
			c.mu.Lock()
			c.size = size
			c.mu.Unlock()
			t.Fit(v, size)
		case <-t.Done():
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

// askToType puts the right to type on record. The keys themselves are a terminal's, and are not.
func (c *console) askToType(from shimapi.Origin, id relay.SurfaceID) error {
	grant, err := c.admitter.admit(from, relay.NewRequest("", c.admitter.greeting.Workspace, id, relay.SendText{}))
	if err == nil {
		grant.Done(nil)
	}
	return err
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
		out = allowed.Append(out, item)
		n += len(item)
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
