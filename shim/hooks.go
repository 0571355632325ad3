package shim

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"tethermux/internal/options"
	"tethermux/internal/shimapi"
	"tethermux/internal/workspace"
	"tethermux/relay"
)

// maxQueuedHooks bounds the events that wait behind a hook that is blocked.
const maxQueuedHooks = 10_000

// hookInfo holds the hook_ variables of a running hook.
type hookInfo struct{ variables map[string]string }

// firing is an event hook that is due.
type firing struct {
	commands []options.Item
	at       target
	info     *hookInfo
	caller   relay.SurfaceID
}

// hookQueue runs event hooks one after another, outside any client.
type hookQueue struct {
	due     []firing
	running bool
}

// hookCommands returns the commands of a hook, from the nearest scope that sets it.
func (s *Server) hookCommands(name string, at target) []options.Item {
	def := options.Lookup(name)
	store := s.model.SessionOptions
	switch {
	case def == nil || def.Type != options.Hook:
		return nil
	case def.Scope&options.Session != 0:
		if at.session != nil {
			store = at.session.Options
		}
	case at.pane != nil:
		store = at.pane.Options
	default:
		store = s.model.WindowOptions
	}
	return store.Items(name)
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
	return c.runHook(commands, at, c.describeAsHook(name))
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
func (c *call) fireHook(name string) error {
	return c.runHook(c.hookCommands(name, c.target), c.target, &hookInfo{map[string]string{"hook": name}})
}

func (sc *script) runHook(commands []options.Item, at target, info *hookInfo) error {
	current, hook := sc.current, sc.hook
	defer func() { sc.current, sc.hook = current, hook }()
	sc.current, sc.hook = at, info
	// A hook may change the array that it came from.
	for _, item := range append([]options.Item(nil), commands...) {
		list, err := sc.parser().String(item.Value)
		sc.report(err)
		if err := sc.runList(list); err != nil {
			return err
		}
	}
	return nil
}

// settle follows up on changes to the model: terminals are resized, viewers are told, and hooks fall due.
func (sc *script) settle() {
	if !sc.hasTurn {
		return
	}
	for _, pane := range sc.model.TakeResized() {
		sc.surfaces[pane.ID].terminal.Resize(pane.Cols, pane.Rows)
	}
	sc.rehomeClients()
	for _, event := range sc.model.TakeEvents() {
		sc.queueHook(event)
	}
	if sc.model.HasChanges() || sc.focus != nil {
		sc.host.Changed()
	}
}

func (sc *script) queueHook(event workspace.Event) {
	if sc.deaf || len(sc.hooks.due) >= maxQueuedHooks {
		return
	}
	at := target{session: event.Session, window: event.Window, pane: event.Pane}
	if event.Session.Alive() && event.Window.Alive() && event.Session.LinkTo(event.Window) == nil {
		at.window = nil
	}
	at = at.renewed()
	if latest := sc.model.Latest(); at.session == nil && latest != nil {
		at = atSession(latest)
	}
	if commands := sc.hookCommands(event.Hook, at); len(commands) > 0 {
		sc.hooks.due = append(sc.hooks.due, firing{commands, at, describeEvent(event), sc.inv.Caller})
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
	runner.deaf, runner.paused = true, sync.OnceFunc(func() { close(ran) })
	runner.hasTurn, sc.hasTurn = sc.hasTurn, false
	sc.hooks.running = true
	sc.background.Go(func() {
		defer runner.paused()
		runner.perform(runner.drainHooks)
	})
	return ran
}

func (sc *script) drainHooks() {
	for len(sc.hooks.due) > 0 {
		next := sc.hooks.due[0]
		sc.hooks.due = sc.hooks.due[1:]
		sc.inv.Caller, sc.steps = next.caller, 0
		sc.report(sc.runHook(next.commands, next.at, next.info))
	}
	sc.hooks = hookQueue{}
}
