package shim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tethermux/shim/internal/format"
	"tethermux/shim/internal/lang"
	"tethermux/shim/internal/workspace"
)

const (
	// maxDepth is how deep if-shell, run-shell -C, source-file and hooks may nest.
	maxDepth = 50
	// maxSteps bounds one script, since nesting can double the work at each level.
	maxSteps = 100_000
)

var (
	errTooDeep = errors.New("commands are nested too deeply")
	errTooLong = errors.New("too many commands in one call")
)

func specsOf(table []command) []*lang.Spec {
	specs := make([]*lang.Spec, len(table))
	for i, c := range table {
		specs[i] = &lang.Spec{
			Name: c.name, Alias: c.alias, Flags: c.flags, Min: c.min, Max: c.max, Usage: c.usage, BlocksFrom: c.blocksFrom,
		}
	}
	return specs
}

func (s *Server) command(name string) *command {
	i, _ := slices.BinarySearchFunc(s.commands, sortKey(name), func(c command, key string) int { return strings.Compare(sortKey(c.name), key) })
	return &s.commands[i]
}

// parser reads commands with this server's aliases and environment.
func (sc *script) parser() *lang.Parser {
	return &lang.Parser{
		Specs: sc.server.specs,
		Alias: func(word string) (string, bool) {
			for _, item := range sc.server.model.ServerOptions.Items("command-alias") {
				// The host's programs set aliases, and must not change what a command of the user's does.
				if sc.inv.User != nil && slices.ContainsFunc(sc.server.specs, func(s *lang.Spec) bool { return s.Name == word || s.Alias == word }) {
					break
				}
				if name, text, ok := strings.Cut(item.Value, "="); ok && name == word && sc.trusts(item.SetBy) {
					return text, true
				}
			}
			return "", false
		},
		Getenv: func(name string) string {
			v, _ := sc.server.model.Env.Get(name)
			return v.Value
		},
		Setenv: func(name, value string, hidden bool) {
			err := sc.mayAffect("set-environment", "the global environment", sc.server.model.Panes)
			sc.report(err)
			if err == nil {
				sc.server.model.Env[name] = workspace.Variable{Value: value, Hidden: hidden}
			}
		},
		Condition: func(text string) bool { return format.True(sc.formatFor(sc.currentTarget()).expand(text)) },
	}
}

// commandLine runs the arguments of the `tmux` program.
func (sc *script) commandLine(argv []string) error {
	global, err := lang.ParseGlobal(argv)
	switch {
	case err != nil:
		return err
	case global.Version:
		sc.print("tmux " + version)
		return nil
	case global.Foreground:
		return sc.unsupported(argv, errors.New("-D: not supported by tethermux: this server is already running"))
	case global.HasShell:
		return sc.shellCommand(global.ShellCommand)
	case len(global.Command) == 0:
		global.Command = []string{"new-session"}
	}
	if global.Control {
		if err := sc.startControl(global); err != nil {
			return err
		}
	}
	list, err := sc.parser().Argv(global.Command)
	if err != nil {
		return sc.guarded(func() error { return sc.recordUnknown(global.Command, err) })
	}
	return sc.runList(list)
}

func (sc *script) unsupported(argv []string, reason error) error {
	sc.server.lock.without(func() { sc.server.host.Unsupported(sc.origin(argv), reason.Error()) })
	return reason
}

// recordUnknown puts a command or flag that we do not know on record, since it may be a newer tmux's.
func (sc *script) recordUnknown(argv []string, err error) error {
	if errors.Is(err, lang.ErrUnknownCommand) || errors.Is(err, lang.ErrUnknownFlag) {
		return sc.unsupported(argv, err)
	}
	return err
}

// runList runs commands and reports their errors. It returns only an error that has to end the whole script.
func (sc *script) runList(list lang.List) error {
	if sc.depth >= maxDepth {
		return fmt.Errorf("%w (the limit is %d)", errTooDeep, maxDepth)
	}
	sc.depth++
	sc.nested++
	defer func() {
		sc.depth--
		sc.nested--
	}()
	for _, sequence := range list {
		for _, parsed := range sequence {
			if sc.nested == 1 {
				sc.position++
			}
			if sc.position <= sc.skipped && sc.nested == 1 {
				continue
			}
			sc.steps++
			if sc.steps > maxSteps {
				return fmt.Errorf("%w (the limit is %d)", errTooLong, maxSteps)
			}
			err := sc.runCommand(parsed)
			if fatal(err) {
				return err
			}
			if err != nil {
				sc.report(err)
				break
			}
		}
	}
	return nil
}

func fatal(err error) bool {
	return errors.Is(err, errTooDeep) || errors.Is(err, errTooLong) || errors.Is(err, errGone)
}

func (sc *script) runCommand(parsed *lang.Command) error {
	c := &call{script: sc, server: sc.server, cmd: sc.server.command(parsed.Spec.Name), parsed: parsed, args: parsed.Words()}
	if sc.pending > flushAt {
		sc.wait(func() {})
	}
	if err := sc.guarded(c.execute); err != nil || c.cmd.ownHook {
		return err
	}
	return c.after(c.cmd.name, c.target)
}

func (c *call) execute() error {
	sc := c.script
	if c.cmd.onlyTypes {
		defer func(before bool) { sc.unsaved = before }(sc.unsaved)
	}
	if !c.cmd.reads {
		if err := sc.takeTurnFor(c.paneToHold); err != nil {
			return err
		}
		sc.keepsTurn = sc.keepsTurn || !c.cmd.yields || slices.ContainsFunc([]byte(c.cmd.keepsTurnWith), c.has)
	}
	if err := c.resolve(&c.source, 's', c.cmd.source); err != nil {
		return err
	}
	if err := c.resolve(&c.target, 't', c.cmd.target); err != nil {
		return err
	}
	if c.cmd.holdsPane {
		sc.holdPane(c.server.terminals.of(c.pane))
	}
	err := c.cmd.run(c)
	sc.publishChanges()
	if sc.formatErr != nil {
		err = sc.formatErr
		sc.formatErr = nil
	}
	return err
}

// paneToHold returns nil if the command holds no pane, or its target does not exist.
func (c *call) paneToHold() *terminal {
	if !c.cmd.holdsPane {
		return nil
	}
	at, err := c.find(c.value('t'), c.cmd.target)
	if err != nil {
		return nil
	}
	return c.server.terminals.of(at.pane)
}

func (c *call) resolve(into *target, flag byte, how lookup) (err error) {
	*into = target{index: workspace.AnyIndex}
	if how != 0 {
		*into, err = c.find(c.value(flag), how)
	}
	if how&mayFail != 0 {
		return nil
	}
	return err
}
