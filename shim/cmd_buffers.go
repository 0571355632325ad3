package shim

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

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
			c.server.model.Buffers.Delete(buffer)
			return err
		},
	}, {
		name: "paste-buffer", alias: "pasteb", flags: "b:dprs:t:", target: paneTarget,
		usage: "[-dpr] [-s separator] [-b buffer-name] [-t target-pane]",
		run:   pasteBuffer,
	}}
}

// chosenBuffer returns the buffer of -b, or else the newest. missing words the error for a -b that names none.
func (c *call) chosenBuffer(missing string) (*workspace.Buffer, error) {
	name, named := c.parsed.Lookup('b')
	if !named {
		return c.server.model.Buffers.Top(), nil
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
	return buffer, err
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
	data := c.arg(0)
	if old := c.server.model.Buffers.Named(c.value('b')); old != nil && c.has('a') && data != "" {
		if len(old.Data)+len(data) > maxInput {
			return fmt.Errorf("buffer too large (the limit is %d MiB)", maxInput>>20)
		}
		data = old.Data + data
	}
	return c.storeBuffer(data)
}

// loadBuffer takes its turn only when it has the text, so that a slow pipe holds up no change.
func loadBuffer(c *call) error {
	data, err := c.readFile(c.expandPath())
	if err == nil {
		err = c.script.takeTurn()
	}
	if err != nil {
		return err
	}
	return c.storeBuffer(data)
}

// putBuffer keeps data in the buffer of -b, or else in a new automatic one.
func (c *call) putBuffer(data string) error {
	if name, named := c.parsed.Lookup('b'); named {
		return c.server.model.Buffers.Set(name, data, time.Now())
	}
	c.server.model.Buffers.Add(data, c.server.model.ServerOptions.Int("buffer-limit"), time.Now())
	return nil
}

// storeBuffer is putBuffer for the commands that have -w.
func (c *call) storeBuffer(data string) error {
	if err := c.putBuffer(data); err != nil {
		return err
	}
	if c.has('w') && data != "" {
		from := c.origin()
		from.Argv = []string{c.cmd.name, "-w"} // what is copied is often a secret, so it stays off the record
		c.server.host.Clipboard(from, []byte(data))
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
	case name == "-":
		c.script.write(buffer.Data)
		return nil
	}
	path, data, mode := c.script.path(name), buffer.Data, os.O_TRUNC
	if c.has('a') {
		mode = os.O_APPEND
	}
	c.script.wait(func() { err = writePath(path, data, mode) })
	if err != nil {
		return fmt.Errorf("%s: %s", path, strerror(err))
	}
	return nil
}

func listBuffers(c *call) error {
	for _, buffer := range c.server.model.Buffers.List {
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
	if strings.Count(buffer.Data, "\n")*len(separator) > maxInput {
		return fmt.Errorf("paste too large (the limit is %d MiB)", maxInput>>20)
	}
	text := strings.ReplaceAll(buffer.Data, "\n", separator)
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
