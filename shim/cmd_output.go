package shim

import (
	"bytes"
	"errors"
	"io"
	"math"

	"tethermux/internal/shared/screen"
	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

const defaultMessage = "[#{session_name}] #{window_index}:#{window_name}, current pane #{pane_index} - (%H:%M %d-%b-%y)"

func outputCommands() []command {
	return []command{{
		name: "capture-pane", alias: "capturep", flags: "ab:CeE:JNpPqS:t:", target: paneTarget, reads: true,
		usage: "[-aCeJNpPq] [-b buffer-name] [-E end-line] [-S start-line] [-t target-pane]",
		note:  "-P finds no unfinished escape sequence.",
		run:   func(c *call) error { return c.attempt(c.pane, relay.ReadText{}, c.capture) },
	}, {
		name: "clear-history", alias: "clearhist", flags: "t:", usage: "[-t target-pane]", target: paneTarget,
		note: "The viewer's own scrollback stays.",
		run: func(c *call) error {
			return c.change(c.pane, relay.SendText{}, func() { c.server.terminals.of(c.pane).Inspect((*screen.Screen).ClearHistory) })
		},
	}, {
		name: "display-message", alias: "display", flags: "ac:d:INpt:F:v", max: 1, target: paneTarget | mayFail, reads: true,
		usage: "[-aINpv] [-c target-client] [-d delay] [-F format] [-t target-pane] [message]",
		note:  "Without -p the message goes to show-messages. -v is refused.",
		run:   displayMessage,
	}, {
		name: "pipe-pane", alias: "pipep", flags: "IOot:", max: 1, usage: "[-IOo] [-t target-pane] [shell-command]", target: paneTarget,
		note: "What -I types needs permission.",
		run:  pipePane,
	}}
}

// captureLine reads -S or -E. Like tmux, it takes what is not a number as not given.
func (c *call) captureLine(flag byte, fallback, extreme int) int {
	if c.value(flag) == "-" {
		return extreme
	}
	n, err := options.ParseNumber(c.value(flag), math.MinInt32, math.MaxInt16)
	if err != nil {
		return fallback
	}
	return int(n)
}

func (c *call) capture() error {
	var text []byte
	missing := c.has('a') && !c.server.terminals.of(c.pane).modes().AltScreen
	switch {
	case c.has('P'):
	case missing && !c.has('q'):
		return errors.New("no alternate screen")
	case !missing:
		text = inspect(c.server.terminals.of(c.pane), func(s *screen.Screen) []byte {
			return s.Capture(screen.CaptureOptions{
				Start: c.captureLine('S', 0, math.MinInt), End: c.captureLine('E', math.MaxInt, math.MaxInt),
				Escapes: c.has('e'), Join: c.has('J'), TrailingSpaces: c.has('N'), Octal: c.has('C'), Alternate: c.has('a'),
			})
		})
	}
	if !c.has('p') {
		return c.putBuffer(workspace.TextOf(string(text)))
	}
	c.script.print(string(bytes.TrimSuffix(text, []byte("\n"))))
	return nil
}

func displayMessage(c *call) error {
	switch {
	case c.has('v'):
		return c.refuse("-v prints a trace of tmux's own format code")
	case c.has('I') && c.pane == nil:
		return nil
	case c.has('I'):
		if err := c.mayAffectPanes("a screen", c.pane); err != nil {
			return err
		}
		return c.showStdin(c.pane)
	case c.has('F') && len(c.args) > 0:
		return errors.New("only one of -F or argument must be given")
	}
	if delay, ok := c.parsed.Lookup('d'); ok {
		if _, err := options.ParseNumber(delay, 0, math.MaxUint32); err != nil {
			return errors.New("delay " + err.Error())
		}
	}
	f := c.formatFor(c.target)
	if named := c.server.clients.named(c.value('c')); named != nil && named.session == c.session {
		f.client = named
	}
	if c.has('a') {
		c.script.print(f.all()...)
		return nil
	}
	text := c.valueOr('F', defaultMessage)
	if len(c.args) > 0 {
		text = c.args[0]
	}
	text = f.expandTime(text)
	switch {
	case c.script.formatErr != nil:
	case c.has('p') && c.script.inv.Stdout != nil:
		c.script.print(text)
	default:
		c.server.logMessage(text)
	}
	return nil
}

// showStdin shows the client's standard input in an empty pane, until either ends.
func (c *call) showStdin(pane *workspace.Pane) error {
	terminal := c.server.terminals.of(pane)
	if !terminal.empty {
		return errors.New("pane is not empty")
	}
	if c.script.inv.Stdin == nil {
		return nil
	}
	buffer := make([]byte, 32<<10)
	var err error
	for n := 0; err == nil; {
		c.script.wait(func() { n, err = c.script.inv.Stdin.Read(buffer) })
		if !pane.Alive() || !terminal.empty {
			return nil
		}
		terminal.Print(bytes.ReplaceAll(buffer[:n], []byte("\n"), []byte("\r\n")))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
