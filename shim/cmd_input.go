package shim

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"tethermux/relay"
	"tethermux/shim/internal/keys"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

func inputCommands() []command {
	return []command{{
		name: "send-keys", onlyTypes: true, alias: "send", flags: "FHlMN:Rt:X", max: many, target: paneTarget,
		yields: true, holdsPane: true,
		usage: "[-FHlMRX] [-N repeat-count] [-t target-pane] key ...",
		note:  "A long line is never cut by the tty. No pane is ever in a mode, so -X fails.",
		run:   sendKeys,
	}, {
		name: "send-prefix", flags: "2t:", usage: "[-2] [-t target-pane]", target: paneTarget,
		yields: true, holdsPane: true,
		run: func(c *call) error {
			option := "prefix"
			if c.has('2') {
				option = "prefix2"
			}
			if key := c.session.Options.String(option); key != "None" {
				return c.typeKeys([]string{key}, 1)
			}
			return nil
		},
	}}
}

func sendKeys(c *call) error {
	repeat := int64(1)
	if text, ok := c.parsed.Lookup('N'); ok {
		var err error
		repeat, err = options.ParseNumber(text, 1, math.MaxUint32)
		if err != nil {
			return fmt.Errorf("repeat count %w", err)
		}
	}
	switch {
	case c.has('X'):
		return errors.New("not in a mode")
	case c.has('M'):
		return errors.New("no mouse target")
	case c.has('R'):
		const reset = "\x1bc"
		if err := c.change(c.pane, relay.SendText{}, func() { c.server.terminals.of(c.pane).Print([]byte(reset)) }); err != nil {
			return err
		}
	}
	if len(c.args) == 0 {
		return nil
	}
	return c.typeKeys(c.args, repeat)
}

// typeKeys sends keys to the target and to the panes that are synchronized with it, each in its own encoding.
func (c *call) typeKeys(words []string, repeat int64) error {
	for _, pane := range append([]*workspace.Pane{c.pane}, synchronizedWith(c.pane)...) {
		if !pane.Alive() { // it was closed during the verdict for an earlier one
			continue
		}
		text := c.encode(pane, words)
		if int64(len(text))*repeat > relay.MaxRequest {
			return fmt.Errorf("too many keys (the limit is %d MiB)", relay.MaxRequest>>20)
		}
		if err := c.typeText(pane, strings.Repeat(text, int(repeat))); err != nil {
			return err
		}
	}
	return nil
}

func synchronized(p *workspace.Pane) bool { return p.Options.On("synchronize-panes") }

// synchronizedWith returns the other panes that get a pane's keys.
func synchronizedWith(pane *workspace.Pane) []*workspace.Pane {
	if !synchronized(pane) || pane.Window.Zoomed || pane.InputOff {
		return nil
	}
	return filtered(except(pane.Window.Panes, pane), synchronized)
}

func (c *call) encode(pane *workspace.Pane, words []string) string {
	keyboard := keys.Keyboard{
		Modes: c.server.terminals.of(pane).modes(), Backspace: c.server.model.ServerOptions.String("backspace"),
		AlwaysExtended: c.server.model.ServerOptions.String("extended-keys") == "always",
	}
	var text strings.Builder
	for _, word := range words {
		switch {
		case c.has('H'):
			text.WriteString(keys.Hex(word))
		case c.has('l'):
			text.WriteString(word)
		default:
			text.WriteString(keyboard.Encode(word))
		}
	}
	return text.String()
}

// typeText sends text to a pane through the gate.
func (c *call) typeText(pane *workspace.Pane, text string) error {
	return c.attempt(pane, relay.SendText{Text: text}, func() error { return c.server.terminals.deliver(pane, text) })
}
