package shim

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/shim/internal/lang"
)

// controlReadAhead is how many lines are read while a command waits, so that the client's end is still seen.
const controlReadAhead = 16

// control is a run of `tmux -C`. Its commands are those of one script, whose output it wraps in guard lines.
type control struct {
	queue *controlQueue
	from  shimapi.Origin
	input io.Reader
	// console is set for -CC, which has it in raw mode.
	console shimapi.Console
	// ctx ends when the client has gone, was detached, or has fallen too far behind.
	ctx    context.Context
	cancel context.CancelFunc
	writer sync.WaitGroup
	// unfinished is the start of a line whose end goes to the next daemon. It is written as the input ends.
	unfinished string

	// The model's lock guards the rest.
	// guard is the time, number and flags of the command whose reply is being gathered, or "".
	guard    string
	reply    strings.Builder
	commands int
	// reading is set once commands come from the input, and not from the arguments.
	reading       bool
	streams       map[*terminal]*controlStream
	subscriptions map[string]*subscription
	// windowSizes are those of refresh-client -C for single windows, by id.
	windowSizes map[int]extents
}

// startControl puts the script in control mode. Run must then call serveControl.
func (sc *script) startControl(global lang.Global) error {
	switch {
	case sc.inv.User != nil || sc.inv.Stdout == nil:
		return sc.unsupported(sc.inv.Argv, errors.New("-C: not supported by tethermux: control mode is for programs on the host"))
	case global.NoEcho && sc.inv.Console == nil:
		return errors.New("tcgetattr failed: Inappropriate ioctl for device")
	}
	c := &control{}
	c.init(sc.origin([]string{"-C"}))
	sc.connectControl(c, global.NoEcho)
	return nil
}

