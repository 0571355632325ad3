package shim

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
	"tethermux/shim/internal/options"
	"tethermux/shim/internal/workspace"
)

// maxQueuedHooks bounds the events that wait behind a hook that is blocked.
const maxQueuedHooks = 10_000

// hookInfo holds the hook_ variables of a running hook.
type hookInfo struct{ variables map[string]string }

// dueHook is an event hook that is due.
type dueHook struct {
	commands []hookLine
	at       target
	info     *hookInfo
}

// hookQueue runs event hooks one after another, outside any client.
type hookQueue struct {
	due     []dueHook
	running bool
}

// hookLine is one command string of a hook. It asks the gate as the pane that set
// it, or a pane could have another do for it what it may not do itself.
type hookLine struct {
	options.Item
	setter relay.SurfaceID
}

// hookTable holds the hooks that are set in one store, by name.
type hookTable map[string][]hookLine

// noteHook follows a change to a hook in a store. The lines that are new are the caller's.
func (c *call) noteHook(name string, store *options.Store) {
	if !store.Has(name) {
		delete(c.hookTables[store], name)
		return
	}
	if c.hookTables[store] == nil {
		c.hookTables[store] = hookTable{}
	}
	setters := map[options.Item]relay.SurfaceID{}
	for _, line := range c.hookTables[store][name] {
		setters[line.Item] = line.setter
	}
	var lines []hookLine
	for _, item := range store.Items(name) {
		setter, known := setters[item]
		if !known {
			setter = c.inv.Caller
		}
		lines = append(lines, hookLine{item, setter})
	}
	c.hookTables[store][name] = lines
}

// hookCommands returns the commands of a hook, from the nearest scope that sets it.
func (s *Server) hookCommands(name string, at target) []hookLine {
	if len(s.hookTables) == 0 {
		return nil
	}
	stores := []*options.Store{s.settings(at.session), s.model.SessionOptions}
	if at.pane != nil {
		stores = append(stores, at.pane.Options, at.window.Options)
	}
	for _, store := range append(stores, s.model.WindowOptions) {
		if lines, set := s.hookTables[store][name]; set {
			return lines
		}
	}
	return nil
}

// forgetHooks drops the hooks of a session or window that an event has ended.
func (s *Server) forgetHooks(event workspace.Event) {
	if event.Session != nil && !event.Session.Alive() {
		delete(s.hookTables, event.Session.Options)
	}
	if event.Window != nil && !event.Window.Alive() {
		delete(s.hookTables, event.Window.Options)
	}
}

// after runs the after- hook of a command, for the same client.
func (c *call) after(name string, at target) error {
	if c.hook != nil {
		return nil
	}
	if !at.pane.Alive() {
		at = c.currentTarget()
	}
	at = at.renewed()
	name = "after-" + name
	commands := c.hookCommands(name, at)
	if len(commands) == 0 {
		return nil
	}
	return c.runLines(commands, at, c.describeAsHook(name))
}

func (c *call) describeAsHook(name string) *hookInfo {
	_, arguments, _ := strings.Cut(c.parsed.String(), " ")
	variables := map[string]string{"hook": name, "hook_arguments": arguments}
	for i, word := range c.args {
		variables["hook_argument_"+strconv.Itoa(i)] = word
	}
	for _, flag := range []byte(c.cmd.flags) {
		if c.has(flag) {
			key := "hook_flag_" + string(flag)
			variables[key] = c.valueOr(flag, "1")
			for i, value := range c.parsed.All(flag) {
				variables[fmt.Sprint(key, "_", i)] = value
			}
		}
	}
	return &hookInfo{variables}
}

// fireHook runs a hook now, for the call's target, as set-hook -R does.
func (c *call) fireHook(name string, lines []hookLine) error {
	return c.runLines(lines, c.target, &hookInfo{map[string]string{"hook": name}})
}

func (sc *script) runLines(lines []hookLine, at target, info *hookInfo) error {
	current, hook, caller := sc.current, sc.hook, sc.inv.Caller
	defer func() { sc.current, sc.hook, sc.inv.Caller = current, hook, caller }()
	sc.current, sc.hook = at, info
	for _, line := range lines {
		if sc.inv.Caller = line.setter; sc.model.Pane(line.setter) == nil {
			sc.inv.Caller = relay.NoSurface
		}
		list, err := sc.parser().String(line.Value)
		sc.report(err)
		if err := sc.runList(list); err != nil {
			return err
		}
	}
	return nil
}

// publishChanges follows up on changes to the model: terminals are resized, viewers are told, and hooks fall due.
func (sc *script) publishChanges() {
	if !sc.hasTurn {
		return
	}
	for _, pane := range sc.model.TakeResized() {
		sc.surfaces[pane.ID].terminal.Resize(pane.Cols, pane.Rows)
	}
	sc.updateClients()
	for _, event := range sc.model.TakeEvents() {
		sc.queueHook(event)
		sc.forgetHooks(event)
	}
	if sc.model.HasChanges() || sc.focus != nil {
		sc.host.Changed()
	}
}

func (sc *script) queueHook(event workspace.Event) {
	if sc.noHooks || len(sc.hooks.due) >= maxQueuedHooks {
		return
	}
	at := target{session: event.Session, window: event.Window, pane: event.Pane}
	if event.Session.Alive() && event.Window.Alive() && event.Session.WinlinkOf(event.Window) == nil {
		at.window = nil
	}
	at = at.renewed()
	if latest := sc.model.Latest(); at.session == nil && latest != nil {
		at = atSession(latest)
	}
	if commands := sc.hookCommands(event.Hook, at); len(commands) > 0 {
		sc.hooks.due = append(sc.hooks.due, dueHook{commands, at, describeEvent(event)})
	}
}

func describeEvent(event workspace.Event) *hookInfo {
	variables := map[string]string{"hook": event.Hook, "hook_client": event.Client}
	if s := event.Session; s != nil {
		variables["hook_session"], variables["hook_session_name"] = fmt.Sprint("$", s.ID), s.Name
	}
	if w := event.Window; w != nil {
		variables["hook_window"], variables["hook_window_name"] = fmt.Sprint("@", w.ID), w.Name
	}
	if event.Pane != nil {
		variables["hook_pane"] = event.Pane.ID.String()
	}
	return &hookInfo{variables}
}

// runEventHooks starts on the hooks that are due, and passes them the script's turn so that they
// come before any other change. The channel, if there is one, closes when they end or first wait.
func (sc *script) runEventHooks() <-chan struct{} {
	if len(sc.hooks.due) == 0 || sc.hooks.running || sc.life.Err() != nil {
		return nil
	}
	ran := make(chan struct{})
	runner := sc.newScript(sc.life, shimapi.Invocation{})
	runner.noHooks, runner.paused = true, sync.OnceFunc(func() { close(ran) })
	runner.hasTurn, sc.hasTurn = sc.hasTurn, false
	sc.hooks.running = true
	sc.background.Go(func() {
		defer runner.paused()
		runner.runLocked(runner.drainHooks)
	})
	return ran
}

func (sc *script) drainHooks() {
	for len(sc.hooks.due) > 0 {
		next := sc.hooks.due[0]
		sc.hooks.due = sc.hooks.due[1:]
		sc.steps = 0
		sc.report(sc.runLines(next.commands, next.at, next.info))
	}
	sc.hooks = hookQueue{}
}
