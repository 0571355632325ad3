package daemon

import (
	"path/filepath"
	"slices"

	"tethermux/internal/far/login"
	"tethermux/internal/far/upload"
)

const uploadsDir = "uploads"

func uploadFolder(stateDir, name string) upload.Folder {
	return upload.Folder(filepath.Join(stateDir, uploadsDir, key(name)))
}

// removeLostUploads deletes the uploads of a workspace that is known to have no daemon, and those of
// every other that shows no sign of life. A daemon that is killed cannot remove its own.
func removeLostUploads(gone string) {
	dirs := login.StateDirs()
	for _, dir := range dirs {
		uploadFolder(dir, gone).Remove()
		for _, path := range filesIn([]string{filepath.Join(dir, uploadsDir)}, "", "") {
			if !slices.ContainsFunc(readMarkers(dirs, filepath.Base(path)), foundMarker.fresh) {
				upload.Folder(path).Remove()
			}
		}
	}
}
