package pane

import (
	"tethermux/internal/far/saved"
	"tethermux/internal/shared/procinfo"
)

// The kernel forgets a process's folder before it tells of its end. So the folder is noted while the
// process runs: after output, at each entered line, when someone asks, and every few seconds.

// Folder returns the folder of the pane's foreground process or, if that has ended, the one that it was last seen in.
func (t *Terminal) Folder() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteFolderLocked()
	return t.folder
}

// NoteFolders must be called every few seconds, for the programs that move and print nothing.
func (s *Set) NoteFolders() {
	for _, t := range s.all() {
		t.Folder()
	}
}

func (t *Terminal) noteFolderLocked() {
	r := t.run
	if r == nil || r.child.Exited() {
		return
	}
	folder := procinfo.Folder(r.foreground())
	if folder == "" { // The group's leader has exited, or is another user's.
		folder = procinfo.Folder(r.child.PID)
	}
	t.setFolderLocked(folder)
}

func (t *Terminal) setFolderLocked(folder string) {
	if folder != "" && folder != t.folder {
		t.folder = folder
		t.saver.store.Write(saved.Change{Key: folderKey, Value: []byte(folder)})
	}
}
