package shim

import (
	"fmt"
	"slices"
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

// hookVariables are the hook_ variables of a running hook.
type hookVariables map[string]string

// dueHook is an event hook that is waiting to run.
type dueHook struct {
	commands  []options.Item
	at        target
	variables hookVariables
}

// hookQueue holds the event hooks that are due. One script at a time runs them, outside any client.
type hookQueue struct {
	due     []dueHook
	running bool
}

func (q *hookQueue) push(hook dueHook) {
	if len(q.due) < maxQueuedHooks {
		q.due = append(q.due, hook)
	}
}

// claim reports whether there are hooks that nobody is running. The caller must then drain them.
func (q *hookQueue) claim() bool {
	if len(q.due) == 0 || q.running {
		return false
	}
	q.running = true
	return true
}

// drain calls run for each hook, also those that are pushed meanwhile.
func (q *hookQueue) drain(run func(dueHook)) {
	for len(q.due) > 0 {
		next := q.due[0]
		q.due = q.due[1:]
		run(next)
	}
	*q = hookQueue{}
}

// hookCommands returns the commands of a hook, from the nearest scope that sets it.
func (s *Server) hookCommands(name string, at target) []options.Item {
	stores := []*options.Store{s.settings(at.session), s.model.SessionOptions}
	if at.pane != nil {
		stores = append(stores, at.pane.Options, at.window.Options)
	}
	for _, store := range append(stores, s.model.WindowOptions) {
		if lines, set := store.OwnItems(name); set {
			return slices.Clone(lines) // a hook may set hooks
		}
	}
	return nil
}

// after runs the after- hook of a command, for the same client.
func (c *call) after(name string, at target) error {
	if c.script.hook != nil {
		return nil
	}
	if !at.pane.Alive() {
		at = c.script.currentTarget()
	}
	at = at.renewed()
	name = "after-" + name
	commands := c.server.hookCommands(name, at)
	if len(commands) == 0 {
		return nil
	}
	return c.script.runLines(commands, at, c.describeAsHook(name))
}

func (c *call) describeAsHook(name string) hookVariables {
	_, arguments, _ := strings.Cut(c.parsed.String(), " ")
	variables := hookVariables{"hook": name, "hook_arguments": arguments}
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
	return variables
}

// fireHook runs a hook now, for the call's target, as set-hook -R does.
func (c *call) fireHook(name string, lines []options.Item) error {
	return c.script.runLines(lines, c.target, hookVariables{"hook": name})
}

// runLines asks the gate for each line as the pane that set it, or a pane could have another do what it may not do itself.
func (sc *script) runLines(lines []options.Item, at target, info hookVariables) error {
	current, hook, client := sc.current, sc.hook, sc.inv
	defer func() {
		sc.current = current
		sc.hook = hook
		sc.inv = client
	}()
	sc.current = at
	sc.hook = info
	for _, line := range lines {
		sc.inv = client
		if !sc.trusts(line.SetBy) {
			sc.report(sc.runApart(line, at, info))
			continue
		}
		sc.inv.Caller = sc.server.hookCaller(line)
		sc.inv.User = nil
		list, err := sc.parser().String(line.Value)
		sc.report(err)
		if err := sc.runList(list); err != nil {
			return err
		}
	}
	return nil
}

// hookCaller is the pane that set a line, or NoSurface if that has closed.
func (s *Server) hookCaller(line options.Item) relay.SurfaceID {
	if s.servers.pane(line.SetBy) == nil {
		return relay.NoSurface
	}
	return line.SetBy
}

// runApart runs a line that the caller does not trust, without its environment, input and output.
func (sc *script) runApart(line options.Item, at target, info hookVariables) error {
	line.SetBy = sc.server.hookCaller(line)
	apart := sc.server.newScript(sc.ctx, shimapi.Invocation{Caller: line.SetBy})
	apart.depth = sc.depth
	apart.noHooks = sc.noHooks
	apart.paused = sc.paused
	apart.hasTurn, apart.keepsTurn, apart.hold = sc.hasTurn, sc.keepsTurn, sc.hold
	apart.steps = sc.steps
	defer func() {
		sc.hasTurn, sc.keepsTurn, sc.hold = apart.hasTurn, apart.keepsTurn, apart.hold
		sc.steps = apart.steps
	}()
	return apart.runLines([]options.Item{line}, at, info)
}

func (sc *script) queueHook(event workspace.Event) {
	if sc.noHooks {
		return
	}
	at := target{session: event.Session, window: event.Window, pane: event.Pane}
	if event.Session.Alive() && event.Window.Alive() && event.Session.WinlinkOf(event.Window) == nil {
		at.window = nil
	}
	at = at.renewed()
	if latest := sc.server.model.Latest(); at.session == nil && latest != nil {
		at = atSession(latest)
	}
	if commands := sc.server.hookCommands(event.Hook, at); len(commands) > 0 {
		sc.server.hooks.push(dueHook{commands, at, describeEvent(event)})
	}
}

func describeEvent(event workspace.Event) hookVariables {
	variables := hookVariables{"hook": event.Hook, "hook_client": event.Client}
	if s := event.Session; s != nil {
		variables["hook_session"], variables["hook_session_name"] = fmt.Sprint("$", s.ID), s.Name
	}
	if w := event.Window; w != nil {
		variables["hook_window"], variables["hook_window_name"] = fmt.Sprint("@", w.ID), w.Name
	}
	if event.Pane != nil {
		variables["hook_pane"] = event.Pane.Number.String()
	}
	return variables
}

// runEventHooks starts on the hooks that are due, and passes them the script's turn so that they
// come before any other change. The channel, if there is one, closes when they end or first wait.
func (sc *script) runEventHooks() <-chan struct{} {
	if sc.server.ctx.Err() != nil {
		return nil
	}
	claimed := sc.server.hooks.claim()
	if !claimed {
		return nil
	}
	ran := make(chan struct{})
	runner := sc.server.newScript(sc.server.ctx, shimapi.Invocation{})
	runner.noHooks = true
	runner.paused = sync.OnceFunc(func() { close(ran) })
	runner.hasTurn = sc.hasTurn
	sc.hasTurn = false
	sc.server.background.Go(func() {
		defer runner.paused()
		_ = runner.run(runner.drainHooks) // each hook's error goes to show-messages
	})
	return ran
}

func (sc *script) drainHooks() error {
	sc.server.hooks.drain(func(next dueHook) {
		sc.steps = 0
		sc.report(sc.recovering(func() error { return sc.runLines(next.commands, next.at, next.variables) }))
	})
	return nil
}
