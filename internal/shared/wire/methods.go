// Package wire has the methods that tethermux's processes call on each other, with their types and
// durations. It does no I/O. Package link carries the calls.
//
// The protocol may change freely, but a daemon also saves Rules, Entry, Pane, Purpose and Release as JSON for the
// daemon of a later release. Their fields, and those of the types in them, may come and go but not be renamed.
package wire

import (
	"tethermux/internal/shared/alert"
	"tethermux/internal/shared/link"
	"tethermux/relay"
)

const (
	// Version is the protocol's. A daemon tells its own in Welcome.
	Version = 2
	// ReadyLine is the line with which `tethermux-host link` ends whatever profiles printed.
	ReadyLine = "tethermux-link-ready\n"
	// DaemonSocket starts the name of every daemon's socket.
	DaemonSocket = "d-"

	// MaxClipboard is the most text in a Copy, and more than terminals accept.
	MaxClipboard = 1 << 20
	// maxValue is far above the largest status or update of a real workspace.
	maxValue = 4 << 20
	// maxEntry fits a request at its limit, and the entry that describes it.
	maxEntry = relay.MaxRequest + maxValue
)

// The reasons for which the host refuses or ends a call.
const (
	// Gone means that it is known that no such daemon runs.
	Gone link.Reason = "gone"
	// Uncollected means that no such daemon runs, and that Collect must first fetch what the last one left.
	Uncollected link.Reason = "uncollected"
	// Running means that an exclusive launch found the workspace running.
	Running link.Reason = "running"
	// Elsewhere means that a newer proxy has attached.
	Elsewhere link.Reason = "elsewhere"
	// Unreachable means that the daemon may well run, but is stuck or on another node. Another try may reach it.
	Unreachable link.Reason = "unreachable"
	// Replaced means that the daemon which was asked for is gone, and another has its name.
	Replaced link.Reason = "replaced"
	// Ending means that the daemon takes no more connections, and is about to be gone.
	Ending link.Reason = "ending"
	// Older means that an older release started the workspace, so that it can only be listed and killed.
	Older link.Reason = "older"
	// Misnamed refuses a Launch that has Names. The error's text is the one to use, or empty to ask again.
	Misnamed link.Reason = "misnamed"
	// NoLink is a proxy's answer while it cannot reach its host.
	NoLink link.Reason = "the connection to the host is down"
)

// The link process serves these. It hands the connection to the daemon for Attach and Join.
var (
	// Attach lasts as long as the workspace is shown. The daemon's events are a Welcome and then each Update; near's are screen.Traits.
	Attach = link.Method[Hello, Exit]{Name: "attach", Limit: maxValue}
	// Join makes the connection one for the user's commands. Those may follow at once. A proxy serves it too.
	Join = link.Method[Target, link.Empty]{Name: "join"}
	// Collect has the host call Journal for each journal of a name that no proxy has on record.
	Collect = link.Method[Collection, Leftovers]{Name: "collect", Limit: maxValue}
	List    = link.Method[link.Empty, []Status]{Name: "list", Limit: maxValue}
	Probe   = link.Method[ProbeRequest, []Check]{Name: "probe", Limit: maxValue}
	// TryAlert gives the rules' HostCommand a test alert, and replies when that has ended.
	TryAlert = link.Method[alert.Rules, link.Empty]{Name: "try-alert"}
)

// A daemon and a proxy serve these, and the link process passes the last two on by name.
var (
	Describe = link.Method[link.Empty, Status]{Name: "describe", Class: link.Command, Limit: maxValue}
	// Watch has News as an event now, and after each change.
	Watch = link.Method[Target, link.Empty]{Name: "watch", Class: link.Command, Limit: maxValue}
	// KillPanes does not reply if it has emptied the workspace: the daemon's end is its answer.
	KillPanes = link.Method[KillRequest, KillResult]{Name: "kill", Limit: maxValue}
)

// A daemon serves these to its proxy.
var (
	// ViewPane shows a pane until it closes. Near sends keys as bytes and a Size as an event;
	// the daemon sends what AppendOutput makes as bytes, and ViewEvents.
	ViewPane = link.Method[Open, link.Empty]{Name: "view"}
	// Pipe carries one standard stream of a lead that runs on pipes.
	Pipe = link.Method[PipeRequest, link.Empty]{Name: "pipe", Class: link.Visible}
	// StopLead ends a lead that runs on pipes.
	StopLead = link.Method[link.Empty, link.Empty]{Name: "stop-lead"}
	// SetRules replies with the last entry that may have been made under the rules before.
	SetRules = link.Method[Rules, Position]{Name: "set-rules", Limit: maxValue}
	// DialPort joins the stream to a TCP connection.
	DialPort      = link.Method[Address, link.Empty]{Name: "dial", Class: link.Bulk}
	ListListeners = link.Method[link.Empty, []Listener]{Name: "listeners", Class: link.Command, Limit: maxValue}
	// WatchPort replies once nothing on the host listens on a port.
	WatchPort = link.Method[PortWatch, link.Empty]{Name: "watch-port", Class: link.Command}
	// UploadFile takes the file's bytes, and then has its path as an event. The host keeps it only if near then ends its bytes.
	UploadFile = link.Method[Upload, link.Empty]{Name: "upload", Class: link.Bulk}
)

// A proxy serves these to its daemon. They are all that a host can reach.
var (
	// Journal has each Entry as an event, and Answers the other way. For a daemon that has ended,
	// the reply says that all of them are on record.
	Journal = link.Method[JournalRequest, link.Empty]{Name: "journal", Limit: maxEntry}
	// OpenURL waits for the user. It is in no journal, so it holds up no other call and cannot be replayed. Its Number is the last entry so far.
	OpenURL = link.Method[Entry, DeskReply]{Name: "open-url", Limit: maxValue}
	// AskVisibility asks which panes the user can see.
	AskVisibility = link.Method[link.Empty, Visibility]{Name: "visibility", Limit: maxValue}
	// GiveAlert, Warn and Copy reply once the user has been given what they bring.
	GiveAlert = link.Method[Alert, link.Empty]{Name: "alert"}
	Warn      = link.Method[string, link.Empty]{Name: "warn"}
	Copy      = link.Method[Clipboard, link.Empty]{Name: "copy", Class: link.Bulk, Limit: 2 * MaxClipboard}
)

// A daemon serves these on its socket, beside the methods of package connect.
var (
	// Invoke is one run of the fake tmux, CallRelay one of `tethermux-host call` and Browse one of $BROWSER. Each has CallEvents.
	Invoke    = link.Method[Invocation, ExitCode]{Name: "invoke", Limit: maxEntry}
	CallRelay = link.Method[Invocation, ExitCode]{Name: "call", Limit: maxEntry}
	Browse    = link.Method[Invocation, ExitCode]{Name: "browse", Limit: maxEntry}
)

// A proxy serves these on its socket.
var (
	// ShowOnBridge comes with a bridge's terminal. The bridge sends an empty event for each resize, and ends its bytes to leave.
	ShowOnBridge = link.Method[CheckIn, ExitCode]{Name: "bridge"}
	// GoTo shows a pane and gives it the focus.
	GoTo = link.Method[relay.SurfaceID, link.Empty]{Name: "go-to"}
	// Evict has the proxy close its log and its socket, and exit.
	Evict         = link.Method[link.Empty, link.Empty]{Name: "evict"}
	ChangeForward = link.Method[ForwardOrder, Ports]{Name: "forward", Limit: maxValue}
)
