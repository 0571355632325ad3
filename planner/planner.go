// Package planner turns an allowed request into a step for the host and, where a process
// starts, the one command that may run on the near side. It does no I/O.
package planner

import (
	"math"

	"tethermux/relay"
)

// Snapshot is what planning needs to know. None of it is far text.
type Snapshot struct {
	Workspace relay.WorkspaceID
	// NextSurface is the id that a new pane gets.
	NextSurface relay.SurfaceID
	// Run is the selected pane's current run.
	Run relay.Run
	// PTY says whether the link can carry terminals.
	PTY bool
	// Executable and Socket are the proxy's absolute paths. A daemon that decides
	// alone leaves both empty, and gets plans without a Bridge.
	Executable, Socket string
}

// Step is what the host does.
type Step uint8

const (
	// Apply carries out a request that starts and ends no pane's process.
	Apply Step = iota
	// Open makes a pane and starts its first run.
	Open
	// Replace starts a pane's next run.
	Replace
	// Close ends a pane.
	Close
)

// Plan cannot express a near command other than its Bridge, and holds no text but its Page's URL.
type Plan struct {
	Step Step
	// Surface is the new pane for Open, and else the selected one.
	Surface relay.SurfaceID
	// Run is the run to start for Open and Replace, and else the current one.
	Run relay.Run
	// Bridge is set for Open and Replace.
	Bridge *Bridge
	// Page is set for desk.open_url.
	Page *Page
}

// Make plans a request that authz has allowed.
func Make(s Snapshot, request relay.Request) (Plan, *relay.Error) {
	if request.Fault != nil {
		return refuse(request.Fault.Code, request.Fault.Message)
	}
	switch {
	case request.Params == nil || request.Params.Method() != request.Method:
		return refuse(relay.CodeInvalidParams, "the request has no parameters for its method")
	case request.Workspace != s.Workspace:
		return refuse(relay.CodeWorkspaceDenied, "workspace_id is not this workspace's")
	case request.Method.NeedsSurface() && request.Surface < 0:
		return refuse(relay.CodeSurfaceDenied, "the request selects no pane")
	}
	switch params := request.Params.(type) {
	case relay.Split, relay.Create:
		// The last id is not given out, so that the caller can always add one.
		if s.NextSurface < 0 || s.NextSurface == math.MaxInt32 {
			return refuse(relay.CodeLimitExceeded, "this workspace has used all its pane ids; start a new one")
		}
		return start(s, Plan{Step: Open, Surface: s.NextSurface, Run: 1})
	case relay.Respawn:
		if s.Run == math.MaxUint32 {
			return refuse(relay.CodeLimitExceeded, "this pane has used all its runs; open a new one")
		}
		return start(s, Plan{Step: Replace, Surface: request.Surface, Run: s.Run + 1})
	case relay.OpenURL:
		page, err := NewPage(params.URL)
		if err != nil {
			return refuse(relay.CodeInvalidParams, err.Error())
		}
		return Plan{Step: Apply, Surface: request.Surface, Run: s.Run, Page: page}, nil
	case relay.Close:
		return Plan{Step: Close, Surface: request.Surface, Run: s.Run}, nil
	}
	return Plan{Step: Apply, Surface: request.Surface, Run: s.Run}, nil
}

func start(s Snapshot, plan Plan) (Plan, *relay.Error) {
	if !s.PTY {
		return refuse(relay.CodeUnavailable, "this connection cannot carry terminals, so no pane can start")
	}
	if s.Executable == "" && s.Socket == "" {
		return plan, nil
	}
	bridge, err := NewBridge(s, plan.Surface, plan.Run)
	if err != nil {
		return refuse(relay.CodeUnavailable, err.Error())
	}
	plan.Bridge = bridge
	return plan, nil
}

func refuse(code relay.Code, message string) (Plan, *relay.Error) {
	return Plan{Surface: relay.NoSurface}, &relay.Error{Code: code, Message: message}
}
