package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"tethermux/internal/far/agents"
	"tethermux/internal/far/execs"
	"tethermux/internal/far/pane"
	"tethermux/internal/far/ports"
	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// watchPause gathers the changes of a busy workspace for those who watch it.
const watchPause = 20 * time.Millisecond

// commands serves the user's own commands, on the link or on a connection of their own.
type commands struct{ daemon *Daemon }

func (c commands) handlers() []link.Handler {
	d := c.daemon
	programs := &execs.Set{}
	return []link.Handler{
		wire.Describe.Handle(c.describe),
		wire.FindPane.Handle(c.find),
		wire.Send.Handle(c.send),
		wire.Wait.Handle(c.wait),
		wire.AnswerPrompt.Handle(c.answer),
		wire.Read.Handle(c.read),
		wire.OpenShell.Handle(c.openShell),
		wire.RunTmux.Handle(c.tmux),
		wire.Exec.Handle(func(s *link.Stream, r wire.ExecRequest) (wire.ExitCode, error) {
			dir, err := c.folderOf(r.Pane)
			if err != nil {
				return 0, err
			}
			return programs.Run(s, r, d.spawner, shimapi.Process{Dir: dir, Inherited: d.spawner.Env}, stderr{s}), nil
		}),
		wire.SteerExec.Handle(programs.Steer),
		wire.DialPort.Handle(func(s *link.Stream, to wire.Address) (link.Empty, error) {
			return link.Empty{}, ports.Dial(s, to, d.uplink.warn)
		}),
		wire.ListListeners.Handle(func(*link.Stream, link.Empty) ([]wire.Listener, error) {
			return ports.List(d.workspace, d.spawner.PaneOf)
		}),
	}
}

// user is the shimapi.User of one command.
type user struct {
	stream  *link.Stream
	receipt string
	// knowsText is set if the command has the text that it types, which then need not cross the link again.
	knowsText bool
}

// Receipt implements shimapi.User.
func (u user) Receipt() string { return u.receipt }

// Granted implements shimapi.User.
func (u user) Granted(entry uint64, pane relay.SurfaceID, request relay.Request, policy string) {
	if typed, ok := request.Params.(relay.SendText); ok && u.knowsText && !redact.IsLength(typed.Text) {
		request.Params = relay.SendText{}
	}
	link.Post(u.stream, wire.CallEvent{Change: &wire.Change{Entry: entry, Pane: pane, Policy: policy, Line: relay.Encode(request)}})
}

func (c commands) describe(s *link.Stream, _ link.Empty) (wire.Status, error) {
	c.daemon.panes.Agents.AwaitPrompts(s.Context())
	return c.daemon.status(), nil
}

// watch sends the status, and then what each change does to it, until the caller or the workspace ends.
func (c commands) watch(s *link.Stream, target wire.Target) (none link.Empty, err error) {
	var told wire.Status
	var known lookups
	for err = c.daemon.connections.checkTarget(target); err == nil; {
		changed := c.daemon.updates.watchers.Next()
		status, found := c.daemon.statusAfter(known)
		news := status.Since(told)
		news.Partial = known != nil // The watcher may know panes of the daemon before, which the first news replaces.
		told, known = status, found
		err = link.Send(s, news)
		select {
		case <-changed:
			time.Sleep(watchPause)
		case <-s.Context().Done():
			return none, nil
		}
	}
	return none, err
}

func (c commands) find(_ *link.Stream, word string) (relay.SurfaceID, error) {
	p, err := c.daemon.find(word)
	return p.ID, err
}

func (c commands) tmux(s *link.Stream, r wire.TmuxRequest) (wire.ExitCode, error) {
	c.daemon.calls.add(s)
	return wire.ExitCode(c.daemon.tmux.Run(s.Context(), shimapi.Invocation{
		Caller: relay.NoSurface, User: user{stream: s, receipt: r.Receipt}, Argv: r.Invocation.Argv,
		Stdin: newCaller(s), Stdout: s, Stderr: stderr{s},
	})), nil
}

