package places

import (
	"path/filepath"
	"slices"

	"tethermux/internal/far/login"
	"tethermux/internal/far/upload"
)

const uploadsDir = "uploads"

// Uploads returns the folder for the files that are sent to a workspace.
func Uploads(stateDir, name string) upload.Folder {
	return upload.Folder(filepath.Join(stateDir, uploadsDir, Key(name)))
}

// RemoveLostUploads deletes the uploads of a workspace that is known to have no daemon, and those of
// every other that shows no sign of life. A daemon that is killed cannot remove its own.
func RemoveLostUploads(gone string) {
	if dir, exists := privateDir(gone); exists {
		Uploads(login.StateDirIn(dir), gone).Remove()
	}
	dirs := login.StateDirs()
	for _, dir := range dirs {
		Uploads(dir, gone).Remove()
		for _, path := range FilesIn([]string{filepath.Join(dir, uploadsDir)}, "", "") {
			if !slices.ContainsFunc(ReadMarkers(dirs, filepath.Base(path)), FoundMarker.Fresh) {
				upload.Folder(path).Remove()
			}
		}
	}
}
