package relay

// Method names an operation.
type Method string

// The methods.
const (
	MethodSplit    Method = "surface.split"
	MethodCreate   Method = "surface.create"
	MethodRespawn  Method = "surface.respawn"
	MethodClose    Method = "surface.close"
	MethodSendText Method = "surface.send_text"
	MethodFocus    Method = "pane.focus"
	MethodResize   Method = "pane.resize"
	MethodRename   Method = "pane.rename"
	MethodMove     Method = "pane.move"
	MethodEqualize Method = "workspace.equalize_splits"
	MethodRunShell Method = "workspace.run_shell"
	MethodDetach   Method = "workspace.detach"
	MethodList     Method = "pane.list"
	MethodReadText Method = "surface.read_text"
	MethodOpenURL  Method = "desk.open_url"
)

// Kind says who decides a method, and when.
type Kind uint8

const (
	// Gated methods wait for the proxy's verdict. So does a method that is not in the table.
	Gated Kind = iota
	// Notice methods are decided by the daemon, and checked again by the proxy afterwards.
	Notice
	// Read methods change nothing, and are relayed only if the user audits reads.
	Read
)

type methodSpec struct {
	method       Method
	kind         Kind
	needsSurface bool
	// params is the zero value of the method's parameters; its fields are the schema.
	params Params
}

var methods = [...]methodSpec{
	{MethodSplit, Gated, true, Split{}},
	{MethodCreate, Gated, false, Create{}},
	{MethodRespawn, Gated, true, Respawn{}},
	{MethodClose, Gated, true, Close{}},
	{MethodSendText, Gated, true, SendText{}},
	{MethodFocus, Notice, true, Focus{}},
	{MethodResize, Notice, true, Resize{}},
	{MethodRename, Notice, true, Rename{}},
	{MethodMove, Notice, true, Move{}},
	{MethodEqualize, Notice, false, Equalize{}},
	{MethodRunShell, Notice, false, RunShell{}},
	{MethodDetach, Notice, false, Detach{}},
	{MethodList, Read, false, List{}},
	{MethodReadText, Read, true, ReadText{}},
	{MethodOpenURL, Gated, false, OpenURL{}},
}

func (m Method) spec() methodSpec {
	for _, spec := range methods {
		if spec.method == m {
			return spec
		}
	}
	return methodSpec{}
}

// Known reports whether m is in the method table.
func (m Method) Known() bool { return m.spec().params != nil }

// Kind returns who decides m.
func (m Method) Kind() Kind { return m.spec().kind }

// NeedsSurface reports whether m requires the surface_id selector.
func (m Method) NeedsSurface() bool { return m.spec().needsSurface }

// MethodUpload is a file that the user sends to the host. No request can have it.
const MethodUpload Method = "desk.upload"

// MethodForward is a port forward that the user starts.
const MethodForward Method = "desk.forward"

// NearMethods lists what only the user can start. The audit log and deny_methods use these names,
// but no request can: they are not Known.
func NearMethods() []Method { return []Method{MethodForward, MethodUpload} }