// folderOf returns the folder of a pane's foreground process, or the last one of a pane that has ended.
func (c commands) folderOf(word string) (string, error) {
	p, err := c.daemon.find(word)
	if err != nil {
		return "", err
	}
	if t := c.daemon.panes.Get(p.ID); t != nil {
		p.Dir = t.Folder()
	}
	if p.Dir == "" {
		return "", fault.New("name another pane; `tethermux status` lists them", "%s has no folder, since no program has run in it", p.ID)
	}
	return p.Dir, nil
}

// explain gives the error of a command on a pane its name, and a next step.
func (c commands) explain(id relay.SurfaceID, err error) error {
	d := c.daemon
	read := fmt.Sprintf("`tethermux read %s %s`", d.name, id)
	if blocked, ok := errors.AsType[agents.BlockedError](err); ok {
		if message := d.redactor.Load().Text(blocked.Status.Message); message != "" {
			err = fmt.Errorf("%w (%s)", err, fault.Short(message))
		}
		var orForce string
		if prompt := blocked.Status.Prompt; !blocked.Status.Relayed && (prompt == nil || len(prompt.Choices) == 0 && prompt.Pane == id) {
			orForce = "; or --force types all the same"
		}
		return fault.New(fmt.Sprintf("`tethermux answer %s` shows what is asked, and takes your answer", d.name)+orForce, "%s: %w", id, err)
	}
	if !errors.Is(err, agents.ErrEnded) {
		return err
	}
	if p, _ := d.find(id.String()); p.Agent.Exited {
		err = fmt.Errorf("%w with status %d", err, p.Status)
	}
	return fault.New(read+" shows its last screen", "%s: %w", id, err)
}

func (c commands) send(s *link.Stream, r wire.SendRequest) (wire.Progress, error) {
	c.daemon.calls.add(s)
	p, err := c.daemon.find(r.Pane)
	if err != nil {
		return wire.Progress{}, err
	}
	from, err := c.typeText(s, p.ID, r)
	if err != nil || len(r.Until) == 0 {
		return wire.Progress{Pane: p.ID}, c.explain(p.ID, err)
	}
	return c.await(s, p, agents.Wait{Until: r.Until, From: from})
}

// typeText returns the first change of state that can come of the text.
func (c commands) typeText(s *link.Stream, id relay.SurfaceID, r wire.SendRequest) (from uint64, err error) {
	d := c.daemon
	defer d.typing.begin()()
	agent := d.panes.Agents.Get(id)
	if agent == nil {
		return 0, agents.ErrEnded
	}
	if err := agent.CanSend(r.Force); err != nil { // A refused text must not be on record as typed.
		return 0, err
	}
	origin := shimapi.Origin{Caller: relay.NoSurface, User: user{stream: s, receipt: r.Receipt, knowsText: true}}
	grant, err := shimHost{d}.Admit(origin, relay.NewRequest("", d.workspace, id, relay.SendText{Text: r.Typed()}))
	if err != nil {
		return 0, err
	}
	from, err = agent.Send(s.Context(), agents.Text{Text: r.Text, Enter: r.Enter, Force: r.Force, Caller: wire.CallerUser})
	grant.Done(err)
	return from, err
}

func (c commands) wait(s *link.Stream, r wire.WaitRequest) (wire.Progress, error) {
	c.daemon.calls.add(s)
	wait := agents.Wait{Until: r.Until, From: r.From}
	if r.Match != "" {
		var err error
		wait.Match, err = regexp.Compile(r.Match)
		if err != nil {
			return wire.Progress{}, err
		}
	}
	if r.Any {
		return c.awaitAny(s, wait)
	}
	p, err := c.daemon.find(r.Pane)
	if err != nil {
		return wire.Progress{}, err
	}
	return c.await(s, p, wait)
}

func (c commands) awaitAny(s *link.Stream, wait agents.Wait) (wire.Progress, error) {
	link.Post(s, wire.CallEvent{Progress: &wire.Progress{Pane: relay.Lead}})
	met, err := c.daemon.panes.Agents.WaitForAny(s.Context(), wait)
	p, _ := c.daemon.find(met.Pane.String()) // A pane that is no longer known has no name.
	if p.IsLead() && p.ID == met.Pane {
		p.Name = cmp.Or(p.Name, wire.LeadName)
	}
	return wire.Progress{Pane: met.Pane, State: met.Status.State, Name: p.Name}, err
}

