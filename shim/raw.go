package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// Call carries out one raw relay request. Even a faulty one goes to the gate, so that its denial is on record.
func (s *Server) Call(ctx context.Context, from shimapi.Origin, request relay.Request) relay.Reply {
	reply := relay.Reply{ID: request.ID}
	r := rawCall{server: s, script: s.newScript(ctx, shimapi.Invocation{Caller: from.Caller, User: from.User, Stderr: io.Discard}), from: from}
	err := r.script.run(func() error { return r.carryOutRequest(request) })
	if err == nil {
		reply.OK = true
		reply.Result = &r.result
	} else if !errors.As(err, &reply.Error) {
		reply.Error = &relay.Error{Code: relay.CodeFailed, Message: err.Error()}
	}
	return reply
}

// rawCall is a relay request being carried out. Its target is the selected pane, else the caller's.
type rawCall struct {
	server *Server
	script *script
	target
	from  shimapi.Origin
	grant shimapi.Grant
	// exec is the Exec of a respawn.
	exec   bool
	result relay.Result
}

func (r *rawCall) carryOutRequest(request relay.Request) (err error) {
	if request.Method.Kind() != relay.Read {
		selected := func() *terminal { return r.server.servers.owner(request.Surface).terminals[request.Surface] }
		if err := r.script.takeTurnFor(selected); err != nil {
			return err
		}
		if t := selected(); t != nil && (request.Method == relay.MethodSendText || request.Method == relay.MethodRespawn) {
			r.script.holdPane(t)
		}
	}
	failure := r.locate(request)
	if failure == nil && request.Fault == nil {
		failure = r.complete(&request)
	}
	r.grant, err = r.script.ask(r.from, request)
	if err != nil {
		return err
	}
	if failure == nil { // another call may have passed this one
		failure = r.locate(request)
	}
	if shell, ok := request.Params.(relay.RunShell); ok && failure == nil && len(shell.Command) > 0 {
		return r.runShell(shell)
	}
	return r.script.carryOut(r.grant, func() error {
		if failure != nil {
			return failure
		}
		return r.apply(request.Params)
	})
}

// complete fills in the defaults of a request that starts a process. The gate then gets that, and not the line as it came.
func (r *rawCall) complete(request *relay.Request) (err error) {
	switch p := request.Params.(type) {
	case relay.Split:
		err = r.completeLaunch(&p.Launch)
		request.Params = p
	case relay.Create:
		err = r.completeLaunch(&p.Launch)
		request.Params = p
	case relay.Respawn:
		r.exec, err = r.script.completeRespawn(&p.Launch, r.target)
		request.Params = p
	case relay.RunShell:
		if !filepath.IsAbs(p.Dir) {
			p.Dir = filepath.Join(r.script.workingDir(r.session), p.Dir)
		}
		request.Params = p
	default:
		return nil
	}
	r.from.Line = relay.Encode(*request)
	return err
}

// completeLaunch spares `tethermux shell` the default-command, which the host's programs set.
func (r *rawCall) completeLaunch(launch *relay.Launch) error {
	command := launch.Command
	err := r.script.completeLaunch(launch, r.target)
	if r.from.User != nil {
		launch.Command = command
	}
	return err
}

func (r *rawCall) locate(request relay.Request) error {
	r.server = r.server.servers.owner(r.from.Caller)
	if request.Surface != relay.NoSurface {
		r.server = r.server.servers.owner(request.Surface)
	}
	r.script.server = r.server
	for _, id := range request.Surfaces() {
		if r.server.model.Pane(id) == nil {
			return noPane(id)
		}
	}
	r.target = r.script.currentTarget()
	if r.session == nil {
		return errGone
	}
	if request.Surface != relay.NoSurface {
		r.target = atPane(r.server.model.Pane(request.Surface))
	}
	if create, ok := request.Params.(relay.Create); ok && create.SessionName != "" {
		r.target = target{session: r.server.model.SessionNamed(sessionName(create.SessionName))}
	}
	return nil
}

