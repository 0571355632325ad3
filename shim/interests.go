package shim

import (
	"sync/atomic"
	"time"

	"tethermux/internal/far/shimapi"
	"tethermux/relay"
)

// pollEvery is how often a server looks for what no event tells of, if anything wants to know.
const pollEvery = 500 * time.Millisecond

// interest is a kind of event that some option or hook has asked for. Until then it costs nothing.
type interest uint32

const (
	inActivity interest = 1 << iota
	inBells
	inSilence
	inTitles
	inNames
	inRenames
	inClipboard
	inFocus
	inUnattached
	inKeys
)

// interestSet only grows, and is read without the model's lock.
type interestSet struct{ bits atomic.Uint32 }

func (set *interestSet) get() interest { return interest(set.bits.Load()) }

func interestOf(option string) interest {
	switch option {
	case "alert-activity":
		return inActivity
	case "alert-bell":
		return inBells
	case "alert-silence":
		return inSilence
	case "pane-title-changed":
		return inTitles
	case "allow-rename":
		return inNames
	case "window-renamed":
		return inRenames
	case "set-clipboard":
		return inClipboard
	case "pane-focus-in", "pane-focus-out":
		return inFocus
	case "destroy-unattached", "exit-unattached":
		return inUnattached
	case "synchronize-panes":
		return inKeys
	}
	return 0
}

// noteInterest follows up on an option or hook that the call has set.
func (c *call) noteInterest(option string) {
	s := c.server
	kind := interestOf(option)
	s.interests.bits.Or(uint32(kind))
	switch kind {
	case inSilence, inRenames:
		s.startPolling()
	case inUnattached:
		s.unattachedBy = c.script.inv.Caller
	default:
	}
}

// changeLater makes a change for the server itself once it has a turn, which the caller does not wait for.
func (s *Server) changeLater(change func(*script)) {
	// It fails only once the server is closed, or at the limit of background scripts.
	_ = s.newScript(s.ctx, shimapi.Invocation{Caller: relay.NoSurface}).inBackground(func(sc *script) error {
		if sc.takeTurn() == nil {
			change(sc)
		}
		return nil
	})
}

func (s *Server) startPolling() {
	if s.polling || s.ctx.Err() != nil {
		return
	}
	s.polling = true
	time.AfterFunc(pollEvery, func() {
		_ = s.ungated(relay.NoSurface, func(*script) error { // fails only once the server is closed
			s.polling = false
			again := s.ctx.Err() == nil && s.poll()
			if again {
				s.startPolling()
			}
			return nil
		})
	})
}

// poll reports whether there is still anything to look for.
func (s *Server) poll() bool {
	for _, w := range s.model.Windows() {
		if s.followsNames() {
			s.windowName(w)
		}
		if s.interests.get()&inSilence != 0 {
			s.checkSilence(w)
		}
	}
	for _, c := range s.clients.list {
		if c.control != nil && c.session.Alive() {
			s.syncStreams(c) // the policy may have changed
			s.checkSubscriptions(c)
		}
	}
	return s.followsNames() || s.interests.get()&inSilence != 0
}

// followsNames reports whether anything is told when automatic-rename changes a name.
func (s *Server) followsNames() bool {
	return s.interests.get()&inRenames != 0 || s.clients.hasControl()
}
