// Package state keeps what the near side knows of each workspace between runs.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"tethermux/internal/near/config"
	"tethermux/internal/near/transport"
	"tethermux/internal/shared/atomicfile"
	"tethermux/internal/shared/fault"
	"tethermux/internal/shared/redact"
	"tethermux/internal/shared/wire"
	"tethermux/relay"
)

const (
	// version is the format of fileName that this release writes.
	version  = 1
	fileName = "workspace.json"
)

// Workspace is the stored state of one name.
type Workspace struct {
	V      int              `json:"v"`
	Target transport.Target `json:"target"`
	// Masked is set if a secret was left out of Target, which then cannot be dialled.
	Masked bool `json:"masked,omitempty"`
	// Config is the file that it follows, if there is one.
	Config string `json:"config,omitempty"`
	// Daemon is empty once the workspace is known to have ended.
	Daemon string            `json:"daemon,omitempty"`
	ID     relay.WorkspaceID `json:"workspace_id,omitempty"`
	// AheadKey is the public key of Daemon, as of the last attach.
	AheadKey []byte `json:"ahead_key,omitempty"`
	// Gone is set once the host has said that Daemon no longer runs, until what it left has been collected.
	Gone bool `json:"gone,omitempty"`
	// Death stays until the user starts the name again or kills it.
	Death *wire.Death `json:"death,omitempty"`
	// Panes are as they were at Seen.
	Panes       []wire.Pane       `json:"panes,omitempty"`
	Quarantined []relay.SurfaceID `json:"quarantined,omitempty"`
	Seen        time.Time         `json:"seen,omitzero"`
	// Shown is set once the workspace has been on a terminal of this machine.
	Shown bool `json:"shown,omitempty"`
	// Account is the far user, by the host's word.
	Account  string   `json:"account,omitempty"`
	Policies Policies `json:"policies,omitzero"`
	// RulesSum tells the rules that the daemon last took from this machine from those that are saved since.
	RulesSum string `json:"rules_sum,omitempty"`
	// Forwards are those that the user started, for each attach to start again.
	Forwards []wire.Forward `json:"forwards,omitempty"`
	// Lead is as this machine started it. It stays until the workspace has ended well or been killed.
	Lead *Lead `json:"lead,omitempty"`
	// Parked are kills to send at the next connection. Each applies only to the daemon that it names.
	Parked []wire.Kill `json:"parked,omitempty"`
}

// SetPanes stores the panes as they are now.
func (w *Workspace) SetPanes(status wire.Status) {
	w.Panes = status.Panes
	w.Quarantined = status.Quarantined
	w.Death = status.Death
	w.Gone = false
	w.Seen = time.Now()
}

// Current reports whether the workspace belongs in a listing: it was running when it was last reached, or it has died.
func (w *Workspace) Current() bool { return w.Daemon != "" || w.Death != nil }

// LoadConfig reads the settings that the workspace follows, as they are saved now.
func (w *Workspace) LoadConfig() (config.Settings, error) {
	return config.Load(w.Config, w.Target.Account())
}

// Dialable returns why the stored way to the host cannot be taken, or nil.
func (w *Workspace) Dialable(name string) error {
	if w.Masked {
		return fault.New("run the command that opened it, with --name "+name, "the way to %s holds a secret, so it was not stored", name)
	}
	return nil
}

// End notes that the daemon no longer runs.
func (w *Workspace) End() {
	w.Parked = slices.DeleteFunc(w.Parked, func(k wire.Kill) bool { return k.Daemon == w.Daemon })
	w.Daemon = ""
	w.AheadKey = nil
	w.Seen = time.Now() // What a listing showed before is outdated too.
	w.Gone = false
	w.Shown = false
	w.Panes = nil
	w.Quarantined = nil
	w.Forwards = nil
}

// Folder is the folder of one name. It holds the audit log too.
type Folder struct {
	Name, Path string
	// Redactor has the user's patterns for what Update stores. Without one, the built-in rules apply.
	Redactor *redact.Redactor
}

