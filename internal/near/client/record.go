package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/config"
	"tethermux/internal/near/receipt"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

var errOverreach = fmt.Errorf("%w: the host did more than the command says", link.ErrProtocol)

// Recorder puts the changes that one command makes on record as the user's.
type Recorder struct {
	// Argv is the tmux command line that the user typed, if any.
	Argv []string

	workspace Workspace
	settings  *config.Settings
	methods   []relay.Method
	left      int
	log       *audit.Log
	receipt   *receipt.Receipt
}

// NewRecorder returns a recorder for at most so many changes of these methods. It fails if the log
// cannot be written, so that nothing is done which could not be put on record.
func (w Workspace) NewRecorder(most int, methods ...relay.Method) (*Recorder, error) {
	r := &Recorder{workspace: w, settings: w.Settings(), methods: methods, left: most}
	var err error
	r.log, err = audit.Open(w.Folder.Path, r.settings.Audit.Log)
	if err == nil {
		r.receipt, err = receipt.In(w.Folder.Path).Issue(w.Stored.Daemon, most, methods)
		if err != nil {
			r.log.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("refused, since it cannot be put on record: %w", err)
	}
	return r, nil
}

// Receipt is for the command's request.
func (r *Recorder) Receipt() string { return r.receipt.Name() }

// Record writes a change as the host words it.
func (r *Recorder) Record(change wire.Change) error {
	return r.record(change, relay.Decode(change.Line))
}

func (r *Recorder) record(change wire.Change, request relay.Request) error {
	r.left--
	if request.Fault != nil || r.left < 0 || !slices.Contains(r.methods, request.Method) {
		return errOverreach
	}
	options := r.settings.Audit.Log
	if typed, ok := request.Params.(relay.SendText); ok && redact.IsLength(typed.Text) {
		options.MyText = false // The pane hides the text, which Argv has too.
	}
	r.log.Configure(options)
	stored := r.workspace.Stored
	err := r.log.Append(audit.Record{
		Origin:    originOf(stored).Under(change.Policy),
		Workspace: r.workspace.Folder.Name, WorkspaceID: stored.ID, Caller: audit.User, Event: audit.Decision, Decision: audit.Allow,
		RequestID: request.ID, Argv: r.Argv, Method: request.Method, SurfaceID: change.Pane.String(), Params: request.Params,
	})
	if err == nil {
		err = r.receipt.Recorded(change.Entry)
	}
	return unrecorded(err)
}

func unrecorded(err error) error {
	if err == nil {
		return nil
	}
	return fault.New("make room for the audit log", "it was carried out, but is not on record yet: %w", err)
}

// Close takes the command's error, and returns it together with any of the log's.
func (r *Recorder) Close(err error) error {
	failure := errors.Join(r.log.Sync(), r.log.Close())
	r.receipt.Close(!wasCutOff(err) && failure == nil)
	return cmp.Or(err, unrecorded(failure))
}
