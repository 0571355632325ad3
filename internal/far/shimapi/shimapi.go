// Package shimapi is the interface between the tmux interpreter, which owns the
// model, and the daemon, which owns processes, screens and the link.
//
// The daemon holds none of its locks while it calls the interpreter, except for an Observer, so the
// interpreter may hold its own across any method that is not said to block.
package shimapi

import (
	"context"
	"errors"
	"io"
	"syscall"
	"time"

	"tethermux/authz"
	"tethermux/internal/shared/archive"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

// Config describes the server that the interpreter plays.
type Config struct {
	Host      Host
	Name      string // of the first session
	Workspace relay.WorkspaceID
	Socket    string
	// Env is the global environment: that of a far login shell.
	Env []string
	// Save keeps what fields names for the next daemon, in place of what it was given before.
	Save func(fields func(*archive.Archive))
}

// Host is what the daemon does for the interpreter.
type Host interface {
	// Admit puts a request through the gate; a denial is a *relay.Error. It blocks for the
	// journal's disk, and for a round trip if the method is gated.
	Admit(from Origin, req relay.Request) (Grant, error)
	// Unsupported records a command that was refused because we do not have it. It may block.
	Unsupported(from Origin, reason string)
	// Record puts an entry on record as the origin's. It does not block.
	Record(from Origin, entry wire.Entry)
	// Policy returns the one in force.
	Policy() authz.Policy
	// InScope reports whether pane_scope lets the origin change a pane. It records nothing.
	InScope(from Origin, id relay.SurfaceID) bool
	// Allows reports whether the policy in force would let a request pass. It records nothing.
	Allows(from Origin, id relay.SurfaceID, params relay.Params) bool
	// Panicked is called from the deferred function that recovered. The user is told.
	Panicked(what string, value any)
	// NewTerminal returns the empty terminal of a granted pane.
	NewTerminal(id relay.SurfaceID, cols, rows, historyLimit int) Terminal
	// KeptTerminal returns a pane's terminal as the daemon before has left it, with its latest run, or nil.
	KeptTerminal(id relay.SurfaceID) (Terminal, relay.Run)
	// AdoptJob connects the job with this Key, which the daemon before has left, to new streams. wait blocks as RunJob does.
	AdoptJob(job Job) (wait func(context.Context) (Exit, error))
	// RunJob runs a process outside any pane and blocks until it ends. Ending ctx kills it.
	RunJob(ctx context.Context, job Job) (Exit, error)
	// Clipboard offers text to the user's clipboard.
	Clipboard(from Origin, text []byte)
	// Changed says that the interpreter has changes for viewers. It is cheap to repeat.
	Changed()
	// DetachViewer makes the attached proxy, if there is one, detach.
	DetachViewer()
}

// Origin says who asked, for policy and for the record.
type Origin struct {
	// Caller is known from the socket's peer; NoSurface if that is in no pane.
	Caller relay.SurfaceID
	// Argv is the one tmux command that led to the request, without "tmux".
	Argv []string
	// Line is the request as `tethermux-host call` received it; nil for tmux commands.
	Line []byte
	// User is nil unless the request is the user's own, to which no policy applies.
	User User
}

// User is a command that the user runs on their machine.
type User interface {
	// Receipt is what shows that machine's gate that an entry is the user's own.
	Receipt() string
	// Granted has the command put a request on record, with the pane that it opens or selects and the policy in force. It does not block.
	Granted(entry uint64, pane relay.SurfaceID, request relay.Request, policy string)
}

// Grant is an allowed request's plan.
type Grant struct {
	// Surface is the new pane of a split or create, else the selected one.
	Surface relay.SurfaceID
	// Run is the number for the process that a split, create or respawn starts.
	Run relay.Run
	// RequestID names the request in the log.
	RequestID string
	// Done must be called once, with the result of carrying the request out.
	Done func(error)
}

// Process says what to start. The daemon removes per-process markers from Inherited, lays Env
// over it, and then sets TMUX, TMUX_PANE, TETHERMUX_WORKSPACE_ID, PWD, TERM (unless Env has
// it) and the head of PATH. In Env, a name without "=" removes the variable.
type Process struct {
	// Command is empty for a login shell, one word for shell text, and else an argv.
	Command []string
	// Shell is default-shell. Shell text runs under /bin/sh unless this is a POSIX shell.
	Shell     string
	Dir       string
	Inherited []string
	Env       []string
	// Session is the number in the session's id, for $TMUX.
	Session int
	// Socket and Pane, if set, are the values for $TMUX and $TMUX_PANE in a private server.
	Socket, Pane string
	// Exec makes even a Command of one word an argv.
	Exec bool
	// IsLead marks a lead that starts in another pane than the first.
	IsLead bool
	// Erase, unless it is zero, is the terminal's erase character.
	Erase byte
}

// Job is a process for run-shell, if-shell or pipe-pane. A nil stream is /dev/null.
type Job struct {
	Process
	// Key, if set, is a word that no other job has, by which the next daemon can adopt it.
	Key    string
	From   Origin
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
	// Signals, if set, go to its process group. One that comes after the process has exited ends what is left of the job.
	Signals <-chan syscall.Signal
}

// Exit is how a process ended: by Signal if that is set, else with Code.
type Exit struct {
	Code   int
	Signal syscall.Signal
	// ForMemory is set if the kernel is known to have killed it for lack of memory.
	ForMemory bool
	// Notice keeps a pane open whatever remain-on-exit says, and is shown below its last output.
	Notice string
}

// Archive saves or loads the exit.
func (e *Exit) Archive(a *archive.Archive) {
	archive.Int(a, &e.Code, (*int)(&e.Signal))
	a.Bool(&e.ForMemory)
	a.String(&e.Notice)
}

// Status is the exit as a shell reports it.
func (e Exit) Status() int {
	if e.Signal != 0 {
		return 128 + int(e.Signal)
	}
	return e.Code
}

// Terminal is one pane's screen and current process. Only Start blocks, and the others may be called meanwhile.
type Terminal interface {
	// Start starts a run and, only if that works, resets the screen and ends the run before.
	// An ended run's exit is never reported. The error is fit to show.
	// It takes as long as the exec does. If Close comes first, the new run is ended too.
	Start(run relay.Run, process Process) error
	// Type queues input for the process, of any length. It fails if too much is unread.
	Type(text []byte) error
	// Print writes to the screen and its viewers, as if the process had.
	Print(output []byte)
	// Resize gives the model's size, which counts until a viewer gives one.
	Resize(cols, rows int)
	// Impose is Resize for a size that counts over any that a viewer has given so far.
	Impose(cols, rows int)
	// Observe sets who hears of the process's output and the user's keys.
	Observe(Observer)
	// SetTitle sets the screen's title.
	SetTitle(title string)
	// Inspect calls f with the screen locked. Its size is that of the PTY.
	Inspect(f func(*screen.Screen))
	// Tap returns a copy of all later output, until it or the terminal is closed.
	Tap() io.ReadCloser
	// Info is cheap; Foreground asks the kernel about the foreground process.
	Info() TerminalInfo
	Foreground() (command, dir string)
	// Close hangs up, kills what is left, and gives the pane id back to the gate.
	Close()
}

// Observer is called under a terminal's lock. It must not block, nor keep the bytes.
type Observer interface {
	Output(data []byte, events screen.Events)
	// Pressed has typing set unless the keys are only what a terminal reports by itself.
	Pressed(keys []byte, typing bool)
}

// TerminalInfo describes the current or last run.
type TerminalInfo struct {
	PID int
	TTY string
	// Activity and Bell are when the process last printed, and last rang.
	Activity, Bell time.Time
	// Typed is when the user last typed into the pane.
	Typed time.Time
}

// Invocation is one run of the `tmux` program.
type Invocation struct {
	Caller relay.SurfaceID
	// User is as in Origin. Hooks and what runs in the background are the host's, and do not have it.
	User User
	// Argv is without "tmux", and with the global flags.
	Argv []string
	Dir  string
	Env  []string
	PID  int
	// Stdin is fetched from the client only when it is read. All three may block.
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
	// Flush sends what Stdout has gathered. It may be nil, and may block.
	Flush func()
	// EndInput has the client keep the rest of its stdin for the next daemon, so that Stdin ends.
	// It is nil for a client that cannot call again. Resumes is set in that second call.
	EndInput func()
	Resumes  bool
	// Console is nil unless the client's stdin is a terminal.
	Console Console
	// Route is nil if the call names the workspace's own socket.
	Route *wire.Route
}

// HandOver is the status of an Invocation that is the real tmux's to carry out.
const HandOver = int(wire.HandOver)

// Again is the status of an Invocation that goes on in the next daemon, once its client has called that with Resumes.
const Again = int(wire.Again)

// Console is the terminal of a `tmux` client.
type Console interface {
	Describe() Client
	// Show puts a pane on the terminal and blocks. It returns nil when the pane has closed
	// or ctx has ended, and ErrDetached if the user detached or the client is gone.
	Show(ctx context.Context, showing Showing) error
	// SetRaw turns the terminal's echo and line editing off, or on again. It may block.
	SetRaw(raw bool)
}

// Showing is a pane on a Console. Its functions may wait for the interpreter's lock.
type Showing struct {
	Pane relay.SurfaceID
	// ReadOnly asks the gate for the right to read, and not to type. ReportFocus has the terminal tell of its focus.
	ReadOnly, ReportFocus bool
	// Keys returns what the pane gets of the terminal's input, and whether the user has detached.
	Keys    func(input []byte) (passed []byte, detach bool)
	Resized func(cols, rows int)
}

// ErrDetached means that the user left a Console.
var ErrDetached = errors.New("detached")

// Client describes a terminal that shows the workspace.
type Client struct {
	TTY  string
	Term string
	// TermType is what the terminal calls itself.
	TermType   string
	Cols, Rows int
}
