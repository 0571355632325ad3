package shim

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"tethermux/internal/shared/link"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

func bufferCommands() []command {
	const clipboard = "`-w` offers the text to the local clipboard, if the policy allows."
	return []command{{
		name: "set-buffer", alias: "setb", flags: "ab:n:t:w", max: 1, note: clipboard,
		usage: "[-aw] [-b buffer-name] [-n new-buffer-name] [-t target-client] data",
		run:   setBuffer,
	}, {
		name: "load-buffer", alias: "loadb", flags: "b:t:w", min: 1, max: 1, reads: true, note: clipboard,
		usage: "[-b buffer-name] [-t target-client] path",
		run:   loadBuffer,
	}, {
		name: "save-buffer", alias: "saveb", flags: "ab:", min: 1, max: 1, reads: true,
		usage: "[-a] [-b buffer-name] path",
		run:   func(c *call) error { return c.saveBuffer(c.expandPath()) },
	}, {
		name: "show-buffer", alias: "showb", flags: "b:", reads: true,
		usage: "[-b buffer-name]",
		run:   func(c *call) error { return c.saveBuffer("-") },
	}, {
		name: "list-buffers", alias: "lsb", flags: "F:f:", reads: true,
		usage: "[-F format] [-f filter]",
		run:   listBuffers,
	}, {
		name: "delete-buffer", alias: "deleteb", flags: "b:",
		usage: "[-b buffer-name]",
		run: func(c *call) error {
			buffer, err := c.bufferToChange()
			if err == nil {
				c.server.model.Buffers.Delete(buffer)
				collectAfterDropping(buffer.Data.Len)
			}
			return err
		},
	}, {
		name: "paste-buffer", alias: "pasteb", flags: "b:dprs:t:", target: paneTarget,
		yields: true, holdsPane: true,
		usage: "[-dpr] [-s separator] [-b buffer-name] [-t target-pane]",
		run:   pasteBuffer,
	}}
}

// chosenBuffer returns the buffer of -b, or else the newest. missing words the error for a -b that names none.
func (c *call) chosenBuffer(missing string) (*workspace.Buffer, error) {
	name, named := c.parsed.Lookup('b')
	if !named {
		return c.script.topBuffer(), nil
	}
	if buffer := c.server.model.Buffers.Named(name); buffer != nil {
		return buffer, nil
	}
	return nil, errors.New(missing + name)
}

func (c *call) bufferToChange() (*workspace.Buffer, error) {
	buffer, err := c.chosenBuffer("unknown buffer: ")
	if buffer == nil && err == nil {
		err = errors.New("no buffer")
	}
	return buffer, cmp.Or(err, c.mayChangeBuffer(buffer))
}

// expandPath expands the file name that load-buffer or save-buffer is given.
func (c *call) expandPath() string { return c.formatFor(c.script.currentTarget()).expand(c.arg(0)) }

func setBuffer(c *call) error {
	if name, renaming := c.parsed.Lookup('n'); renaming {
		buffer, err := c.bufferToChange()
		if err != nil {
			return err
		}
		return c.server.model.Buffers.Rename(buffer, name)
	}
	if len(c.args) == 0 {
		return errors.New("no data specified")
	}
	var data workspace.Text
	if old := c.server.model.Buffers.Named(c.value('b')); old != nil && c.has('a') && c.arg(0) != "" {
		data = old.Data
	}
	data.Append(c.arg(0))
	if data.Len > maxInput {
		return fmt.Errorf("buffer %w", tooLarge(maxInput))
	}
	return c.storeBuffer(data)
}

// loadBuffer takes its turn only when it has the text, so that a slow pipe holds up no change.
func loadBuffer(c *call) error {
	room := max(maxBuffers-c.server.model.Buffers.Size(), 0)
	data, err := c.script.readFile(c.expandPath(), min(room, maxInput))
	if room < maxInput && errors.Is(err, errTooLarge) {
		return fmt.Errorf("%w: all buffers together may have %d MiB; delete-buffer makes room", err, maxBuffers>>20)
	}
	if err == nil {
		err = c.script.takeTurn()
	}
	if err != nil {
		return err
	}
	return c.storeBuffer(data)
}

