package places

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tethermux/internal/far/login"
	"tethermux/internal/shared/atomicfile"
	"tethermux/internal/shared/sock"
	"tethermux/internal/shared/wire"
)

// maxDeath is far more than a daemon writes.
const maxDeath = 4096

// storedDeath is the file of a daemon that has outlived its team.
type storedDeath struct {
	wire.Death
	Name string `json:"name"`
}

// SaveDeath leaves word that a workspace has died.
func SaveDeath(name string, death wire.Death) error {
	dir, err := login.StateDir()
	if err != nil {
		return err
	}
	text, _ := json.Marshal(storedDeath{Death: death, Name: name}) // It is plain data.
	return atomicfile.Write(filepath.Join(dir, Key(name)+DeathSuffix), text)
}

// FindDeath says how a workspace that does not run has died, or returns nil if it has not. It also returns the files that
// tell of it: the daemon's own word, this node's markers that nobody holds, and those that other nodes have left for long.
func FindDeath(name string) (death *wire.Death, files []string) {
	found := func(path string, d wire.Death) {
		files = append(files, path)
		if death == nil || d.At >= death.At {
			death = &d
		}
	}
	for _, m := range ReadMarkers(login.OtherNodesStateDirs(), Key(name)) {
		if !m.Fresh() {
			found(m.Path, wire.Death{Daemon: m.Daemon, At: m.Touched.Unix(), Why: "it ran on " + m.Node + ", which has long given no sign"})
		}
	}
	for _, m := range Markers(name) {
		if !m.Locked {
			found(m.Path, wire.Death{Daemon: m.Daemon, At: m.Touched.Unix(), Why: m.whyUnlocked()})
		}
	}
	for _, path := range StateFiles(name, DeathSuffix) {
		if stored := readDeath(path); stored.Name == name {
			found(path, stored.Death)
		}
	}
	return death, files
}

// NamesThatMayHaveDied returns the names for which to ask FindDeath.
func NamesThatMayHaveDied() (names []string) {
	for _, m := range Markers("") {
		names = append(names, m.Name)
	}
	dirs := login.StateDirs()
	for _, dir := range sock.PrivateDirs() {
		dirs = append(dirs, login.StateDirIn(dir))
	}
	for _, path := range FilesIn(dirs, "", DeathSuffix) {
		names = append(names, readDeath(path).Name)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// readDeath returns the zero value for a file that cannot be read.
func readDeath(path string) (stored storedDeath) {
	if file, err := os.Open(path); err == nil {
		_ = json.NewDecoder(io.LimitReader(file, maxDeath)).Decode(&stored)
		file.Close()
	}
	return stored
}

func (m FoundMarker) whyUnlocked() string {
	switch m.Boot {
	case "":
		return "the host restarted, or its processes were killed"
	case bootID():
		return "its processes were killed"
	}
	return "the host restarted"
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Only Linux has it.
	return strings.TrimSpace(string(id))
}