func (c *control) init(from shimapi.Origin) {
	*c = control{from: from, streams: map[*terminal]*controlStream{}, subscriptions: map[string]*subscription{}, windowSizes: map[int]extents{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.queue = newControlQueue(c.cancel)
}

// connectControl joins a control client to the script's streams, and with noEcho to its terminal.
func (sc *script) connectControl(c *control, noEcho bool) {
	inv := sc.inv
	if inv.Stdin != nil {
		c.input = io.MultiReader(strings.NewReader(c.unfinished), inv.Stdin)
	}
	c.unfinished = ""
	if noEcho {
		c.console = inv.Console
	}
	c.writer.Go(func() { c.writeTo(inv) })
	sc.control = c
	sc.inv.Stdin = nil // it carries commands, so `load-buffer -` cannot have it
}

// writeTo sends the queue to the client. Only this goroutine ever waits for one that is slow.
func (c *control) writeTo(inv shimapi.Invocation) {
	if c.console != nil {
		c.console.SetRaw(true)
	}
	if c.console != nil && !inv.Resumes {
		_, _ = io.WriteString(inv.Stdout, "\x1bP1000p") // a failure shows below
	}
	for text := c.queue.next(); len(text) > 0; text = c.queue.next() {
		if c.console != nil {
			text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
		}
		if _, err := inv.Stdout.Write(text); err != nil {
			c.cancel()
		}
		if inv.Flush != nil {
			inv.Flush()
		}
	}
}

// openReply starts the reply to a command. One that runs others has ended by the time they start, as in tmux.
func (c *control) openReply(sc *script) {
	c.closeReply("%end")
	if c.queue.full() {
		sc.wait(c.queue.waitForRoom)
	}
	c.commands++
	c.guard = fmt.Sprintf(" %d %d %s\n", time.Now().Unix(), c.commands, flag(c.reading && sc.hook == nil))
	c.queue.deferOthers()
}

// write adds to the open reply. Other text goes out as it is.
func (c *control) write(text string) {
	if c.guard == "" {
		c.queue.reply(text)
	} else {
		c.reply.WriteString(text)
	}
}

func (c *control) closeReply(word string) {
	text := c.reply.String()
	c.reply.Reset()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if c.guard != "" {
		text = "%begin" + c.guard + text + word + c.guard
	}
	c.guard = ""
	c.queue.reply(text)
}

// guarded runs a command between guard lines, which also hold its error.
func (sc *script) guarded(run func() error) error {
	c := sc.control
	if c == nil {
		return run()
	}
	c.openReply(sc)
	err := sc.recovering(run)
	sc.save()
	if err == nil {
		c.closeReply("%end")
		return nil
	}
	sc.report(err)
	c.closeReply("%error")
	if fatal(err) {
		return errors.Join(errReported, err)
	}
	return errReported
}

// serveControl runs the lines of an attached client's input until either ends, and then sends the last one.
func (sc *script) serveControl() {
	c, status, caller := sc.control, sc.status, sc.ctx
	defer c.cancel()
	defer context.AfterFunc(caller, c.cancel)()
	defer context.AfterFunc(sc.server.ctx, c.cancel)()
	done := make(chan struct{})
	defer close(done)
	var lines chan string
	waitsAtExit := false
	if sc.attached != nil {
		lines = make(chan string, controlReadAhead)
		go c.readLines(lines, done, sc.mustMove) // its read ends with the call
		sc.ctx = c.ctx
		if inputEnded := sc.runControlLines(lines); inputEnded && sc.mustMove() {
			_ = sc.run(func() error { return sc.move(&movedCall{client: sc.attached}) }) // it is no failure
			c.queue.close()
			c.writer.Wait()
			return
		}
		sc.ctx = sc.server.ctx
		_ = sc.run(func() error {
			waitsAtExit = sc.attached.flags.waitExit
			sc.leave()
			c.dropStreams()
			return nil
		})
	}
	c.queue.end()
	c.writer.Wait()
	for waitsAtExit {
		line, _ := nextLine(caller, lines)
		waitsAtExit = line != ""
	}
	if c.console != nil {
		_, _ = io.WriteString(sc.inv.Stdout, "\x1b\\") // the client may have gone
		c.console.SetRaw(false)
	}
	sc.status = status
}

// runControlLines runs lines until one detaches the client, or something else does, or its input ends.
func (sc *script) runControlLines(lines <-chan string) (inputEnded bool) {
	if sc.inv.EndInput != nil {
		defer context.AfterFunc(sc.server.servers.moving, sc.inv.EndInput)()
	}
	for {
		line, inputEnded := nextLine(sc.ctx, lines)
		if line == "" {
			return inputEnded
		}
		_ = sc.run(func() error { return sc.runControlLine(line) }) // the client has been told
	}
}

// nextLine returns "" for an empty line, which detaches, and at any other end.
func nextLine(ctx context.Context, lines <-chan string) (line string, inputEnded bool) {
	if ctx.Err() != nil {
		return "", false
	}
	select {
	case line, open := <-lines:
		return line, !open
	case <-ctx.Done():
		return "", false
	}
}

func (c *control) readLines(lines chan<- string, done <-chan struct{}, isMoving func() bool) {
	defer close(lines)
	if c.input == nil {
		return
	}
	scanner := bufio.NewScanner(c.input)
	scanner.Buffer(nil, lang.MaxBytes)
	split := bufio.ScanLines
	if c.console != nil {
		split = scanTyped
	}
	scanner.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		keepsRest := atEnd && isMoving()
		advance, line, err := split(data, atEnd && !keepsRest)
		if keepsRest && advance == 0 {
			c.unfinished = string(data)
		}
		return advance, line, err
	})
	for scanner.Scan() {
		select {
		case lines <- scanner.Text():
		case <-done:
			return
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		c.queue.notify(fmt.Sprintf("line too long (the limit is %d MiB)", lang.MaxBytes>>20))
	}
}

// scanTyped splits the input of a raw terminal, where Enter is a carriage return.
func scanTyped(data []byte, _ bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}

func (sc *script) runControlLine(line string) error {
	sc.control.reading = true
	sc.steps = 0
	sc.current = target{}
	if session := sc.attached.session; session.Alive() {
		sc.current = atSession(session)
	}
	sc.attached.activity = time.Now()
	list, err := sc.parser().String(line)
	if err != nil {
		// Only the first word goes on record: the rest may hold a secret.
		name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		return sc.guarded(func() error { return fmt.Errorf("parse error: %w", sc.recordUnknown([]string{name}, err)) })
	}
	return sc.runList(list)
}
