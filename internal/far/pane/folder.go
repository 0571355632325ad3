package pane

import (
	"tethermux/internal/far/saved"
	"tethermux/internal/shared/procinfo"
)

// lastFolder is where a pane's foreground process was last seen. The terminal's lock guards it.
//
// The kernel forgets a process's folder before it tells of its end. So the folder is noted while the
// process runs: after output, at each entered line, when someone asks, and every few seconds.
type lastFolder struct {
	path  string
	store *saved.Store
}

// note looks up the folder of a run, which may be nil or have ended.
func (f *lastFolder) note(r *run) {
	if r == nil || r.child.Exited() {
		return
	}
	path := procinfo.Folder(r.foreground())
	if path == "" { // The group's leader has exited, or is another user's.
		path = procinfo.Folder(r.child.PID)
	}
	f.set(path)
}

func (f *lastFolder) set(path string) {
	if path != "" && path != f.path {
		f.path = path
		f.store.Write(saved.Change{Key: folderKey, Value: []byte(path)})
	}
}

// Folder returns the folder of the pane's foreground process or, if that has ended, the one that it was last seen in.
func (t *Terminal) Folder() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.folder.note(t.run)
	return t.folder.path
}

// NoteFolders must be called every few seconds, for the programs that move and print nothing.
func (s *Set) NoteFolders() {
	for _, t := range s.all() {
		t.Folder()
	}
}