func root() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fault.New("set HOME or XDG_STATE_HOME", "there is no folder to keep state in: %w", err)
		}
		base = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(base, "tethermux"), nil
}

// For returns the folder of a name, which need not exist.
func For(name string) (Folder, error) {
	if err := checkName(name); err != nil {
		return Folder{}, err
	}
	dir, err := root()
	return Folder{Name: name, Path: filepath.Join(dir, name)}, err
}

// All returns the folders that exist, by name.
func All() ([]Folder, error) {
	dir, err := root()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var folders []Folder
	for _, e := range entries {
		if e.IsDir() && checkName(e.Name()) == nil {
			folders = append(folders, Folder{Name: e.Name(), Path: filepath.Join(dir, e.Name())})
		}
	}
	return folders, err
}

// Files names what this side keeps in the folder. If this machine is a host too, or shares its home with one,
// the folder that is named after that host also has the journals of its running teams.
func (f Folder) Files() (names []string, err error) {
	own := []string{fileName, screensName, "receipts", "debug.log", "panic.log"}
	entries, err := os.ReadDir(f.Path)
	for _, e := range entries {
		if slices.Contains(own, e.Name()) || strings.HasPrefix(e.Name(), "audit.") {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// Load returns the zero Workspace if nothing is stored.
func (f Folder) Load() (w Workspace, err error) {
	path := filepath.Join(f.Path, fileName)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return w, nil
	case err != nil:
		return w, err
	}
	err = json.Unmarshal(data, &w)
	switch {
	case w.V > version:
		return Workspace{}, fault.New("upgrade tethermux", "%s has format %d, and this release knows %d", path, w.V, version)
	case err != nil || w.V < 1:
		return Workspace{}, fault.New("delete it, and connect to the host again; the workspace is not affected", "%s is damaged", path)
	}
	return w, nil
}

// LoadOrEmpty is Load for a caller that can do without the state. A file that cannot be read counts as
// empty here, and is reported by whichever Load or Update needs it.
func (f Folder) LoadOrEmpty() Workspace {
	w, _ := f.Load()
	return w
}

// Update changes the stored state, one process at a time.
func (f Folder) Update(change func(*Workspace)) error {
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return err
	}
	dir, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX) // On a file system without locks, the last writer wins.
	w, err := f.Load()
	if err != nil {
		return err
	}
	change(&w)
	w.redact(f.Redactor)
	w.V = version
	data, err := json.MarshalIndent(w, "", "  ")
	if err == nil {
		// All else can be learned from the host again, so only a parked kill needs a sync.
		write := atomicfile.Write
		if len(w.Parked) > 0 {
			write = atomicfile.WriteSynced
		}
		err = write(filepath.Join(f.Path, fileName), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("save the state of %s: %w", f.Name, err)
	}
	return nil
}

// Forget removes the stored state, and the folder if it holds nothing else.
func (f Folder) Forget() {
	os.Remove(filepath.Join(f.Path, fileName))
	os.Remove(f.Path)
}

// AddForwards stores forwards for later attaches. Each replaces one from the same port.
func (w *Workspace) AddForwards(forwards ...wire.Forward) {
	for _, f := range forwards {
		w.RemoveForwards(f)
		w.Forwards = append(w.Forwards, f)
	}
}

// RemoveForwards forgets the forwards from these ports.
func (w *Workspace) RemoveForwards(forwards ...wire.Forward) {
	for _, f := range forwards {
		w.Forwards = slices.DeleteFunc(w.Forwards, func(stored wire.Forward) bool { return stored.Near.Port == f.Near.Port })
	}
}

// ReturningForwards returns the stored forwards as the next attach starts them. All are on the
// loopback, since this machine may be on another network by then.
func (w *Workspace) ReturningForwards() []wire.Forward {
	forwards := slices.Clone(w.Forwards)
	for i, f := range forwards {
		if !net.ParseIP(f.Near.Host).IsLoopback() {
			forwards[i].Near.Host = wire.Loopback
		}
	}
	return forwards
}
