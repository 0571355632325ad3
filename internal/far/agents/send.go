package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/agentstate"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/screen"
	"tethermux/internal/shared/syncutil"
)

const (
	seePane = "`read` shows the pane"
	orForce = "; --force types all the same"
)

// Text is what the user sends to a pane.
type Text struct {
	Text  string
	Enter bool
	// Force types it whatever the pane shows.
	Force bool
	// Caller goes on record if it answers a prompt.
	Caller string
}

// BlockedError means that nothing was typed, because it would have answered a dialog.
type BlockedError struct{ Status agentstate.Status }

func (BlockedError) Error() string { return "the pane is blocked" }

func quitError(name string) error {
	return fault.New(seePane, "%s has ended, and has left a shell in the pane", name)
}

// CanSend returns why Send would refuse at once, or nil.
func (p *Pane) CanSend(force bool) error {
	p.set.mu.Lock()
	defer p.set.mu.Unlock()
	return p.canSendLocked(force)
}

func (p *Pane) canSendLocked(force bool) error {
	switch {
	case p.ended:
		return ErrEnded
	case p.prompt != nil && p.prompt.shown.Pane != p.id && p.sight.ownerIs != nil:
		return BlockedError{p.status} // no key in this pane answers it
	case force:
		return nil
	case p.quit != "":
		return fault.New(seePane+orForce, "%s has ended, and the shell that it has left would run the text", p.quit)
	case p.sight.isBehind:
		return fault.New(seePane+orForce, "%s is suspended, and another program would get the text", p.sight.ownerIs.Name)
	case p.status.State == agentstate.Blocked || p.report.State == agentstate.Blocked:
		return BlockedError{p.status}
	}
	return nil
}

// Send types a text. To a known agent it submits it as exactly one prompt, and returns nil once that is
// taken. It returns the first change of status that comes after the text. Errors are fit to show.
func (p *Pane) Send(ctx context.Context, text Text) (from uint64, err error) {
	v, err := p.visit(ctx)
	if err != nil {
		return 0, err
	}
	defer v.end()
	v.look(false)
	if err := p.CanSend(text.Force); err != nil {
		return 0, err
	}
	known := v.known()
	isBlocked := known.report.State == agentstate.Blocked || known.sight.state == agentstate.Blocked
	switch {
	case text.Force && isBlocked:
		return v.force(text)
	case !text.Force && known.sight.profile != nil && (known.sight.ownerIs != nil || !known.sight.boxSince.IsZero()):
		return v.submit(known.sight.profile, text)
	}
	return v.typeText(text)
}

// typeText types into a program of which nothing is known, as a person would.
func (v *visit) typeText(text Text) (from uint64, err error) {
	var before string
	put := func(keys string, isLast bool) error {
		return v.terminal.TypeIf(keys, func(s *screen.Screen) error {
			line := cursorLine(s)
			v.set.mu.Lock()
			defer v.set.mu.Unlock()
			if err := v.canSendLocked(text.Force); err != nil {
				return err
			}
			if isLast {
				from = v.sentLocked(text, agent.Patience, echo{text: text.Text, line: line, isSeen: line != before && keys == "\r"})
			}
			before = line
			return nil
		})
	}
	if text.Text != "" {
		keys := text.Text
		v.terminal.Inspect(func(s *screen.Screen) {
			if s.Modes().BracketedPaste {
				keys = agent.Paste(keys)
			}
		})
		if err := put(keys, !text.Enter); err != nil || !text.Enter {
			return from, err
		}
		v.awaitTyped(before + text.Text)
	}
	err = put("\r", true)
	if errors.As(err, new(BlockedError)) && text.Text != "" {
		err = fault.New(seePane, "the pane became blocked after the text was typed, so Enter was not")
	}
	return from, err
}

// awaitTyped returns when Enter may follow the text that ends a line. A shell, or a program that
// the terminal gives whole lines, cannot take the two for one paste, so there the echo is enough.
func (v *visit) awaitTyped(line string) {
	if !v.terminal.GivesLines() && !v.known().sight.atShell {
		time.Sleep(agent.BeforeEnter)
		return
	}
	v.await(agent.BeforeEnter, func() (isEchoed bool) {
		v.terminal.Inspect(func(s *screen.Screen) { isEchoed = agent.Squeeze(cursorLine(s)) == agent.Squeeze(line) })
		return isEchoed
	})
}

