package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tethermux/internal/shared/atomicfile"
	"tethermux/internal/shared/wire"
)

const screensName = "last-screens.json"

// SaveScreens replaces the last screens of the team that ended under this name. None removes them.
func (f Folder) SaveScreens(screens []wire.LastScreen) error {
	path := filepath.Join(f.Path, screensName)
	if len(screens) == 0 {
		return os.RemoveAll(path)
	}
	data, err := json.Marshal(screens)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}

// Screens returns what SaveScreens was last given.
func (f Folder) Screens() (screens []wire.LastScreen, err error) {
	data, err := os.ReadFile(filepath.Join(f.Path, screensName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &screens)
	}
	return screens, err
}

// ExpireScreens deletes the last screens that are too old, of every workspace.
func ExpireScreens() {
	folders, _ := All() // The command that follows reports a state folder that cannot be read.
	for _, f := range folders {
		path := filepath.Join(f.Path, screensName)
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > wire.LastScreenLife {
			os.Remove(path)
		}
	}
}
