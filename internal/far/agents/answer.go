package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
	"tethermux/relay"
)

const seeOpen = "`answer` with no prompt lists those that are open"

// errMoved means that the dialog has left the screen between two keys.
var errMoved = errors.New("its dialog has gone")

// Answer is the user's answer to one prompt.
type Answer struct {
	// Prompt is its id. Choice and Text are as agent.Dialog.Answer takes them.
	Prompt, Choice, Text string
	// Caller goes on record.
	Caller string
}

// ShownIn returns the pane that shows the dialog of an open prompt.
func (s *Set) ShownIn(id string) (relay.SurfaceID, error) {
	_, shownIn, err := s.findPrompt(id)
	if err != nil {
		return relay.NoSurface, err
	}
	return shownIn.id, nil
}

// findPrompt returns the pane that has the prompt with this id open, and the pane that shows its dialog.
func (s *Set) findPrompt(id string) (asker, shownIn *Pane, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.panes {
		if p.prompt != nil && p.prompt.shown.ID == id && !p.prompt.isAnswered {
			return p, cmp.Or(s.panes[p.prompt.shown.Pane], p), nil
		}
	}
	return nil, nil, fault.New(seeOpen, "no prompt %s is open; it may have been answered already", fault.Short(id))
}

// Answer presses the keys for a choice, each only while that very dialog shows, and returns nil once the
// agent has taken them. Meanwhile nothing else is typed into the pane. Errors are fit to show.
func (s *Set) Answer(ctx context.Context, a Answer) error {
	_, shownIn, err := s.findPrompt(a.Prompt)
	if err != nil {
		return err
	}
	v, err := shownIn.visit(ctx)
	if err != nil {
		return err
	}
	defer v.end()
	return v.answer(a)
}

// answering is an answer under way.
type answering struct {
	*visit
	Answer
	profile *agent.Profile
	asker   *Pane
	open    *prompt
	// dialog is how the prompt's dialog looked at the start.
	dialog agent.Dialog
}

func (v *visit) answer(answer Answer) error {
	// A key that a person presses at this moment is meant for this dialog, and must not reach the next.
	release := v.terminal.HoldKeyboard(!v.known().sight.dialog.BehindDraft)
	defer release()
	a := &answering{visit: v, Answer: answer}
	if err := a.find(); err != nil {
		return err
	}
	if _, err := a.dialog.Answer(a.Choice, a.Text); err != nil {
		return err
	}
	defer a.unstash()
	if a.dialog.BehindDraft {
		if err := a.freeDialog(); err != nil {
			return err
		}
	}
	steps, err := a.dialog.Answer(a.Choice, a.Text)
	if err != nil {
		return err
	}
	if a.Text != "" && a.restore == nil && len(a.Text) > smallCols {
		a.enlargeForDialog(a.profile, agent.Patience) // the text would push the dialog's top out of sight
	}
	if err := a.pressAll(steps); err != nil {
		return fault.New(seeOpen, "prompt %s was not answered: %w", a.Prompt, err)
	}
	return a.awaitTaken()
}

func (a *answering) pressAll(steps []agent.Step) error {
	for i, step := range steps {
		if err := a.press(step, i == len(steps)-1); err != nil {
			return err
		}
	}
	return nil
}

// settle waits until the screen shows the effect of all that has been typed, and of the last change of size.
func (v *visit) settle() error {
	if v.terminal.HasUnread() {
		if !v.await(agent.Patience, func() bool { return !v.terminal.HasUnread() }) {
			return cmp.Or(v.ctx.Err(), errors.New("the program is not reading its input, so nothing was typed"))
		}
		syncutil.Sleep(v.ctx, agent.Reaction)
	}
	known := v.known()
	if !known.input.at.Equal(known.input.takenAt) {
		syncutil.Sleep(v.ctx, agent.Reaction-time.Since(known.input.at))
	}
	syncutil.Sleep(v.ctx, agent.Reaction-time.Since(known.sight.resizedAt))
	return v.ctx.Err()
}

// find checks that the prompt's dialog is in front, and takes keys.
func (a *answering) find() error {
	if err := a.settle(); err != nil {
		return err
	}
	for {
		a.look(true)
		asker, _, err := a.set.findPrompt(a.Prompt)
		if err != nil {
			return err
		}
		a.set.mu.Lock()
		a.asker, a.open, a.profile, a.dialog = asker, asker.prompt, a.sight.profile, a.sight.dialog
		a.dialog.CanBeDisplaced = a.dialog.CanBeDisplaced || asker != a.Pane
		front := a.set.askerLocked(a.Pane)
		isFront := a.open != nil && a.open.shown.ID == a.Prompt && (front == asker || asker == a.Pane)
		inFront := front.status.Prompt
		wait := time.Until(a.takesKeysAt())
		if a.sight.lookAgain {
			wait = max(wait, agent.Frame)
		}
		a.set.mu.Unlock()

		switch {
		case wait > 0:
			if !syncutil.Sleep(a.ctx, wait) {
				return a.ctx.Err()
			}
		case !a.dialog.Whole:
			return fault.New(seePane+"; attach to answer what it asks",
				"%s shows no dialog for prompt %s that is recognised, so nothing was pressed", a.id, a.Prompt)
		case !isFront && inFront != nil:
			return fault.New("answer that one first", "prompt %s is in front of %s, so nothing was pressed", inFront.ID, a.Prompt)
		case !isFront:
			return fault.New(seeOpen, "another prompt is in front of %s, so nothing was pressed", a.Prompt)
		case !a.dialog.SameOptions(a.open.dialog):
			return fault.New("finish it in the pane", "someone has started to type into the dialog of prompt %s, so nothing was pressed", a.Prompt)
		default:
			return nil
		}
	}
}