// sentLocked notes a text whose last key is being typed. It makes the earlier result stale, and has a turn
// expected for a while. It returns the first change of status that can come of the text.
func (p *Pane) sentLocked(text Text, turnWithin time.Duration, typed echo) (from uint64) {
	p.input.at = time.Now()
	p.input.ownDraft = !text.Enter
	p.input.addEcho(typed)
	p.quit = ""
	p.rangAt = time.Time{}
	if text.Enter {
		p.seen = p.told
		p.rest = rest{}
		p.restoredAt = time.Time{}
		p.input.turnDue = time.Now().Add(turnWithin)
	}
	if asker := p.set.askerLocked(p); asker.prompt != nil {
		asker.prompt.answered = Answered{Caller: text.Caller, Decision: p.sight.dialog.DecisionOf("\r")}
	}
	p.updateLocked()
	return p.status.Change + 1
}

// force types at a dialog, and fails unless that answers it.
func (v *visit) force(text Text) (from uint64, err error) {
	v.look(true)
	v.await(agent.TeamMail+agent.Redraw, func() bool {
		v.look(false)
		known := v.known()
		return v.Status().State == agentstate.Blocked || known.report.State != agentstate.Blocked
	})
	v.set.mu.Lock()
	asker := v.set.askerLocked(v.Pane)
	open, status, d, takesKeysAt := asker.prompt, asker.status, v.sight.dialog, v.takesKeysAt()
	from = v.status.Change + 1
	v.set.mu.Unlock()

	// A dialog ignores pasted text, and the Enter after it would take whichever option is selected.
	if open != nil && d.Whole {
		choice := text.Text
		if choice == "" && d.Selected >= 0 {
			choice = fmt.Sprint(d.Selected + 1)
		}
		return from, v.answer(Answer{Prompt: open.shown.ID, Choice: choice, Caller: text.Caller})
	}
	syncutil.Sleep(v.ctx, time.Until(takesKeysAt))
	from, err = v.typeText(text)
	hasMovedOn := func() bool {
		v.look(false)
		return asker.Status().Change != status.Change || v.known().ended
	}
	if err == nil && text.Enter && !v.await(agent.TurnStart, hasMovedOn) {
		err = fault.New(seePane, "the text was typed, but the pane is still blocked")
	}
	return from, err
}

// submission is a prompt on its way into an agent's input box.
type submission struct {
	*visit
	profile *agent.Profile
}

func (v *visit) submit(profile *agent.Profile, text Text) (from uint64, err error) {
	release := v.terminal.HoldKeyboard(false)
	defer release()
	s := submission{v, profile}
	draft, err := s.findBox()
	if err != nil {
		return 0, err
	}
	// A prompt that has been begun is finished, even if its command is cut off.
	v.ctx = context.WithoutCancel(v.ctx)
	defer v.unstash()
	if draft != "" && !v.known().input.ownDraft {
		if err := s.clearBox(text); err != nil {
			return 0, err
		}
		draft = ""
	}
	if strings.TrimSpace(text.Text) != "" || !text.Enter {
		draft, err = s.paste(text, draft)
	}
	if err != nil {
		return 0, err
	}
	if !text.Enter {
		v.set.mu.Lock()
		defer v.set.mu.Unlock()
		return v.sentLocked(text, 0, echo{text: text.Text}), nil
	}
	return s.enter(text, draft)
}

// findBox waits for the input box, and returns the text in it.
func (s submission) findBox() (draft string, err error) {
	if err := s.settle(); err != nil {
		return "", err
	}
	limit := agent.Redraw
	if known := s.known(); known.sight.boxSince.IsZero() && known.report.State == "" {
		limit = agent.StartUp
	}
	var hasBox bool
	s.await(limit, func() bool {
		s.look(false)
		if err = s.CanSend(false); err != nil {
			return true
		}
		shown := s.shown()
		if !s.profile.ShowsBox(shown) && isSmall(shown) && s.restore == nil {
			shown = s.enlarge(largeRows, agent.Redraw, s.profile.ShowsBox)
		}
		draft, hasBox = s.profile.Draft(shown)
		// Claude Code draws its box before it reads its input, and reports once it does.
		known := s.known()
		return hasBox && (s.profile.App == "" || known.report.State != "" || time.Since(known.sight.boxSince) > agent.TurnStart)
	})
	if err == nil && !hasBox {
		err = fault.New(seePane+orForce, "%s shows no input box, so nothing was typed; a menu may be open", s.profile.Name)
	}
	return draft, cmp.Or(s.ctx.Err(), err)
}

