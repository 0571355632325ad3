package wire

// Kind says what a frame holds. The numbers are part of the protocol.
type Kind uint8

// Frames that open and end a link.
const (
	KindHello    Kind = 1  // near to far: Hello
	KindWelcome  Kind = 2  // Welcome; entries, an Update and KindCaughtUp follow
	KindRemains  Kind = 3  // Welcome, for a daemon that has ended; entries and KindCaughtUp follow
	KindCaughtUp Kind = 4  // empty
	KindRefusal  Kind = 5  // Refusal
	KindExit     Kind = 6  // Exit
	KindPing     Kind = 7  // a number
	KindPong     Kind = 8  // the ping's payload
	KindListing  Kind = 9  // []Status
	KindChecks   Kind = 10 // []Check
	KindLoss     Kind = 19 // before a welcome or refusal: how the last daemon of that name was lost, as the end of a sentence
)

// Frames of the gate and of the workspace's state.
const (
	KindEntry      Kind = 20 // Entry
	KindVerdict    Kind = 21 // Verdict
	KindAck        Kind = 22 // a number: every entry up to it is synced to the audit log
	KindQuarantine Kind = 23 // the stream is a pane
	KindUpdate     Kind = 24 // Update
	KindBell       Kind = 25 // the stream is a pane
	KindClipboard  Kind = 26 // text; the stream is the caller's id plus one
	KindDetach     Kind = 27 // empty
	KindKill       Kind = 28 // Kill; answered by KindDone or, for the whole workspace, by its end
	KindDone       Kind = 29 // an error's text, or empty
	KindStatus     Kind = 30 // empty to ask, Status to answer
	KindTraits     Kind = 31 // screen.Traits
	KindWarning    Kind = 32 // far to near: text for the user
	KindRules      Kind = 33 // near to far: Rules; answered by KindDone

	// KindHeld goes to a proxy that set Hello.Paced. While a long journal is being sent, it has a []Holding:
	// the panes that are open now. An empty one says that the journal has all been sent.
	KindHeld Kind = 35
)

// Frames of one view of a pane; the stream names the view.
const (
	KindOpen    Kind = 40 // Open
	KindShut    Kind = 41 // empty
	KindResize  Kind = 42 // Size
	KindOutput  Kind = 43 // a number, the screen.Mark reached, then bytes
	KindRestart Kind = 44 // empty: a sequence that the output left unfinished will not go on
	KindInput   Kind = 45 // bytes
	KindCredit  Kind = 46 // a number: so many more bytes may come the other way

	// KindInputLost is empty: some of the input that InputStart skipped had never arrived.
	KindInputLost Kind = 47
)

// Frames of a headless process; the stream is its descriptor.
const (
	KindPipeData Kind = 50 // a number, the offset, then bytes; none at the end of the stream
	KindPipeAck  Kind = 51 // a number: the offset up to which the stream was read
	KindStop     Kind = 52 // empty
)

// Frames that only cross a Unix socket.
const (
	KindAdopt   Kind = 60 // link process to daemon: Hello, and a link's descriptors
	KindCheckIn Kind = 61 // bridge to proxy: CheckIn, and a terminal's descriptors
	KindShow    Kind = 62 // the stream is a pane
	KindEvict   Kind = 63 // empty
	KindInvoke  Kind = 64 // Invocation
	KindCall    Kind = 65 // empty; the request follows as KindStdin
	KindStdin   Kind = 66 // bytes; none at the end. From the daemon it asks for them
	KindStdout  Kind = 67 // bytes
	KindStderr  Kind = 68 // bytes
	KindRaw     Kind = 69 // the stream is 1 while the client's terminal shows a pane, then 0
	KindReturn  Kind = 70 // the stream is the exit code

	KindForward  Kind = 90  // to the proxy: ForwardOrder, answered by Ports
	KindBrowse   Kind = 112 // $BROWSER to daemon: Invocation, whose one argument is the URL
	KindRoute    Kind = 120 // Route; the KindInvoke follows
	KindHandOver Kind = 121 // empty: in place of KindReturn, the call is the real tmux's
)

// Frames of a side connection; see Order.
const (
	KindSide     Kind = 100 // empty: makes a connection to a daemon's or a proxy's socket a side connection
	KindOrder    Kind = 101 // Order
	KindProgress Kind = 102 // Progress
	KindApproval Kind = 103 // Approval
	KindWatch    Kind = 104 // empty: asks a daemon or a proxy for a KindStatus now and at each change
)

// Frames of a numbered stream; see Mux.
const (
	KindStreamOpen     Kind = 80 // near to far: a Feature, a newline, then that feature's header as JSON
	KindStreamData     Kind = 81 // bytes
	KindStreamEnd      Kind = 82 // empty: no more data comes this way
	KindStreamClose    Kind = 83 // an error's text, or empty
	KindStreamCredit   Kind = 84 // a number: so many more bytes may come the other way
	KindStreamReceived Kind = 85 // a number: the bytes of all streams that have arrived on this link
)

// Frames of a request that waits for the user. It has no entry number and is never in a journal,
// so it holds up no other call and cannot be replayed. The stream pairs the two.
const (
	KindDeskRequest Kind = 110 // far to near: an Entry with Caller and Line
	KindDeskReply   Kind = 111 // DeskReply
)

// Frames of a lead or a workspace that has ended.
const (
	// KindLastScreen holds a LastScreen. A daemon that is ending sends one for each that it has kept,
	// before KindExit, or they follow the journals of ended daemons.
	KindLastScreen Kind = 140
	// KindRestartLead asks a daemon, on its socket, to start its failed lead again. It holds a Purpose,
	// a KindInvoke follows, and KindDone answers. Empty, on a link and before the welcome, it says that this was done.
	KindRestartLead Kind = 141
)

// Frames by which a link's bytes are shared out and compressed.
const (
	KindFlow    Kind = 150 // near to far: Flow
	KindReceipt Kind = 151 // a number; near sends the frame back as it is
	KindSight   Kind = 152 // empty from far to ask, Sight to answer
	// KindDeflated holds one frame, as the next part of a deflate stream; the stream number is that frame's length.
	KindDeflated Kind = 153
	// KindDeflatedFirst is a KindDeflated that starts a new deflate stream.
	KindDeflatedFirst Kind = 154
)

// IsStream reports whether frames of this kind are for Mux.Handle.
func (k Kind) IsStream() bool { return k >= KindStreamOpen && k <= KindStreamReceived }
