package state

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tethermux/internal/near/transport"
	"tethermux/internal/shared/atomicfile"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// listedName, beside the workspaces' folders, cannot be a workspace's name.
	listedName = ".listed.json"
	// maxListed bounds the names kept for one host.
	maxListed = 256
)

// listed is a workspace that `tethermux ls HOST` has shown. The name is the host's word, so it
// is kept apart from this machine's own until the user gives it to a command.
type listed struct {
	Name      string    `json:"name"`
	Workspace Workspace `json:"workspace"`
}

func loadListed() (path string, all []listed, err error) {
	dir, err := root()
	path = filepath.Join(dir, listedName)
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &all) != nil {
		all = nil // The next listing replaces a damaged file.
	}
	return path, all, err
}

// NoteListed replaces what is kept of a host's workspaces.
func NoteListed(target transport.Target, redactor *redact.Redactor, running []wire.Status) error {
	path, all, err := loadListed()
	if err != nil || len(all) == 0 && len(running) == 0 {
		return err
	}
	host := Workspace{Target: target.Absolute(), Seen: time.Now()}
	host.redact(redactor)
	all = slices.DeleteFunc(all, func(l listed) bool { return l.Workspace.Target.Same(host.Target) })
	for _, status := range running[:min(len(running), maxListed)] {
		if checkName(status.Name) == nil && relay.WorkspaceID(status.Daemon).Valid() {
			host.Daemon = status.Daemon
			all = append(all, listed{Name: status.Name, Workspace: host})
		}
	}
	return saveListed(path, all)
}

// Listed returns the workspaces that `tethermux ls HOST` has shown, under the names that this machine has no later use for.
func Listed() map[string]Workspace {
	_, all, _ := loadListed() // The command reports a state folder that cannot be used.
	found := map[string]Workspace{}
	for _, l := range all {
		folder, _ := For(l.Name)
		own := folder.LoadOrEmpty()
		if !own.Current() && !l.Workspace.Seen.Before(own.Seen) {
			found[l.Name] = l.Workspace
		}
	}
	return found
}

// ForgetListed drops a listed workspace that has ended.
func ForgetListed(daemon string) error {
	path, all, err := loadListed()
	if err != nil {
		return err
	}
	return saveListed(path, slices.DeleteFunc(all, func(l listed) bool { return l.Workspace.Daemon == daemon }))
}

func saveListed(path string, all []listed) error {
	data, err := json.Marshal(all)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}

// Find is Load, except that a name which is not running here becomes that of a workspace listed since.
func (f Folder) Find() (Workspace, error) {
	own, err := f.Load()
	if err != nil || own.Daemon != "" {
		return own, err
	}
	_, all, err := loadListed()
	all = slices.DeleteFunc(all, func(l listed) bool {
		return l.Name != f.Name || l.Workspace.Seen.Before(own.Seen) || own.Death != nil && own.Death.Daemon == l.Workspace.Daemon
	})
	if err != nil || len(all) == 0 {
		return own, err
	}
	found := all[0].Workspace
	if len(all) > 1 {
		return own, fault.New("reach one with `tethermux ssh DEST --name "+f.Name+"`",
			"%s was listed on both %s and %s", f.Name, found.Target.Account(), all[1].Workspace.Target.Account())
	}
	err = f.Update(func(w *Workspace) {
		if !w.Target.Same(found.Target) {
			*w = Workspace{}
		}
		w.Target = found.Target
		w.Masked = found.Masked
		w.Daemon = found.Daemon
		w.AheadKey = nil
		w.Lead = nil
		w.Seen = time.Now()
	})
	if err := errors.Join(err, f.SaveScreens(nil)); err != nil {
		return own, err
	}
	return f.Load()
}
