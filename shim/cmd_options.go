package shim

import (
	"errors"
	"fmt"
	"strings"

	"tethermux/shim/internal/options"
)

func optionCommands() []command {
	const pane, window = paneTarget | mayFail, windowTarget | mayFail
	return []command{{
		name: "set-option", alias: "set", flags: "aFgopqst:uUw", min: 1, max: 2, blocksFrom: 2, target: pane,
		usage: "[-aFgopqsuUw] [-t target-pane] option [value]",
		note:  "Some options are [only stored](#stored).",
		run:   setOption,
	}, {
		name: "set-window-option", alias: "setw", flags: "aFgoqt:u", min: 1, max: 2, blocksFrom: 2, target: window,
		usage: "[-aFgoqu] [-t target-window] option [value]",
		run:   setOption,
	}, {
		name: "set-hook", flags: "agpRt:uw", min: 1, max: 2, blocksFrom: 2, target: pane,
		usage: "[-agpRuw] [-t target-pane] hook [command]",
		run:   setHook,
	}, {
		name: "show-options", alias: "show", flags: "AgHpqst:vw", max: 1, target: pane, reads: true,
		usage: "[-AgHpqsvw] [-t target-pane] [option]",
		run:   showOptions,
	}, {
		name: "show-window-options", alias: "showw", flags: "gt:v", max: 1, target: window, reads: true,
		usage: "[-gv] [-t target-window] [option]",
		run:   showOptions,
	}, {
		name: "show-hooks", flags: "gpt:w", max: 1, target: pane, reads: true,
		usage: "[-gpw] [-t target-pane]",
		run:   showOptions,
	}}
}

func setHook(c *call) error {
	if !c.has('R') {
		return setOption(c)
	}
	name := c.expand(c.arg(0))
	if !strings.HasPrefix(name, "@") {
		return c.fireHook(name, c.server.hookCommands(name, c.target))
	}
	// Any user option can be run as a hook. The session's comes before the pane's or window's.
	text, found := c.server.settings(c.session).Format(name)
	setBy := c.script.inv.Caller
	if !found && c.pane != nil {
		if !c.script.trusts(c.pane.ID) {
			setBy = c.pane.ID // the pane may have set it
		}
		text, _ = c.pane.Options.Format(name)
	}
	return c.fireHook(name, []options.Item{{Value: text, SetBy: setBy}})
}

func setOption(c *call) error {
	name, scope, store, err := c.namedOption()
	if err != nil {
		return c.unlessQuiet(err)
	}
	if err := c.mayAffectOption(name.Option, store); err != nil {
		return err
	}
	if c.has('u') || c.has('U') {
		return c.unsetOption(name, scope, store)
	}
	change := options.Change{
		Value: c.arg(1), NoValue: len(c.args) < 2, Append: c.has('a'), IfUnset: c.has('o'),
		By: c.script.inv.Caller, Command: c.parseHook,
		Executable: func(path string) (ok bool) {
			c.script.onDisk(func() { ok = executable(path) })
			return ok
		},
	}
	if name.Def != nil && name.Def.Type == options.Hook && !change.NoValue && c.parsed.Values[1].IsBlock {
		change.Value = c.parsed.Values[1].Block.Source()
	}
	if c.has('F') {
		change.Value = c.expand(change.Value)
	}
	err = store.Set(name, change)
	if errors.Is(err, options.ErrAlreadySet) {
		return c.unlessQuiet(err)
	} else if err != nil {
		return err
	}
	c.optionChanged(name.Option, store)
	return nil
}

func (c *call) unsetOption(name options.Name, scope options.Scope, store *options.Store) error {
	var stores []*options.Store
	if c.has('U') && scope == options.Window && c.window != nil {
		for _, pane := range c.window.Panes {
			stores = append(stores, pane.Options)
		}
	}
	for _, store := range append(stores, store) {
		if err := store.Unset(name); err != nil {
			return err
		}
		c.optionChanged(name.Option, store)
	}
	return nil
}

// parseHook reads a hook's commands when they are set, which is when tmux puts in variables and aliases.
func (c *call) parseHook(text string) (source, shown string, err error) {
	list, err := c.script.parser().String(text)
	return list.Source(), list.String(), err
}

func showOptions(c *call) error {
	listing := options.Listing{
		ValuesOnly: c.has('v'), Inherited: c.has('A'), WithHooks: c.has('H'), OnlyHooks: c.cmd.name == "show-hooks",
	}
	if len(c.args) == 0 {
		scope := c.scopeFromFlags()
		store, err := c.optionStore(scope)
		if err != nil {
			return c.unlessQuiet(err)
		}
		c.script.print(store.ShowAll(scope, listing)...)
		return nil
	}
	name, _, store, err := c.namedOption()
	if err != nil {
		return c.unlessQuiet(err)
	}
	lines, err := store.Show(name, listing)
	c.script.print(lines...)
	return c.unlessQuiet(err)
}

func (c *call) unlessQuiet(err error) error {
	if c.has('q') {
		return nil
	}
	return err
}

// namedOption finds the option in the first argument, and where it is kept. A built-in option
// knows its own scope, so that of the flags only -g and, for a pane option, -p count.
func (c *call) namedOption() (options.Name, options.Scope, *options.Store, error) {
	name, err := options.Match(c.expand(c.arg(0)))
	if err != nil {
		return name, 0, nil, err
	}
	var scope options.Scope
	switch {
	case name.Def == nil:
		scope = c.scopeFromFlags()
	case name.Def.Scope&options.Pane != 0 && c.has('p'):
		scope = options.Pane
	default:
		scope = name.Def.Scope &^ options.Pane
	}
	store, err := c.optionStore(scope)
	return name, scope, store, err
}

func (c *call) scopeFromFlags() options.Scope {
	switch {
	case c.has('s'):
		return options.Server
	case c.has('p'):
		return options.Pane
	case c.has('w'), c.cmd.target&windowTarget != 0:
		return options.Window
	}
	return options.Session
}

func (c *call) optionStore(scope options.Scope) (*options.Store, error) {
	switch scope {
	case options.Server:
		return c.server.model.ServerOptions, nil
	case options.Pane:
		if c.pane == nil {
			return nil, c.noSuch("pane")
		}
		return c.pane.Options, nil
	case options.Window:
		if c.has('g') {
			return c.server.model.WindowOptions, nil
		} else if c.window == nil {
			return nil, c.noSuch("window")
		}
		return c.window.Options, nil
	}
	if c.has('g') {
		return c.server.model.SessionOptions, nil
	} else if c.session == nil {
		return nil, c.noSuch("session")
	}
	return c.session.Options, nil
}

// noSuch is the error for a mayFail target that turns out to be needed.
func (c *call) noSuch(what string) error {
	if text, ok := c.parsed.Lookup('t'); ok {
		return fmt.Errorf("no such %s: %s", what, text)
	}
	return fmt.Errorf("no current %s", what)
}