// isShown returns the dialog on a screen if it is the prompt's.
func (a *answering) isShown(s agent.Screen) (agent.Dialog, bool) {
	d, _ := a.profile.Dialog(s)
	return d, d.Same(a.dialog) && len(d.Options) == len(a.dialog.Options)
}

func (a *answering) isOpen() bool {
	a.set.mu.Lock()
	defer a.set.mu.Unlock()
	return a.asker.prompt == a.open
}

// press types a step's keys once the dialog is ready for them.
func (a *answering) press(step agent.Step, isLast bool) error {
	isReady := func(s agent.Screen) bool {
		d, shown := a.isShown(s)
		return shown && (step.Needs == nil || step.Needs(d))
	}
	a.await(agent.Patience, func() bool {
		s := a.shown()
		if d, found := a.profile.Dialog(s); found && !d.Whole && a.restore == nil {
			s = a.enlargeForDialog(a.profile, agent.Patience)
		}
		return step.Needs == nil || isReady(s) || !a.isOpen()
	})
	return a.terminal.TypeIf(step.Keys, func(s *screen.Screen) error {
		shown := Capture(s)
		_, isShown := a.isShown(shown)
		a.set.mu.Lock()
		defer a.set.mu.Unlock()
		switch {
		case a.ctx.Err() != nil:
			return a.ctx.Err()
		case !isShown || a.asker.prompt != a.open || a.asker.turns != a.open.turns:
			return errMoved
		case !isReady(shown):
			return errors.New("its dialog did not react to a key")
		}
		a.input.at = time.Now()
		if isLast {
			a.open.answered = Answered{Caller: a.Caller, Decision: a.open.dialog.Decision(a.Choice)}
			a.open.isAnswered = true
		}
		return nil
	})
}

// freeDialog puts aside the draft that takes the dialog's keys.
func (a *answering) freeDialog() error {
	if err := a.stash(a.profile, func(key string) error { return a.press(agent.Step{Keys: key}, false) }); err != nil {
		return fmt.Errorf("prompt %s was not answered: %w", a.Prompt, err)
	}
	isFree := a.await(agent.Patience, func() bool {
		d, shown := a.isShown(a.shown())
		return shown && !d.BehindDraft && d.Selected >= 0
	})
	if !isFree {
		return fmt.Errorf("prompt %s was not answered: the draft in front of it could not be put aside", a.Prompt)
	}
	syncutil.Sleep(a.ctx, a.profile.DeafFor)
	freed, _ := a.isShown(a.shown())
	a.dialog.Selected = freed.Selected
	return nil
}

// awaitTaken waits until the agent that asked has moved on.
func (a *answering) awaitTaken() error {
	pressed := time.Now()
	var isSubmitted bool
	isTaken := a.await(agent.Patience, func() bool {
		a.look(false)
		// The answers to several questions reach the agent only from a last page.
		if review := a.known().sight.dialog; review.IsReview && !a.dialog.IsReview && !isSubmitted {
			review.CanBeDisplaced = a.dialog.CanBeDisplaced
			steps, _ := review.Answer("1", "") // it has that option
			submit := *a
			submit.dialog = review
			isSubmitted = true
			_ = submit.pressAll(steps) // the prompt then stays open
		}
		return !a.isOpen()
	})
	// The keyboard stays held until a key that was meant for this dialog can no longer reach the next.
	if known := a.known(); isTaken && known.sight.hasDialog && (known.report.State == agentstate.Blocked || known.report.State == "") {
		syncutil.Sleep(a.ctx, agent.Reaction-time.Since(pressed))
		// A subagent's dialog that was displaced comes back as if it were another.
		next, _ := a.profile.Dialog(a.shown())
		next.Place = a.dialog.Place
		isTaken = !a.dialog.CanBeDisplaced || a.asker != a.Pane || !next.Same(a.dialog)
	}
	a.set.mu.Lock()
	defer a.set.mu.Unlock()
	if !isTaken {
		a.open.isAnswered = false
		a.open.answered = Answered{}
		return fault.New(seePane, "the keys for prompt %s were pressed, but the agent was not seen to take them", a.Prompt)
	}
	a.input.takenAt = a.input.at
	return nil
}
