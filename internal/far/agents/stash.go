package agents

import (
	"time"

	"tethermux/internal/shared/agent"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/screen"
)

// stash has press type the key that puts the user's draft aside, unless that would lose any of their text.
func (v *visit) stash(profile *agent.Profile, press func(key string) error) error {
	shown := v.shown()
	if isSmall(shown) && v.restore == nil {
		shown = v.enlarge(largeRows, agent.Redraw, profile.ShowsBox) // It may hide the notice of an earlier stash.
	}
	if err := profile.CheckStash(shown); err != nil {
		return fault.New("send or clear the draft in the pane", "nothing was typed: the input box of %s has a draft, and %w", profile.Name, err)
	}
	if err := press(profile.Stash); err != nil {
		return err
	}
	v.set.mu.Lock()
	defer v.set.mu.Unlock()
	v.input.stashed, _ = profile.Draft(shown)
	return nil
}

// unstash brings the user's draft back, if the input box is there to take it. Otherwise it returns after the next answer or prompt.
func (v *visit) unstash() {
	known := v.known()
	profile := known.sight.profile
	if profile == nil || known.input.stashed == "" {
		return
	}
	isEmpty := func(s agent.Screen) bool {
		draft, hasBox := profile.Draft(s)
		return hasBox && draft == ""
	}
	v.await(agent.Reaction, func() bool { return isEmpty(v.shown()) })
	_ = v.terminal.TypeIf(profile.Stash, func(s *screen.Screen) error { // The draft then stays stashed.
		if !isEmpty(Capture(s)) {
			return errMoved
		}
		v.set.mu.Lock()
		defer v.set.mu.Unlock()
		v.input.stashed = ""
		v.input.at = time.Now()
		return nil
	})
}
