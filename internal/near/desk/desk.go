// Package desk lets a workspace use the user's browser, and the user send it files. Each needs an
// act, a rule or a yes of theirs, and is on record before it happens.
package desk

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"tethermux/internal/near/audit"
	"tethermux/internal/near/config"
	"tethermux/internal/near/forward"
	"tethermux/internal/near/view"
	"tethermux/relay"
)

const (
	// answerTimeout is how long a question stays. Silence is a no.
	answerTimeout = time.Minute
	// withdrawnGap follows a question that ended by itself, so that a yes meant for it cannot reach the next.
	withdrawnGap = 2 * time.Second
)

var errBusy = errors.New("another question is open")

// Pane is a local terminal, and the pane that it shows.
type Pane struct {
	ID   relay.SurfaceID
	View *view.View
	// Flash covers its top with a notice for a while, and Repaint removes whatever covers it.
	Flash   func(text string)
	Repaint func()
}

// Options join a Desk to its proxy.
type Options struct {
	// Host names the host in questions, and Prefix the key that starts a command.
	Host, Prefix string
	// Local is set if the host is this machine, whose loopback needs no forward.
	Local    bool
	Settings func() *config.Settings
	// Panes lists the local terminals, the best place for a question of the given pane's first. It may wait.
	Panes func(asker relay.SurfaceID) []Pane
	// Alert tells the user that a pane shows a question. It may wait.
	Alert    func(shownIn relay.SurfaceID, text string)
	Forwards *forward.Set
	// Record returns once an act of the user's is in the audit log.
	Record func(audit.Record) error
	Warn   func(text string)
	// CopiedDir is where every proxy of this user notes what hosts have put on the clipboard.
	CopiedDir string
}

// Desk is safe for concurrent use. Its work ends with its context.
type Desk struct {
	Options
	ctx     context.Context
	workers sync.WaitGroup
	// asking is held while a question is open.
	asking  chan struct{}
	browser browserLimits
	copied  copiedTexts
	// lookingAtClipboard is set while the clipboard is read for a hint, and for good if it cannot be.
	lookingAtClipboard atomic.Bool

	mu    sync.Mutex
	ended bool
	// lastUpload is closed when the latest upload has ended. The next waits for it, so paths come in order.
	lastUpload chan struct{}
}

// New returns a desk that has asked nothing yet.
func New(ctx context.Context, o Options) *Desk {
	d := &Desk{Options: o, ctx: ctx, asking: make(chan struct{}, 1), lastUpload: make(chan struct{})}
	close(d.lastUpload)
	d.copied.dir = o.CopiedDir
	return d
}

// Wait returns once the context has ended and all work with it.
func (d *Desk) Wait() {
	d.mu.Lock()
	d.ended = true
	d.mu.Unlock()
	d.workers.Wait()
}

// start runs work on a goroutine. Work that comes after Wait finds the context ended, and only cleans up.
func (d *Desk) start(work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ended {
		go work()
	} else {
		d.workers.Go(work)
	}
}

// question is one that is on screen.
type question struct {
	pane   Pane
	answer <-chan view.Answer
}

// showQuestion draws q on the first pane that has room. The caller holds asking, which passes to the question.
func (d *Desk) showQuestion(panes []Pane, q view.Question) (question, error) {
	for _, pane := range panes {
		answer, err := pane.View.Ask(q)
		if err == nil {
			return question{pane, answer}, nil
		}
	}
	<-d.asking
	return question{}, view.ErrCannotAsk
}

func (d *Desk) awaitAnswer(asker context.Context, q question) view.Answer {
	ctx, cancel := d.until(asker)
	defer cancel(nil)
	var answer view.Answer
	select {
	case answer = <-q.answer:
	case <-ctx.Done():
		q.pane.View.Withdraw()
	case <-time.After(answerTimeout):
		q.pane.View.Withdraw()
	}
	q.pane.Repaint()
	if answer == view.Unanswered {
		time.AfterFunc(withdrawnGap, func() { <-d.asking })
	} else {
		<-d.asking
	}
	return answer
}

// until returns a context that ends with the desk's or with another, such as that of a link or a call.
func (d *Desk) until(other context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(d.ctx)
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}
