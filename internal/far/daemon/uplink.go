package daemon

import (
	"slices"
	"sync"

	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/link"
	"tethermux/internal/shared/syncutil"
	"tethermux/internal/shared/wire"
)

// maxWarnings bounds those that wait for a proxy.
const maxWarnings = 8

// uplink is the place of the current session, and keeps the warnings that no proxy has confirmed.
type uplink struct {
	mu      sync.Mutex
	session *session
	// proxy is that of the current or last session.
	proxy    string
	warnings []string
	warned   syncutil.Broadcast
}

// current returns the session, or nil.
func (u *uplink) current() *session {
	s, _ := u.state()
	return s
}

func (u *uplink) state() (s *session, proxy string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.session, u.proxy
}

// set makes a session the current one, or with nil none.
func (u *uplink) set(s *session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.session = s
	if s != nil {
		u.proxy = s.proxy
	}
}

// warn tells the user now, or when they return.
func (u *uplink) warn(text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.warnings) < maxWarnings && !slices.Contains(u.warnings, text) {
		u.warnings = append(u.warnings, text)
		u.warned.Notify()
	}
}

// sendWarnings gives a session each warning, until the session ends.
func (u *uplink) sendWarnings(s *session) {
	for {
		warned := u.warned.Next()
		u.mu.Lock()
		waiting := slices.Clone(u.warnings)
		u.mu.Unlock()
		for _, text := range waiting {
			if _, err := wire.Warn.Call(s.ctx, s.conn, fault.Cut(text, link.MaxChunk/16)); err != nil {
				return
			}
			u.mu.Lock()
			u.warnings = slices.DeleteFunc(u.warnings, func(other string) bool { return other == text })
			u.mu.Unlock()
		}
		select {
		case <-warned:
		case <-s.ctx.Done():
			return
		}
	}
}

// copy offers text to the user's clipboard, if a proxy is there.
func (u *uplink) copy(text wire.Clipboard) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.session != nil {
		syncutil.SendLatest(u.session.copies, text)
	}
}