// put types keys if the input box has them. then is called under the set's lock, as they are typed.
func (s submission) put(keys string, then func()) error {
	return s.terminal.TypeIf(keys, func(now *screen.Screen) error {
		draft, hasBox := s.profile.Draft(Capture(now))
		s.set.mu.Lock()
		defer s.set.mu.Unlock()
		// Behind a draft, a dialog takes no keys.
		isSafe := draft != "" && s.profile.Stash != ""
		if err := s.canSendLocked(isSafe); err != nil {
			return err
		}
		if !hasBox {
			return fault.New(seePane, "the input box of %s has gone", s.profile.Name)
		}
		then()
		return nil
	})
}

// awaitDraft waits until the input box holds a text that is wanted.
func (s submission) awaitDraft(isWanted func(draft string) bool) (draft string, came bool) {
	came = s.await(agent.Patience, func() (hasBox bool) {
		shown := s.shown()
		if !s.profile.ShowsBox(shown) && s.restore == nil {
			shown = s.enlarge(largeRows, agent.Redraw, s.profile.ShowsBox) // a long text can push the box's top out of sight
		}
		draft, hasBox = s.profile.Draft(shown)
		return hasBox && isWanted(draft)
	})
	return draft, came
}

// clearBox puts aside what a person has typed, so that it does not become part of the prompt.
func (s submission) clearBox(text Text) error {
	refusal := fault.New(seePane+orForce, "someone has left a draft in the input box of %s, so nothing was typed", s.profile.Name)
	if s.profile.Stash == "" || !text.Enter || strings.TrimSpace(text.Text) == "" {
		return refusal
	}
	if err := s.stash(s.profile, func(key string) error { return s.put(key, func() {}) }); err != nil {
		return err
	}
	if _, isEmpty := s.awaitDraft(func(draft string) bool { return draft == "" }); !isEmpty {
		return refusal
	}
	return nil
}

// paste adds the text to the box, and returns all that the box then shows.
func (s submission) paste(text Text, before string) (string, error) {
	keys := text.Text
	if text.Enter {
		keys = agent.ForEnter(keys)
	}
	if err := s.put(agent.Paste(keys), func() {}); err != nil || strings.TrimSpace(keys) == "" {
		return before, err
	}
	draft, came := s.awaitDraft(func(draft string) bool { return draft != before && draft != "" })
	if !came {
		return "", fault.New(seePane, "the text was typed, but did not appear in the input box of %s, so Enter was not", s.profile.Name)
	}
	time.Sleep(agent.BeforeEnter)
	return draft, nil
}

// enter submits what is in the box. The box is then empty, has a stashed draft back, or has given way to a menu.
func (s submission) enter(text Text, draft string) (from uint64, err error) {
	var turns uint64
	stashed := s.known().input.stashed
	err = s.put("\r", func() {
		turns = s.turns
		if stashed != "" && !s.profile.StaysStashed(stashed) {
			s.input.stashed = "" // The agent brings it back.
		}
		from = s.sentLocked(text, agent.Patience, echo{text: text.Text})
	})
	if err != nil {
		return 0, fault.New(seePane, "the text is in the input box, but Enter was not typed: %w", err)
	}
	isTaken := s.await(agent.Patience, func() bool {
		now, hasBox := s.profile.Draft(s.shown())
		known := s.known()
		return known.ended || !hasBox || now == "" || !strings.HasPrefix(agent.Squeeze(now), agent.Squeeze(draft)) || now == stashed && known.turns != turns
	})
	s.set.mu.Lock()
	defer s.set.mu.Unlock()
	s.input.takenAt = s.input.at
	if !s.input.turnDue.IsZero() {
		s.input.turnDue = time.Now().Add(agent.TurnStart)
		s.lookInLocked(agent.Frame)
	}
	if !isTaken {
		s.input.turnDue = time.Time{}
		return 0, fault.New(seePane, "the text has stayed in the input box of %s", s.profile.Name)
	}
	return from, nil
}
