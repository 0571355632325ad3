package shim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"tethermux/internal/far/shimapi"
	"tethermux/internal/shared/screen"
	"tethermux/relay"
	"tethermux/shim/internal/workspace"
)

// Call carries out one raw relay request. Even a faulty one goes to the gate, so that its denial is on record.
func (s *Server) Call(ctx context.Context, from shimapi.Origin, request relay.Request) relay.Reply {
	reply := relay.Reply{ID: request.ID}
	r := rawCall{script: s.newScript(ctx, shimapi.Invocation{Caller: from.Caller}), from: from}
	var err error
	r.runLocked(func() { err = r.run(request) })
	if err == nil {
		reply.OK, reply.Result = true, &r.result
	} else if !errors.As(err, &reply.Error) {
		reply.Error = &relay.Error{Code: relay.CodeFailed, Message: err.Error()}
	}
	return reply
}

// rawCall is a relay request being carried out. Its target is the selected pane, else the caller's.
type rawCall struct {
	*script
	target
	from   shimapi.Origin
	grant  shimapi.Grant
	result relay.Result
}

func (r *rawCall) run(request relay.Request) (err error) {
	if request.Method.Kind() != relay.Read {
		if err := r.takeTurn(); err != nil {
			return err
		}
	}
	if r.grant, err = r.ask(r.from, request); err != nil {
		return err
	}
	if err = r.locate(request); err == nil {
		if shell, ok := request.Params.(relay.RunShell); ok {
			return r.runShell(shell)
		}
		err = r.apply(request.Params)
	}
	r.publishChanges()
	r.grant.Done(err)
	return err
}

func (r *rawCall) locate(request relay.Request) error {
	for _, id := range request.Surfaces() {
		if r.model.Pane(id) == nil {
			return noPane(id)
		}
	}
	if r.target = r.currentTarget(); r.session == nil {
		return errGone
	}
	if request.Surface != relay.NoSurface {
		r.target = atPane(r.model.Pane(request.Surface))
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
		if r.running(r.pane) && !p.Kill {
			return stillActive(r.target)
		}
		r.started()
		return r.respawnPane(r.grant, p.Launch, r.target)
	case relay.Close:
		r.closePane(r.pane)
	case relay.SendText:
		return r.deliver(r.pane, p.Text)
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
		for _, attached := range slices.Clone(r.clients) {
			r.detachClient(attached)
		}
	case relay.List:
		for _, pane := range r.model.Panes() {
			title := inspect(r.Server, pane, (*screen.Screen).Title)
			r.result.Panes = append(r.result.Panes, relay.PaneInfo{Surface: pane.ID, Title: title, Dead: r.paneDead(pane)})
		}
	case relay.ReadText:
		r.terminal(r.pane).Inspect(func(s *screen.Screen) { r.result.Text = string(s.Capture(screen.CaptureOptions{End: math.MaxInt})) })
	default:
		return errors.New("the request has no parameters that this version knows")
	}
	return nil
}

func (r *rawCall) started() {
	r.result.Surface = &r.grant.Surface
	r.result.SessionID = relay.SessionID(r.config.Workspace, r.grant.Surface, r.grant.Run)
}

func (r *rawCall) bringForward(at target) {
	if at.pane != at.window.Active {
		unzoomed(at.window, false, at.pane.Select)
	}
	r.selectWindow(at.winlink)
	r.focus = at.pane
}

func (r *rawCall) split(p relay.Split) error {
	split := workspace.Split{Direction: cmp.Or(p.Direction, relay.Down), Size: workspace.Half}
	if p.Size != "" {
		if _, err := sizeSplit(&split, string(p.Size), extents{r.pane.Cols, r.pane.Rows}); err != nil {
			return err
		}
	}
	pane, err := r.splitPane(r.grant, p.Launch, r.target, split)
	if err == nil && p.Focus {
		r.bringForward(r.with(pane))
	}
	r.started()
	return err
}

// create adds a window to the named session, which it makes if need be, or to the caller's.
func (r *rawCall) create(p relay.Create) error {
	session := r.session
	if p.SessionName = sessionName(p.SessionName); p.SessionName != "" {
		session = r.model.SessionNamed(p.SessionName)
	}
	cols, rows := r.windowSize(session)
	window, err := r.openWindow(r.grant, p, session, cols, rows)
	if err != nil {
		return err
	}
	if session == nil {
		session = r.newSession(p.SessionName, window.Active.Dir, p.Env)
		defer r.model.Notify(workspace.Event{Hook: "session-created", Session: session})
	}
	if winlink := session.LinkWindow(window, workspace.AnyIndex); p.Focus {
		r.bringForward(atWinlink(winlink))
	}
	r.started()
	return nil
}

func (r *rawCall) rename(p relay.Rename) error {
	switch {
	case p.Of == relay.OfSession:
		return renameSession(r.session, p.Title)
	case p.Of == relay.OfWindow:
		renameWindow(r.window, p.Title)
	case !printable(p.Title):
		return errors.New("a title must hold no control characters")
	default:
		r.setTitle(r.pane, p.Title)
	}
	return nil
}

// move puts the pane below the destination, or with none in a window of its own.
func (r *rawCall) move(p relay.Move) error {
	switch {
	case p.Destination == nil:
		if len(r.window.Panes) > 1 {
			r.session.LinkWindow(r.newWindow(r.pane, "", r.window.Cols, r.window.Rows), workspace.AnyIndex)
		}
	case *p.Destination == r.pane.ID:
		return errSamePane
	default:
		workspace.Split{Direction: relay.Down, Size: workspace.Half}.Join(r.pane, r.model.Pane(*p.Destination))
	}
	return nil
}

func (r *rawCall) runShell(p relay.RunShell) error {
	if len(p.Command) == 0 {
		err := errors.New("the command is empty")
		r.grant.Done(err)
		return err
	}
	var output cappedOutput
	exit, err := r.runJob(r.grant, shimapi.Job{Process: r.process(relay.Launch{Command: p.Command}, r.session), From: r.from, Stdout: &output})
	if err == nil && exit.Status() != 0 {
		return fmt.Errorf("the command ended with status %d", exit.Status())
	}
	r.result.Text = output.String()
	return err
}
