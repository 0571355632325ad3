package bridge

import (
	"errors"
	"fmt"
	"syscall"

	"tethermux/internal/shared/wire"
)

// pipeState tracks whether a lead's view that goes to a pipe or file has had all of its pane's output.
type pipeState struct {
	received uint64
	// interrupted is set from the loss of a link until the output goes on, and gap once some is known to be missing.
	interrupted, gap bool
	writeErr         error
}

func (v *View) isPiped() bool { return v.options.Lead && !v.terminal.HasScreen() }

// requestPipeLocked asks for every byte, and after a lost link for the first that is missing.
func (v *View) requestPipeLocked(link *Link, request *wire.Open) {
	request.Pipe = v.isPiped()
	if v.pipe.interrupted && link.Resumes && request.Surface == v.pane {
		request.Received = new(v.pipe.received)
		return
	}
	v.pipe = pipeState{gap: v.pipe.gap || v.pipe.interrupted, writeErr: v.pipe.writeErr}
}

// MissingOutput says why a pipe or file did not get all of the output, after Release.
// Ended says that the workspace has ended, so that nothing was left unread on purpose.
// Piped is the host's count of the bytes that were for this view, or nil.
func (v *View) MissingOutput(ended bool, piped *uint64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case !v.isPiped(), errors.Is(v.pipe.writeErr, syscall.EPIPE): // a reader such as head has had enough
		return nil
	case v.pipe.writeErr != nil:
		return fmt.Errorf("it could not be written: %w", v.pipe.writeErr)
	case v.pipe.gap:
		return errors.New("the host skipped some while the link or the reader was stalled")
	case ended && v.pipe.interrupted && (piped == nil || *piped != v.pipe.received):
		return errors.New("the command ended while the link was down")
	case ended && v.writing:
		return errors.New("its reader was not waited for")
	}
	return nil
}