// putBuffer keeps data in the buffer of -b, or else in a new automatic one. Empty data is not stored.
func (c *call) putBuffer(data workspace.Text) error {
	name, named := c.parsed.Lookup('b')
	model := c.server.model
	buffer := &workspace.Buffer{Name: name, Data: data, Created: time.Now(), SetBy: c.script.inv.Caller}
	switch {
	case data.Len == 0:
	case !named:
		model.Buffers.Add(buffer, model.ServerOptions.Int("buffer-limit"), c.script.ownsBuffer)
	case name == "":
		return errors.New("empty buffer name")
	default:
		if err := c.mayChangeBuffer(model.Buffers.Named(name)); err != nil {
			return err
		}
		model.Buffers.Set(buffer)
	}
	return nil
}

// storeBuffer is putBuffer for the commands that have -w.
func (c *call) storeBuffer(data workspace.Text) error {
	if err := c.putBuffer(data); err != nil {
		return err
	}
	if c.has('w') && data.Len > 0 {
		from := c.origin()
		from.Argv = []string{c.cmd.name, "-w"}                                // what is copied is often a secret, so it stays off the record
		c.server.host.Clipboard(from, []byte(data.Head(wire.MaxClipboard+1))) // more is refused anyway
	}
	return nil
}

func (c *call) saveBuffer(name string) error {
	buffer, err := c.chosenBuffer("no buffer ")
	switch {
	case err != nil:
		return err
	case buffer == nil:
		return errors.New("no buffers")
	}
	data := buffer.Data
	if name == "-" {
		for _, part := range data.Parts {
			c.script.write(part)
			if c.script.pending > link.MaxChunk*4 {
				c.script.wait(func() {})
			}
		}
		return nil
	}
	path, mode := c.script.path(name), os.O_TRUNC
	if c.has('a') {
		mode = os.O_APPEND
	}
	// Recorded first, since the write may never return.
	c.script.record(c.argv(), wire.Entry{What: wire.Saved, Detail: fmt.Sprintf("%d bytes to %s", data.Len, path)})
	c.script.wait(func() { err = writePath(path, data, mode) })
	if err != nil {
		err = fmt.Errorf("%s: %s", path, strerror(err))
		c.script.record(c.argv(), wire.Entry{What: wire.Failed, Detail: err.Error()})
	}
	return err
}

func listBuffers(c *call) error {
	for buffer := range c.server.model.Buffers.All() {
		scope := c.formatFor(target{})
		scope.buffer = buffer
		c.listRow(scope, `#{buffer_name}: #{buffer_size} bytes: "#{buffer_sample}"`)
	}
	return nil
}

func pasteBuffer(c *call) error {
	if c.server.terminals.of(c.pane).dead() {
		return errors.New("target pane has exited")
	}
	buffer, err := c.chosenBuffer("no buffer ")
	if buffer == nil {
		return err
	}
	separator := "\r"
	if c.has('r') {
		separator = "\n"
	}
	separator = c.valueOr('s', separator)
	size := buffer.Data.Len
	for _, part := range buffer.Data.Parts {
		size += strings.Count(part, "\n") * (len(separator) - 1)
	}
	if max(size, buffer.Data.Len) > relay.MaxRequest {
		return fmt.Errorf("paste %w", tooLarge(relay.MaxRequest))
	}
	if c.has('d') {
		if err := c.mayChangeBuffer(buffer); err != nil {
			return err
		}
	}
	text := strings.ReplaceAll(buffer.Data.Head(buffer.Data.Len), "\n", separator)
	if c.has('p') && c.server.terminals.of(c.pane).modes().BracketedPaste {
		text = "\x1b[200~" + text + "\x1b[201~"
	}
	if err := c.typeText(c.pane, text); err != nil {
		return err
	}
	if c.has('d') {
		c.server.model.Buffers.Delete(buffer)
	}
	return nil
}
