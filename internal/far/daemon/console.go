package daemon

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"tethermux/internal/far/admit"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/environ"
	"tethermux/internal/shared/filter"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/procinfo"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// maxScroll bounds the lines that move what a terminal showed into its scrollback.
const maxScroll = 10000

const reportFocus, stopReportingFocus = "\x1b[?1004h", "\x1b[?1004l"

// console is the terminal of a `tmux attach-session`.
type console struct {
	pane.NoLink
	admitter  *admit.Admitter
	workspace relay.WorkspaceID
	panes     *pane.Set
	caller    *caller
	// pane is where the client runs, or NoSurface.
	pane relay.SurfaceID
	pid  int
	env  []string

	mu   sync.Mutex
	size wire.Size
	// queue holds output; a nil item is a restart.
	queue [][]byte
	// received is the credit that writing the queue frees.
	received int
	ready    chan struct{}
}

// Describe implements shimapi.Console.
func (c *console) Describe() shimapi.Client {
	tty := cmp.Or(procinfo.Terminal(c.pid), "client-"+strconv.Itoa(c.pid))
	c.mu.Lock()
	defer c.mu.Unlock()
	return shimapi.Client{TTY: tty, Term: environ.Get(c.env, "TERM"), Cols: c.size.Cols, Rows: c.size.Rows}
}

// Output implements pane.Sink.
func (c *console) Output(data []byte, _ screen.Place) { c.enqueue(append([]byte{}, data...)) }

// Restart implements pane.Sink.
func (c *console) Restart() { c.enqueue(nil) }

func (c *console) enqueue(item []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, item)
	c.received += len(item)
	syncutil.TrySend(c.ready, struct{}{})
}

// SetRaw implements shimapi.Console.
func (c *console) SetRaw(raw bool) { link.Post(c.caller.stream, wire.CallEvent{Raw: &raw}) }

// consoleView is one pane on a console. The interpreter sizes the pane, so the view gives no size.
type consoleView struct {
	*console
	shimapi.Showing
	terminal *pane.Terminal
	view     *pane.View
	// allowed keeps the pane's queries, which its own screen answers, from reaching the caller's too.
	allowed *filter.Filter
	// framed is set while the pane has another size than the terminal; see appendFrame.
	framed bool
	// mayType is set once that right is on record.
	mayType    bool
	askedFocus bool
	line       typedLine
}

// Show implements shimapi.Console.
func (c *console) Show(ctx context.Context, showing shimapi.Showing) error {
	v := &consoleView{
		console: c, Showing: showing, terminal: c.panes.Get(showing.Pane),
		allowed: filter.New(filter.Options{Clipboard: true}), mayType: !showing.ReadOnly,
	}
	v.view = pane.NewFollower(v.terminal, c)
	if v.terminal == nil {
		return nil
	}
	if c.pane == v.Pane {
		return fmt.Errorf("can't show pane %s inside itself", v.Pane)
	}
	var right relay.Params = relay.SendText{}
	if v.ReadOnly {
		right = relay.ReadText{}
	}
	if err := v.ask(right); err != nil {
		return err
	}

	c.mu.Lock()
	c.queue = nil
	c.received = 0
	c.ready = make(chan struct{}, 1)
	c.mu.Unlock()
	c.SetRaw(true)
	c.write([]byte(strings.Repeat("\n", min(max(c.size.Rows-1, 0), maxScroll)) + screen.Clear))
	c.caller.wantStdin()
	defer func() {
		v.view.Detach()
		c.write(append(v.allowed.Cleanup(), stopReportingFocus+"\r\n"...))
		c.SetRaw(false)
		_ = v.recordLine() // A denial is on record too.
	}()
	open := v.view.Attach(wire.Size{})
	if !open {
		return nil
	}
	return v.serve(ctx)
}

func (v *consoleView) serve(ctx context.Context) error {
	for {
		select {
		case <-v.ready:
			v.draw()
		case input := <-v.caller.stdin:
			if err := v.press(input); err != nil {
				return err
			}
		case <-v.line.paused:
			if err := v.recordLine(); err != nil {
				return err
			}
		case size := <-v.caller.sizes:
			v.mu.Lock()
			v.size = size
			v.mu.Unlock()
			v.Resized(size.Cols, size.Rows)
			v.draw()
		case <-v.terminal.Done():
			v.draw()
			return nil
		case <-ctx.Done():
			if v.caller.stream.Context().Err() != nil {
				return shimapi.ErrDetached
			}
			return nil
		}
	}
}

func (v *consoleView) press(input []byte) error {
	keys, detach := v.Keys(input)
	if len(keys) > 0 {
		// The user may have left, or the policy changed, since the last keys.
		if !v.mayType || !v.admitter.Allows(v.admitter.Rules().Policy, v.origin(), v.Pane, relay.SendText{}) {
			if err := v.ask(relay.SendText{}); err != nil {
				return err
			}
			v.mayType = true
		}
		if err := v.noteKeys(keys); err != nil {
			return err
		}
		v.terminal.Press(keys, func(int) {})
	}
	if detach || len(input) == 0 {
		return shimapi.ErrDetached
	}
	return nil
}

func (c *console) origin() shimapi.Origin {
	return shimapi.Origin{Caller: c.pane, Argv: []string{"attach-session"}}
}

// ask puts a right, or a line that was typed with it, through the gate.
func (v *consoleView) ask(right relay.Params) error {
	grant, err := v.admitter.Admit(v.origin(), relay.NewRequest("", v.workspace, v.Pane, right))
	if err == nil {
		grant.Done(nil)
	}
	return err
}

// draw writes the queue to the client, or a frame in its place.
func (v *consoleView) draw() {
	v.mu.Lock()
	queue := v.queue
	received := v.received
	v.queue = nil
	v.received = 0
	v.mu.Unlock()

	var frame []byte
	v.terminal.Inspect(func(s *screen.Screen) {
		if cols, rows := s.Size(); v.size.Rows > 0 && (cols != v.size.Cols || rows != v.size.Rows) {
			frame = appendFrame(nil, s, v.size)
		}
	})
	if frame != nil {
		queue = [][]byte{frame}
	} else if v.framed {
		queue = nil
		v.view.Repaint()
	}
	v.framed = frame != nil
	var out []byte
	for _, item := range queue {
		if item == nil {
			v.allowed.Reset()
			out = append(out, v.allowed.Cleanup()...)
		}
		out = v.allowed.Append(out, item)
	}
	if v.ReportFocus && (!v.askedFocus || bytes.Contains(out, []byte("1004"))) {
		out = append(out, reportFocus...)
		v.askedFocus = true
	}
	v.write(out)
	v.view.Grant(received)
}

func (c *console) write(data []byte) {
	_, _ = c.caller.stream.Write(data) // a client that left ends the context
	c.caller.stream.Conn().Flush()
}