func (r *rawCall) apply(params relay.Params) error {
	switch p := params.(type) {
	case relay.Split:
		return r.split(p)
	case relay.Create:
		return r.create(p)
	case relay.Respawn:
		if r.server.terminals.running(r.pane) && !p.Kill {
			return stillActive(r.target)
		}
		r.started()
		return r.script.respawnPane(r.grant, p.Launch, r.exec, r.target)
	case relay.RunShell:
		return errors.New("the command is empty")
	case relay.Close:
		r.server.closePane(r.pane)
	case relay.SendText:
		return r.server.terminals.deliver(r.pane, p.Text)
	case relay.Focus:
		r.bringForward(r.target)
	case relay.Resize:
		sizes, err := paneExtents(r.window, p)
		if err != nil {
			return err
		}
		sizes.apply(r.pane)
	case relay.Rename:
		return r.rename(p)
	case relay.Move:
		return r.move(p)
	case relay.Equalize:
		if p.Layout != "" {
			return applyLayout(r.window, p.Layout)
		}
		spread(r.pane)
	case relay.Detach:
		for _, attached := range slices.Clone(r.server.clients.list) {
			r.server.detachClient(attached)
		}
	case relay.List:
		for _, server := range r.server.servers.all() {
			for _, pane := range server.model.Panes() {
				t := server.terminals.of(pane)
				r.result.Panes = append(r.result.Panes, relay.PaneInfo{Surface: pane.ID, Title: inspect(t, (*screen.Screen).Title), Dead: t.dead()})
			}
		}
		slices.SortFunc(r.result.Panes, func(a, b relay.PaneInfo) int { return cmp.Compare(a.Surface, b.Surface) })
	case relay.ReadText:
		r.server.terminals.of(r.pane).Inspect(func(s *screen.Screen) { r.result.Text = string(s.Capture(screen.CaptureOptions{End: math.MaxInt})) })
	default:
		return errors.New("the request has no parameters that this version knows")
	}
	return nil
}

func (r *rawCall) started() {
	r.result.Surface = &r.grant.Surface
	r.result.SessionID = relay.SessionID(r.server.config.Workspace, r.grant.Surface, r.grant.Run)
}

func (r *rawCall) bringForward(at target) {
	r.script.selectTarget(at, false)
	r.server.focus = at.pane
}

func (r *rawCall) split(p relay.Split) error {
	split := workspace.Split{Direction: cmp.Or(p.Direction, relay.Down), Size: workspace.Half}
	if p.Size != "" {
		if _, err := sizeSplit(&split, string(p.Size), extents{r.pane.Cols, r.pane.Rows}); err != nil {
			return err
		}
	}
	pane, err := r.script.splitPane(r.grant, p.Launch, r.target, split)
	if err == nil && p.Focus {
		r.bringForward(r.with(pane))
	}
	r.started()
	return err
}

// create adds a window to the named session, which it makes if need be, or to the caller's.
func (r *rawCall) create(p relay.Create) error {
	p.SessionName = sessionName(p.SessionName)
	cols, rows := r.server.windowSize(r.session)
	if r.session == nil {
		session, err := r.script.openSession(r.grant, p, cols, rows)
		if err != nil {
			return err
		}
		r.server.model.Notify(workspace.Event{Hook: "session-created", Session: session})
		r.winlink = session.Current
	} else {
		window, err := r.script.openWindow(r.grant, p, r.session, cols, rows, target{session: r.session}.check)
		if err != nil {
			return err
		}
		r.winlink = r.session.LinkWindow(window, workspace.AnyIndex)
	}
	if p.Focus {
		r.bringForward(atWinlink(r.winlink))
	}
	r.started()
	return nil
}

func (r *rawCall) rename(p relay.Rename) error {
	if p.Of == relay.OfSession || p.Of == relay.OfWindow {
		if err := r.script.mayRename(p.Of, r.target); err != nil {
			return err
		}
	}
	switch {
	case p.Of == relay.OfSession:
		return renameSession(r.session, p.Title)
	case p.Of == relay.OfWindow:
		renameWindow(r.window, p.Title)
	case !printable(p.Title):
		return errors.New("a title must hold no control characters")
	default:
		r.server.setTitle(r.pane, p.Title)
	}
	return nil
}

// move puts the pane below the destination, or with none in a window of its own.
func (r *rawCall) move(p relay.Move) error {
	switch {
	case p.Destination == nil:
		if len(r.window.Panes) > 1 {
			r.server.breakOut(r.pane, "", r.session, workspace.AnyIndex)
		}
	case *p.Destination == r.pane.ID:
		return errSamePane
	default:
		workspace.Split{Direction: relay.Down, Size: workspace.Half}.Join(r.pane, r.server.model.Pane(*p.Destination))
	}
	return nil
}

func (r *rawCall) runShell(p relay.RunShell) error {
	var output cappedOutput
	job := r.script.newJob(r.from, r.session, p.Command...)
	job.Dir = p.Dir
	job.Stdout = &output
	exit, err := r.script.runJob(r.grant, job)
	if err == nil && exit.Status() != 0 {
		return fmt.Errorf("the command ended with status %d", exit.Status())
	}
	r.result.Text = output.String()
	return err
}
