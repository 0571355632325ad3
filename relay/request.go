package relay

// MaxRequest is the most bytes that one request may have, and that all
// queued and partly read requests may have together.
const MaxRequest = 16 << 20

// Request is one call, as far as it could be decoded. A faulty request is
// still a value, because the gate names the first of its checks that fails.
type Request struct {
	ID     string
	Method Method
	// Workspace is empty unless the literal key workspace_id held a string.
	Workspace WorkspaceID
	// Surface is NoSurface unless the literal key surface_id held a pane id.
	Surface SurfaceID
	// Params is nil if the method is unknown or Fault is set.
	Params Params
	// Fault has CodeInvalidRequest or CodeInvalidParams.
	Fault *Error
}

// NewRequest returns a request for params. Give NoSurface if the method needs no pane.
func NewRequest(id string, workspace WorkspaceID, surface SurfaceID, params Params) Request {
	return Request{ID: id, Method: params.Method(), Workspace: workspace, Surface: surface, Params: params}
}

// Reply answers a request.
type Reply struct {
	ID     string  `json:"id"`
	OK     bool    `json:"ok"`
	Result *Result `json:"result,omitempty"`
	Error  *Error  `json:"error,omitempty"`
}

// Result holds what a method returns; each fills the fields that apply to it.
type Result struct {
	Surface   *SurfaceID `json:"surface_id,omitempty"`
	SessionID string     `json:"session_id,omitempty"`
	Panes     []PaneInfo `json:"panes,omitempty"`
	Text      string     `json:"text,omitempty"`
}

// PaneInfo is one row of pane.list.
type PaneInfo struct {
	Surface SurfaceID `json:"surface_id"`
	Title   string    `json:"title"`
	Dead    bool      `json:"dead"`
}