// await first tells the command where to go on from, should it be cut off.
func (c commands) await(s *link.Stream, p wire.Pane, wait agents.Wait) (wire.Progress, error) {
	d := c.daemon
	link.Post(s, wire.CallEvent{Progress: &wire.Progress{Pane: p.ID, From: cmp.Or(wait.From, p.Agent.Change, 1)}})
	if agent := d.panes.Agents.Get(p.ID); agent != nil {
		met, err := agent.Wait(s.Context(), wait)
		return wire.Progress{Pane: p.ID, State: met.Status.State}, c.explain(p.ID, err)
	}
	// The pane may have met the wait just before it closed.
	closed, _ := d.find(p.ID.String())
	last, _ := d.lastScreens.get(p.ID, d.redactor.Load())
	if closed.Agent.Change >= wait.From && closed.Agent.Meets(wait.Until) || wait.Match != nil && wait.Match.MatchString(last.Text) {
		return wire.Progress{Pane: p.ID, State: closed.Agent.State}, nil
	}
	return wire.Progress{}, c.explain(p.ID, agents.ErrEnded)
}

func (c commands) read(s *link.Stream, r wire.ReadRequest) (none link.Empty, err error) {
	d := c.daemon
	d.calls.add(s)
	p, err := d.find(r.Pane)
	if err != nil {
		return none, err
	}
	var text []byte
	if r.Last {
		said, err := d.panes.Agents.LastMessage(s.Context(), p.ID)
		if err != nil || said == "" {
			return none, err
		}
		text = []byte(said + "\n")
	} else if t := d.panes.Get(p.ID); t != nil {
		text = t.Text(r.Lines, r.ANSI)
		if hidesHistory(t, r.Lines) {
			fmt.Fprintf(stderr{s}, "tethermux: %s runs a full-screen program, which leaves no history; --last prints Claude Code's last message\n", p.ID)
		}
	} else if last, kept := d.lastScreens.get(p.ID, d.redactor.Load()); kept {
		text = pane.LastLines([]byte(last.Text), r.Lines)
	} else {
		return none, fmt.Errorf("%s has ended, and its last screen is no longer kept", p.ID)
	}
	_, err = s.Write(text)
	return none, err
}

// hidesHistory reports whether a pane is asked for more lines than the full-screen program in it shows.
func hidesHistory(t *pane.Terminal, lines int) (hides bool) {
	t.Inspect(func(s *screen.Screen) {
		_, rows := s.Size()
		hides = s.Modes().AltScreen && lines > rows
	})
	return hides
}

// openShell opens a login shell in the folder of a pane and beside it, or in a window of its own if there is no room.
func (c commands) openShell(s *link.Stream, r wire.ShellRequest) (wire.OpenedPane, error) {
	d := c.daemon
	d.calls.add(s)
	if open, _ := d.admitter.Held(); d.panes.Get(r.Beside) == nil && len(open) > 0 {
		r.Beside = open[0]
	}
	var launch relay.Launch
	if t := d.panes.Get(r.Beside); t != nil {
		launch.Dir = t.Folder()
	}
	from := shimapi.Origin{Caller: relay.NoSurface, User: user{stream: s, receipt: r.Receipt}}
	split := relay.NewRequest("shell", d.workspace, r.Beside, relay.Split{Launch: launch, Direction: relay.Down, Focus: true})
	reply := d.tmux.Call(s.Context(), from, split)
	if !reply.OK {
		create := relay.NewRequest("shell-window", d.workspace, relay.NoSurface, relay.Create{Launch: launch, Focus: true})
		reply = d.tmux.Call(s.Context(), from, create)
	}
	if !reply.OK {
		return wire.OpenedPane{}, reply.Error
	}
	return wire.OpenedPane{Pane: *reply.Result.Surface, Last: d.admitter.Last()}, nil
}
