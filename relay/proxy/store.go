package proxy

import (
	"sync"
	"sync/atomic"

	"tethermux/internal/near/config"
	"tethermux/internal/near/state"
	"tethermux/internal/shared/wire"
)

// store saves the workspace's state. If that fails the workspace works on, but cannot be found by name.
type store struct {
	folder   state.Folder
	settings func() *config.Settings
	warn     func(error)
	due      atomic.Bool

	// saving orders the saves of panes, and guards final.
	saving sync.Mutex
	final  bool
}

// current returns the folder with the patterns in force.
func (s *store) current() state.Folder {
	folder := s.folder
	folder.Redactor = s.settings().Audit.Log.Redactor
	return folder
}

func (s *store) update(change func(*state.Workspace)) {
	if err := s.current().Update(change); err != nil {
		s.warn(err)
	}
}

// savePanesSoon stores the panes for `ls`, without waiting for the disk.
func (s *store) savePanesSoon(status func() wire.Status) {
	if s.due.Swap(true) {
		return
	}
	go func() {
		s.saving.Lock()
		defer s.saving.Unlock()
		s.due.Store(false)
		if !s.final {
			s.savePanesLocked(status(), false)
		}
	}()
}

// saveFinalState is the last save. Over says that the daemon no longer runs.
func (s *store) saveFinalState(status wire.Status, over bool) {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.final = true
	s.savePanesLocked(status, over)
}

func (s *store) savePanesLocked(status wire.Status, over bool) {
	s.update(func(w *state.Workspace) {
		if w.Daemon != status.Daemon {
			return // The name has gone to a newer workspace.
		}
		w.SetPanes(status)
		if over {
			w.End()
		}
	})
}
